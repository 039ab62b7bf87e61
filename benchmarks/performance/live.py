"""The real nodes at 30 Hz, with the camera and a subscriber to depth and cloud on the same cores."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, samples, side_by_side
from benchmarks.performance.listener import START_TIMEOUT_S, Listener, camera, listening, quiet_node
from depth_perception import Frame, load_backend
from depth_perception.utils.cores import useful_threads

_SECONDS = 20
_STARTS = 7


def run(data: Path) -> Iterator[Figure]:
    with listening() as listener:
        with camera(data / "nyu", "--no-depth"):
            # The first start fills Numba's cache, and lets the camera finish its first lap.
            starts = [_start_seconds(listener, "mono") for _ in range(1 + _STARTS)][1:]
            title = f"mono_node: start to first depth, warm, median of {_STARTS}"
            yield Figure(title, float(np.median(starts)), "s", at_most=3)
            yield Figure("the slowest of those", max(starts), "s")
            yield from _measure(listener, "mono", data / "nyu", least_share=95, most_mb=500)
        with camera(data / "tum_fr1_rpy"):
            yield from _measure(
                listener, "rgbd", data / "tum_fr1_rpy", least_share=None, most_mb=600
            )


def _measure(
    listener: Listener, kind: str, folder: Path, least_share: float | None, most_mb: float
) -> list[Figure]:
    """A frame is answered when its depth and its cloud have both arrived."""
    with listener.settled(kind) as node:
        share, delays = listener.watch(_SECONDS)
        memory = node.memory_info().rss / 1e6
        peak_kb = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{node.pid}/status").read_text())[0]
        patches = float(listener.diagnostics["patches"].split()[0])
    return [
        Figure(f"{kind}_node: patches chosen", patches),
        Figure(f"{kind}_node: frames answered", share, "%", at_least=least_share),
        Figure(f"{kind}_node: stamp to subscriber, p95", float(np.percentile(delays, 95)), "ms"),
        Figure(f"{kind}_node: memory", memory, "MB", at_most=most_mb),
        Figure(f"{kind}_node: peak memory", int(peak_kb) * 1024 / 1e6, "MB", at_most=most_mb),
        Figure(
            f"{kind}_node: p95 over mono's own time at that size",
            float(np.percentile(delays, 95)) / _bare_ms(int(patches), folder),
            "x",
            at_most=3 if kind == "mono" else None,
        ),
    ]


def _bare_ms(patches: int, folder: Path) -> float:
    _, sample = next(samples(folder))
    mono = load_backend("mono", patches=patches, threads=useful_threads(spare_cores=1))
    frame = Frame(sample.frame.camera, sample.frame.rgb)
    return side_by_side({"mono": lambda: mono(frame).depth})["mono"]


def _start_seconds(listener: Listener, kind: str) -> float:
    """DDS discovery is part of this, and varies by seconds."""
    listener.listen(0.5)
    listener.forget()
    started = time.monotonic()
    with quiet_node(kind):
        listener.listen(START_TIMEOUT_S, until="depth/image")
        return time.monotonic() - started
