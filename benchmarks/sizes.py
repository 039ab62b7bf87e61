"""Every backend and output at five image sizes: through the API, the command line and the node."""

import functools
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, command_cost, samples, side_by_side
from benchmarks.listener import Listener, camera, listening
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.backends import Backend
from depth_perception.camera.view import resize_nearest
from depth_perception.io.folder_writer import FolderWriter
from depth_perception.io.outputs import OUTPUTS
from depth_perception.ros.children import cli_command

SIZES = ((320, 240), (640, 480), (848, 480), (1280, 720), (1920, 1080))
BACKENDS = (
    "mono",
    "mono_accurate",
    "mobilenet_dilated",
    "complete",
    "ddrnet",
    "lapden",
    "passthrough",
)
_RUN_FRAMES = (12, 60)
_LIVE_S = 4

_Size = tuple[int, int]


def run(data: Path) -> Iterator[Figure]:
    frames = sized_frames(data)
    for threads in (1, 2):
        cv2.setNumThreads(threads)
        for name in BACKENDS:
            yield from backend_times(name, threads, frames)
    cv2.setNumThreads(1)
    for name in ("mono", "passthrough"):
        yield from output_times(name, frames)
    help_s = side_by_side({"": lambda: subprocess.check_output(cli_command("--help"))})[""] / 1000
    yield Figure("--help", help_s, "s", at_most=0.3)
    with tempfile.TemporaryDirectory() as scratch, listening() as listener:
        folders = {size: write(Path(scratch, str(size)), frame) for size, frame in frames.items()}
        for name in ("mono", "complete"):
            yield from _by_size(
                f"run, {name}, a frame", {s: _run_ms(name, folders[s]) for s in SIZES}
            )
            yield from live_times(listener, name, frames, folders)


def sized_frames(data: Path) -> dict[_Size, Frame]:
    """A RealSense frame with its real holes, cut to each shape."""
    frame, frames = next(samples(data / "cleargrasp_d435"))[1].frame, {}
    for width, height in SIZES:
        kept = min(round(frame.camera.height * width / height), frame.camera.width)
        left = (frame.camera.width - kept) // 2
        lens = frame.camera.cropped(left, 0, kept, frame.camera.height).resized(width, height)
        rgb, depth = (image[:, left : left + kept] for image in (frame.rgb, frame.depth))
        frames[width, height] = Frame(
            lens, cv2.resize(rgb, (width, height)), resize_nearest(depth, lens)
        )
    return frames


def backend_times(name: str, threads: int, frames: Mapping[_Size, Frame]) -> Iterator[Figure]:
    def job(frame: Frame) -> Callable[[], object]:
        backend = load_backend(name, threads=threads)
        frame = _suited(frame, backend)
        return lambda: backend(frame).depth

    times = side_by_side({size: job(frame) for size, frame in frames.items()}, 3, 0.15)
    yield from _by_size(f"{name}, {threads} thread{'s' * (threads > 1)}", times)
    if name == "mono":
        yield Figure("1280x720 over 640x480", times[1280, 720] / times[640, 480], "x", at_most=1.4)


def output_times(name: str, frames: Mapping[_Size, Frame]) -> Iterator[Figure]:
    """What each output adds to a result that is there."""
    backend = load_backend(name, threads=1)
    spent: dict[str, dict[_Size, list[float]]] = {
        output.topic: {size: [] for size in frames} for output in OUTPUTS
    }
    for size, frame in frames.items():
        for _ in range(7):
            result = Pipeline(backend)(_suited(frame, backend))
            for output in OUTPUTS:
                start = time.perf_counter()
                output.build(result)
                spent[output.topic][size].append(1000 * (time.perf_counter() - start))
    for topic, by_size in spent.items():
        times = {size: float(np.median(each)) for size, each in by_size.items()}
        if max(times.values()) > 0.3:
            yield from _by_size(f"{topic} of {name}", times)


def live_times(
    listener: Listener, name: str, frames: Mapping[_Size, Frame], folders: Mapping[_Size, Path]
) -> Iterator[Figure]:
    """Processor time for depth and cloud, at a rate at which no frame is dropped."""
    backend, live, ratios = load_backend(name, threads=1), {}, {}
    kind, flags = ("rgbd", ()) if backend.uses_depth else ("mono", ("--no-depth",))
    for size, folder in folders.items():
        rate = 30 if size[0] < 1000 and kind == "mono" else 10
        with camera(folder, *flags, rate=rate), listener.settled(kind, frozen_after=0) as node:
            before = sum(node.cpu_times()[:2])
            listener.watch(_LIVE_S)
            live[size] = (
                1000 * (sum(node.cpu_times()[:2]) - before) / len(listener.latencies["image"])
            )
        ratios[size] = live[size] / _pipeline_ms(backend, _suited(frames[size], backend))
    yield from _by_size(f"{kind}_node, processor time a frame", live)
    for (width, height), ratio in ratios.items():
        yield Figure(f"over the pipeline's, {width}x{height}", ratio, "x", at_most=1.25)


def write(folder: Path, frame: Frame) -> Path:
    writer = FolderWriter(folder)
    for _ in range(max(_RUN_FRAMES)):
        writer.add(frame.camera, frame.rgb, depth=frame.depth)
    return folder


def _pipeline_ms(backend: Backend, frame: Frame, count: int = 30) -> float:
    pipeline, start = Pipeline(backend), 0.0
    for index in range(count + 1):
        stamped = Frame(frame.camera, frame.rgb, frame.depth, stamp_ns=(index + 1) * 10**8)
        assert pipeline(stamped).points.size
        start = start or time.process_time()
    return 1000 * (time.process_time() - start) / count


def _run_ms(name: str, folder: Path) -> float:
    """From the difference between a short run and a longer one, which leaves out starting."""
    command = functools.partial(command_cost, "run", folder, "--backend", name, "--overwrite")
    out = folder.with_name("out")
    short, long = (command("--out", out, "--max-frames", count)[0] for count in _RUN_FRAMES)
    return 1000 * (long - short) / (_RUN_FRAMES[1] - _RUN_FRAMES[0])


def _suited(frame: Frame, backend: Backend) -> Frame:
    return frame if backend.uses_depth else Frame(frame.camera, frame.rgb)


def _by_size(name: str, times: Mapping[_Size, float]) -> Iterator[Figure]:
    """The bar is on the steepest growth from the smallest image, over the growth in pixels."""
    (first, *others), listed = times, "; ".join(f"{time:.3g}" for time in times.values())
    growth = max(times[size] / times[first] * np.prod(first) / np.prod(size) for size in others)
    yield Figure(f"{name}: {listed} ms. Growth", growth, "x", at_most=1)
