"""Every backend and output at each image size, through the node: its processor time for a frame."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2

from benchmarks.figures import Figure
from benchmarks.performance.listener import START_TIMEOUT_S, Listener, camera, listening, quiet_node
from benchmarks.performance.size_grid import (
    Options,
    Size,
    by_size,
    every_backend,
    sized_folders,
    sized_frames,
    suited,
)
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.backends import Backend
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.memory import keep_freed_memory
from depth_perception.ros.conversion import is_installed

_DEFAULTS = ("mono", "complete")
_DEPTH_AND_CLOUD = ("depth/image", "points")


def run(data: Path) -> Iterator[Figure]:
    # As in the node. Page faults would slow the pipeline here, and flatter the node.
    keep_freed_memory()
    cv2.setNumThreads(1)
    frames = sized_frames(data)
    with sized_folders(frames, 2) as folders, every_backend() as backends:
        with listening(_DEPTH_AND_CLOUD) as listener:
            for name, options in backends.items():
                yield from _backend_times(listener, name, options, frames, folders)
        yield from _output_times(folders)


def _backend_times(
    listener: Listener,
    name: str,
    options: Options,
    frames: Mapping[Size, Frame],
    folders: Mapping[Size, Path],
) -> Iterator[Figure]:
    """For depth and cloud, at a rate at which the default backends drop no frame."""
    backend = load_backend(name, **options, threads=1)
    kind, flags = ("rgbd", ()) if backend.uses_depth else ("mono", ("--no-depth",))
    times: dict[int, dict[Size, float]] = {1: {}, 2: {}}
    if backend.patch_choices:
        options = {**options, "mono.patches": backend.patches}
    for size, folder in folders.items():
        with camera(folder, *flags, rate=30 if size[0] < 1000 and name == "mono" else 10):
            for threads, spent in times.items():
                with quiet_node(
                    kind, backend=name, threads=threads, frozen_after=0, **options
                ) as node:
                    seconds = 6 if name in _DEFAULTS and threads == 1 else 1.5
                    spent[size] = _node_ms(listener, node.pid, "points", seconds)
        if name in _DEFAULTS:
            ratio = times[1][size] / _pipeline_ms(backend, suited(frames[size], backend))
            yield Figure(f"{kind}_node over the pipeline, {folder.name}", ratio, "x", at_most=1.25)
    yield from (by_size(f"{name}, threads {threads}", spent) for threads, spent in times.items())


def _output_times(folders: Mapping[Size, Path]) -> Iterator[Figure]:
    """Each output alone, from `passthrough`, which adds nothing of its own."""
    times = {output.topic: {} for output in OUTPUTS if is_installed(output.msgtype)}
    with (
        listening(()) as listener,
        quiet_node("rgbd", backend="passthrough", frozen_after=0) as node,
    ):
        for size, folder in folders.items():
            with camera(folder, rate=15):
                for topic, spent in times.items():
                    subscription = listener.subscribe(topic)
                    spent[size] = _node_ms(listener, node.pid, topic, 1.5)
                    listener.node.destroy_subscription(subscription)
    yield from (by_size(f"{topic} of passthrough", spent) for topic, spent in times.items())


def _node_ms(listener: Listener, pid: int, topic: str, seconds: float) -> float:
    """From one result to another, at least `seconds` and two frames later."""

    def next_result() -> float:
        count, end = len(heard), time.monotonic() + START_TIMEOUT_S
        while len(heard) == count:
            if time.monotonic() > end:
                raise RuntimeError(f"nothing came on {topic}")
            listener.listen(0.002)
        # Linux's clock of a process's processor time, which unlike /proc has no 10 ms steps.
        return time.clock_gettime(~pid << 3 | 2)

    listener.listen(0.2)
    heard = listener.latencies[topic]
    for _ in range(2):
        next_result()
    before, count = next_result(), len(heard)
    listener.listen(seconds)
    next_result()
    return 1000 * (next_result() - before) / (len(heard) - count)


def _pipeline_ms(backend: Backend, frame: Frame, count: int = 30) -> float:
    pipeline, start = Pipeline(backend, outputs=()), 0.0
    for index in range(count + 1):
        stamped = Frame(frame.camera, frame.rgb, frame.depth, stamp_ns=(index + 1) * 10**8)
        assert pipeline(stamped).points.size
        start = start or time.process_time()
    return 1000 * (time.process_time() - start) / count
