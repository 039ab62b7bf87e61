"""A camera process, the real node and a subscriber, on a private loopback domain."""

import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import skimage.data

from depth_perception.config import SourceConfig
from depth_perception.errors import DepthPerceptionError
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import depth_metrics
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.io.writers.pictures import captioned
from depth_perception.ros.dds import isolate
from depth_perception.ros.process import ros_process
from depth_perception.ros.tools.children import cli_command, node_command, running
from depth_perception.ros.tools.scorer import LiveScorer
from depth_perception.utils.arrays import Bytes
from depth_perception.utils.atomic import write_file
from depth_perception.utils.images import encode_picture

# Middlebury 2014's Motorcycle (Scharstein et al.), at the size and with the calibration that
# scikit-image ships.
_CAMERA = {"width": 741, "height": 500, "fx": 994.978, "fy": 994.978, "cx": 311.193, "cy": 254.877}
_BASELINE_M, _DISPARITY_OFFSET = 0.193001, 31.086
_START_TIMEOUT_S = 120.0
_SETTLE_S = 1.0


def run_demo(seconds: float, picture: Path) -> dict[str, float]:
    """The live scores; the last frame is saved as `picture`."""
    isolate()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rgb = write_photograph(folder)
        stop = stack.enter_context(ros_process())
        commands = (
            node_command("mono", {"input_timeout": _START_TIMEOUT_S, "frozen_after": 0}),
            cli_command("play", folder, "--loop", "--rate", 30, "--wait-for", "image"),
        )
        children = [
            stack.enter_context(running(command, stdout=subprocess.DEVNULL)) for command in commands
        ]
        scorer = LiveScorer(
            f"{NODE_NAME}/depth/image", SourceConfig(), ScoringConfig(detail_frames=1)
        )
        stack.callback(scorer.destroy_node)

        def listen(duration: float) -> None:
            deadline = time.monotonic() + duration
            scorer.listen(lambda: time.monotonic() > deadline or stop.is_set())
            if stop.is_set():
                raise KeyboardInterrupt

        started = time.monotonic()
        while scorer.latest is None:
            listen(0.2)
            if time.monotonic() - started > _START_TIMEOUT_S or any(
                c.poll() is not None for c in children
            ):
                raise DepthPerceptionError(
                    "the node published no depth; its messages above say why"
                )
        accuracy = scorer.finish()[0].summary()
        scorer.stop_comparing()
        listen(_SETTLE_S)
        scorer.start_afresh()
        listen(seconds)
        scores, _ = scorer.finish()
    estimate, sample = scorer.latest
    assert sample.reference is not None
    panels = {
        "colour": rgb.copy(),
        "mono: 1.5 m (red) to 6 m (blue)": depth_to_preview(estimate.depth, 1.5, 6.0),
        "true depth": depth_to_preview(sample.reference, 1.5, 6.0),
    }
    write_file(
        picture,
        encode_picture(np.hstack([captioned(p, title) for title, p in panels.items()]), ".png"),
    )
    scale = float(np.nanmedian(estimate.depth / sample.reference))
    anchored = depth_metrics(estimate.depth / np.float32(scale), sample.reference)
    return accuracy | scores.summary() | {"scale": scale, "scaled_abs_rel": anchored["abs_rel"]}


def write_photograph(folder: Path) -> Bytes:
    """The photograph, its true depth and its camera, as a standard folder."""
    left, _, disparity = skimage.data.stereo_motorcycle()
    depth = (_CAMERA["fx"] * _BASELINE_M / (disparity + _DISPARITY_OFFSET)).astype(np.float32)
    write_file(folder / "rgb" / "motorcycle.png", encode_picture(left, ".png"))
    write_file(
        folder / "depth" / "motorcycle.png", encode_picture(metres_to_millimetres(depth), ".png")
    )
    write_file(folder / "camera.json", json.dumps({**_CAMERA, "depth_unit": "mm"}).encode())
    return left
