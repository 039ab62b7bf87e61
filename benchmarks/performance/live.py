"""The real nodes at 30 Hz, with the camera and a subscriber to depth and cloud on the same cores."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, samples, side_by_side
from benchmarks.performance.listener import START_TIMEOUT_S, Listener, camera, listening, quiet_node
from depth_perception import Frame, load_backend

_SECONDS = 20
_STARTS = 7


def run(data: Path) -> Iterator[Figure]:
    _, sample = next(samples(data / "nyu"))
    mono, frame = load_backend("mono"), Frame(sample.frame.camera, sample.frame.rgb)
    bare_ms = side_by_side({"mono": lambda: mono(frame).depth})["mono"]
    yield Figure("bare mono", bare_ms, "ms")
    with listening() as listener:
        share, p95_ms, memory, starts = _measure(listener, "mono", data / "nyu", "--no-depth")
        yield Figure("mono_node: frames that arrive", share, "%", at_least=95)
        yield Figure("mono_node: stamp to subscriber, p95", p95_ms, "ms")
        yield Figure("that against bare mono", p95_ms / bare_ms, "x", at_most=3)
        yield Figure("mono_node: memory", memory, "MB", at_most=500)
        yield Figure(
            f"mono_node: start to first depth, warm, median of {_STARTS}",
            float(np.median(starts)),
            "s",
            at_most=3,
        )
        yield Figure("the slowest of those", max(starts), "s")
        share, p95_ms, memory, _ = _measure(listener, "rgbd", data / "tum_fr1_rpy")
        yield Figure("rgbd_node on TUM: rate", 30 * share / 100, "Hz")
        yield Figure("rgbd_node: stamp to subscriber, p95", p95_ms, "ms")
        yield Figure("rgbd_node: memory", memory, "MB", at_most=600)


def _measure(
    listener: Listener, kind: str, folder: Path, *flags: str
) -> tuple[float, float, float, list[float]]:
    """The share of frames whose depth and cloud both arrive, the later one's p95, memory, and start-up."""
    with camera(folder, *flags):
        # The first start fills Numba's cache, and lets the camera finish its first lap.
        starts = [_start_seconds(listener, kind) for _ in range(1 + _STARTS * (kind == "mono"))][1:]
        with listener.settled(kind) as node:
            share, delays = listener.watch(_SECONDS)
            return share, float(np.percentile(delays, 95)), node.memory_info().rss / 1e6, starts


def _start_seconds(listener: Listener, kind: str) -> float:
    """DDS discovery is part of this, and varies by seconds."""
    listener.listen(0.5)
    listener.forget()
    started = time.monotonic()
    with quiet_node(kind):
        listener.listen(START_TIMEOUT_S, until="depth/image")
        return time.monotonic() - started
