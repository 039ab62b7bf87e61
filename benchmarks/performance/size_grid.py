"""Every backend and the image sizes, for the three benchmarks that time them all."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx

from benchmarks.figures import Figure, samples, unshipped
from depth_perception import Frame
from depth_perception.backends import Backend
from depth_perception.backends.registry import built_in_backends
from depth_perception.camera.view import resize_nearest
from depth_perception.io.writers.folder import FolderWriter
from depth_perception.weights import shipped

Size = tuple[int, int]
Options = dict[str, object]
SIZES = ((320, 240), (848, 480), (1280, 720), (1920, 1080))
_ONE_LAYER = """<ir_version: 8, opset_import: ["" : 13]>
grey (float[1,3,H,W] image) => (float[1,1,H,W] depth) {
    mean = ReduceMean <axes = [1]> (image)
    depth = Exp(mean)
}"""


def sized_frames(data: Path, sizes: Sequence[Size] = SIZES) -> dict[Size, Frame]:
    """A RealSense frame with its real holes, cut to each shape."""
    # mobilenet_dilated takes the first for outdoors, and a refusal costs less than an answer.
    frame, frames = list(samples(data / "cleargrasp_d435"))[1][1].frame, {}
    for width, height in sizes:
        kept = min(round(frame.camera.height * width / height), frame.camera.width)
        left = (frame.camera.width - kept) // 2
        lens = frame.camera.cropped(left, 0, kept, frame.camera.height).resized(width, height)
        rgb, depth = (image[:, left : left + kept] for image in (frame.rgb, frame.depth))
        frames[width, height] = Frame(
            lens, cv2.resize(rgb, (width, height)), resize_nearest(depth, lens)
        )
    return frames


@contextlib.contextmanager
def sized_folders(frames: Mapping[Size, Frame], count: int) -> Iterator[dict[Size, Path]]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, "x".join(map(str, size))) for size in frames}
        for size, frame in frames.items():
            writer = FolderWriter(folders[size])
            for _ in range(count):
                writer.add(frame.camera, frame.rgb, depth=frame.depth)
        yield folders


@contextlib.contextmanager
def every_backend() -> Iterator[dict[str, Options]]:
    """With their options. `onnx` gets one layer, and so shows what the product adds to a network."""
    names = built_in_backends()
    options: dict[str, Options] = {name: {} for name in names if shipped(name).exists()}
    options |= {"complete": {}, "passthrough": {}}
    options |= {name: {"weights": path} for name, path in unshipped(*names).items()}
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(onnx.parser.parse_model(_ONE_LAYER), file := Path(scratch, "own.onnx"))
        options["onnx"] = {"weights": file, "onnx.output": "metres"}
        options["hub"] = {"weights": _save_untrained_hub_model(Path(scratch, "hub"))}
        yield {name: options[name] for name in names if name in options}


def suited(frame: Frame, backend: Backend) -> Frame:
    return frame if backend.uses_depth else Frame(frame.camera, frame.rgb)


def by_size(name: str, times: Mapping[Size, float]) -> Figure:
    """The bar is on the steepest growth from the smallest image, over the growth in pixels."""
    (first, *others), listed = times, "; ".join(f"{time:.3g}" for time in times.values())
    growth = max(times[size] / times[first] * np.prod(first) / np.prod(size) for size in others)
    return Figure(f"{name}: {listed} ms. Growth", growth, "x", at_most=1)


def _save_untrained_hub_model(folder: Path) -> Path:
    """The default model's architecture and image processor. Random weights take as long."""
    import transformers

    config = transformers.DepthAnythingConfig(depth_estimation_type="metric", max_depth=20)
    transformers.DepthAnythingForDepthEstimation(config).save_pretrained(folder)
    transformers.DPTImageProcessor(
        size={"height": 518, "width": 518}, keep_aspect_ratio=True, ensure_multiple_of=14
    ).save_pretrained(folder)
    return folder
