"""A camera process, the real node and a subscriber, on a private loopback domain."""

import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import skimage.data
from diagnostic_msgs.msg import DiagnosticArray

from depth_perception.backends import load_backend
from depth_perception.config import SourceConfig
from depth_perception.errors import DepthPerceptionError
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import depth_metrics
from depth_perception.frame import Frame
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.io.writers.pictures import captioned
from depth_perception.ros.dds import isolate
from depth_perception.ros.process import ros_process
from depth_perception.ros.tools.children import cli_command, node_command, running
from depth_perception.ros.tools.scorer import LiveScorer
from depth_perception.utils.arrays import Bytes, Floats
from depth_perception.utils.atomic import write_file
from depth_perception.utils.images import encode_picture

# Middlebury 2014's Motorcycle (Scharstein et al.), at the size and with the calibration that
# scikit-image ships.
_CAMERA = {"width": 741, "height": 500, "fx": 994.978, "fy": 994.978, "cx": 311.193, "cy": 254.877}
_BASELINE_M, _DISPARITY_OFFSET = 0.193001, 31.086
_START_TIMEOUT_S = 120.0
_SETTLE_S = 8.0
"""Long enough for the node to choose its size."""
_RANGE_M = (2.0, 5.0)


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
        scorers = stack.enter_context(contextlib.ExitStack())
        diagnostics: dict[str, str] = {}

        def listen(scorer: LiveScorer, duration: float) -> None:
            deadline = time.monotonic() + duration
            scorer.listen(lambda: time.monotonic() > deadline or stop.is_set())
            if stop.is_set():
                raise KeyboardInterrupt

        def after_one_frame() -> LiveScorer:
            topic, started = f"{NODE_NAME}/depth/image", time.monotonic()
            scorer = LiveScorer(topic, SourceConfig(), ScoringConfig(detail_frames=1))
            scorers.callback(scorer.destroy_node)
            while scorer.latest is None:
                listen(scorer, 0.2)
                has_ended = any(child.poll() is not None for child in children)
                if has_ended or time.monotonic() - started > _START_TIMEOUT_S:
                    raise DepthPerceptionError(
                        "the node published no depth; its messages above say why"
                    )
            scorer.stop_comparing()
            return scorer

        timer = after_one_frame()
        timer.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda message: diagnostics.update((v.key, v.value) for v in message.status[0].values),
            1,
        )
        listen(timer, _SETTLE_S)
        timer.start_afresh()
        listen(timer, seconds)
        figures = timer.finish()[0].summary() | {"patches": int(diagnostics["patches"])}
        scorers.close()
        # The first frames were at the smallest size, so accuracy is judged only now.
        latest = after_one_frame().latest
    assert latest is not None
    depth, truth = latest[0].depth, latest[1].reference
    assert truth is not None
    panels = _comparison(Frame(latest[0].camera, rgb), depth, int(figures["patches"]), truth)
    write_file(picture, encode_picture(panels, ".png"))
    scale = float(np.nanmedian(depth / truth))
    anchored = depth_metrics(depth / np.float32(scale), truth)["abs_rel"]
    return figures | depth_metrics(depth, truth) | {"scale": scale, "scaled_abs_rel": anchored}


def _comparison(frame: Frame, live: Floats, patches: int, truth: Floats) -> Bytes:
    """The photograph and its true depth, over the node's depth and the largest size's."""

    def scaled(depth: Floats, title: str) -> Bytes:
        factor = np.nanmedian(truth / depth)
        return captioned(
            depth_to_preview(depth * factor, *_RANGE_M), f"{title}, scaled by {factor:.2f}"
        )

    assert frame.rgb is not None
    largest = load_backend("mono_accurate")
    true_title = "true depth: {:g} m (red) to {:g} m (blue)".format(*_RANGE_M)
    above = (
        captioned(frame.rgb.copy(), "colour"),
        captioned(depth_to_preview(truth, *_RANGE_M), true_title),
    )
    below = (
        scaled(live, f"mono live, at {patches} patches"),
        scaled(largest(frame).depth, f"mono at {largest.patches} patches"),
    )
    return np.vstack([np.hstack(above), np.hstack(below)])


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
