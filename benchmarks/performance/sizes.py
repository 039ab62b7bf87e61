"""Every backend and output at each image size, through the Python API."""

import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, side_by_side
from benchmarks.performance.size_grid import (
    SIZES,
    Options,
    Size,
    by_size,
    every_backend,
    sized_frames,
    suited,
)
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.io.messages.outputs import OUTPUTS


def run(data: Path) -> Iterator[Figure]:
    frames = sized_frames(data, sorted([*SIZES, (640, 480)]))
    with every_backend() as backends:
        for threads in (1, 2):
            cv2.setNumThreads(threads)
            for name, options in backends.items():
                times = _backend_times(name, {**options, "threads": threads}, frames)
                yield by_size(f"{name}, threads {threads}", times)
                if name == "mono":
                    growth = times[1280, 720] / times[640, 480]
                    yield Figure("1280x720 over 640x480", growth, "x", at_most=1.4)
    cv2.setNumThreads(1)
    for name in ("mono", "passthrough"):
        yield from _output_times(name, frames)


def _backend_times(name: str, options: Options, frames: Mapping[Size, Frame]) -> dict[Size, float]:
    def job(frame: Frame) -> Callable[[], object]:
        backend = load_backend(name, **options)
        frame = suited(frame, backend)
        assert backend(frame).problem is None
        return lambda: backend(frame).depth

    rounds = 1 if name == "hub" else 3
    return side_by_side({size: job(frame) for size, frame in frames.items()}, rounds, 0.15)


def _output_times(name: str, frames: Mapping[Size, Frame]) -> Iterator[Figure]:
    """What each output adds to an estimate that is there, with the pipeline's steps that it needs."""
    backend = load_backend(name, threads=1)
    spent: dict[str, dict[Size, list[float]]] = {
        output.topic: {size: [] for size in frames} for output in OUTPUTS
    }
    for size, frame in frames.items():
        for _ in range(7):
            estimate = backend(given := suited(frame, backend))
            for output in OUTPUTS:
                pipeline, start = Pipeline(backend, outputs=[output.group]), time.perf_counter()
                output.build(pipeline(given, estimate))
                spent[output.topic][size].append(1000 * (time.perf_counter() - start))
    for topic, samples in spent.items():
        times = {size: float(np.median(each)) for size, each in samples.items()}
        if max(times.values()) > 0.3:
            yield by_size(f"{topic} of {name}", times)
