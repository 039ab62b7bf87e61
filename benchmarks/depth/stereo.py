"""`stereo` against stereo_image_proc's SGBM: accuracy on real pairs, and time at 640x480."""

import dataclasses
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, side_by_side
from benchmarks.peers.sgbm import sgbm_depth
from depth_perception import Estimate, Frame, load_backend
from depth_perception.frame import SIGMAS_IN_90
from depth_perception.io.recordings import open_recording
from depth_perception.utils.arrays import Floats, Mask

_SETS = {"Middlebury": ("stereo_middlebury", 90), "KITTI": ("stereo_kitti", 72)}
_WIDTH, _HEIGHT = 640, 480
_AVX2 = {
    "OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX,AVX512-CNL,AVX512-CLX,AVX512-ICL",
    "OPENCV_IPP": "avx2",
    "NUMBA_CPU_NAME": "haswell",
    # Or Numba would add the host's own.
    "NUMBA_CPU_FEATURES": "",
}


def run(data: Path) -> Iterator[Figure]:
    stereo = load_backend("stereo")
    for name, (folder, must) in _SETS.items():
        rows = [
            _shares(frame, stereo(dataclasses.replace(frame, depth=None)))
            for frame in _pairs(data / folder)
        ]
        for figure in rows[0]:
            bar = must if figure == "stereo, within 5%" else None
            mean = float(np.mean([row[figure] for row in rows]))
            yield Figure(f"{name}: {figure}", 100 * mean, "%", at_least=bar)

    yield from _times(data)
    # The libraries read their caps as they load, so a new process measures.
    command = [sys.executable, "-m", __name__, str(data)]
    capped = subprocess.run(command, env=os.environ | _AVX2, check=True, stdout=subprocess.PIPE)
    yield Figure("the same with only AVX2", float(capped.stdout), at_most=0.5)


def _pairs(folder: Path) -> list[Frame]:
    with open_recording(folder) as recording:
        return [entry.frame() for entry in recording.pair_entries(with_depth=True)]


def _times(data: Path) -> Iterator[Figure]:
    """Processor time on one thread. The last figure is the ratio."""
    stereo, threads = load_backend("stereo"), cv2.getNumThreads()
    frames = list(map(_cropped, _pairs(data / _SETS["Middlebury"][0])))
    cv2.setNumThreads(1)
    times = side_by_side(
        {
            "stereo": lambda: [stereo(frame).depth for frame in frames],
            "stereo with sigma": lambda: [stereo(frame).sigma for frame in frames],
            "SGBM": lambda: [sgbm_depth(frame) for frame in frames],
        },
        rounds=10,
        clock=time.thread_time,
    )
    cv2.setNumThreads(threads)
    for name, total in times.items():
        yield Figure(f"{name} at {_WIDTH}x{_HEIGHT}, on one thread", total / len(frames), "ms")
    yield Figure("stereo's time over SGBM's", times["stereo"] / times["SGBM"], at_most=0.5)


def _shares(frame: Frame, estimate: Estimate) -> dict[str, float]:
    """Of the pixels with true depth. An unknown one is wrong."""
    truth, measured = frame.depth, estimate.measured
    assert truth is not None and estimate.sigma is not None
    scored, peer = np.isfinite(truth), sgbm_depth(frame)

    def within(depth: Floats, share: float) -> Mask:
        return np.abs(depth - truth) <= share * truth

    is_covered = np.abs(np.log(estimate.depth / truth)) <= SIGMAS_IN_90 * estimate.sigma
    masks = {
        "stereo, within 5%": within(estimate.depth, 0.05)[scored],
        "SGBM, within 5%": within(peer, 0.05)[scored],
        "stereo, within 10%": within(estimate.depth, 0.1)[scored],
        "SGBM, within 10%": within(peer, 0.1)[scored],
        "measured": measured[scored],
        "of those, within 5%": within(estimate.depth, 0.05)[scored & measured],
        "inside sigma's 90% interval": is_covered[scored],
    }
    return {name: float(mask.mean()) for name, mask in masks.items()}


def _cropped(frame: Frame) -> Frame:
    assert frame.rgb is not None and frame.right is not None
    return dataclasses.replace(
        frame,
        camera=frame.camera.cropped(0, 0, _WIDTH, _HEIGHT),
        rgb=frame.rgb[:_HEIGHT, :_WIDTH],
        right=frame.right[:_HEIGHT, :_WIDTH],
        depth=None,
    )


if __name__ == "__main__":
    print(list(_times(Path(sys.argv[1])))[-1].value)
