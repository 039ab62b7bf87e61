"""What a cheap robot's odometry does for `mono`'s depth, and what that costs."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.figures import Figure, samples
from benchmarks.pose_noise import RUNS, noisy_poses
from depth_perception import Estimate, Frame, Pipeline, load_backend
from depth_perception.backends import Backend
from depth_perception.frame import SIGMAS_IN_90
from depth_perception.utils.arrays import Floats

# What `mono_node` chooses for a 640x480 camera at 30 Hz on two cores.
_LIVE_PATCHES = 108


class _Score(NamedTuple):
    delta1: float
    abs_rel: float
    within_sigma: float
    """The share of pixels inside the interval that should hold nine in ten."""


class _Sequence:
    """The network runs once, and every run of the anchor is given its estimates."""

    def __init__(self, folder: Path, mono: Backend) -> None:
        recorded = [sample.frame for _, sample in samples(folder)]
        self._truths = [frame.depth for frame in recorded]
        self._mono, self.frames = mono, [dataclasses.replace(f, depth=None) for f in recorded]
        self._estimates = [mono(frame) for frame in self.frames]

    def alone(self, factor: float = 1.0) -> _Score:
        return self._score(self._scaled(factor))

    def oracle(self) -> _Score:
        """Each frame is scaled to the truth's median."""
        return self._score(
            [
                each if truth is None else _times(each, 1 / np.nanmedian(each.depth / truth))
                for each, truth in zip(self._estimates, self._truths, strict=True)
            ]
        )

    def anchored(self, factor: float = 1.0, is_noisy: bool = True) -> tuple[_Score, float]:
        """The mean over the runs, and the percentage of frames that odometry had corrected."""
        poses, stamps = zip(*((frame.pose, frame.stamp_ns) for frame in self.frames), strict=True)
        runs = [noisy_poses(poses, stamps, run) for run in range(RUNS)] if is_noisy else [poses]
        scores, corrected = [], []
        for given in runs:
            pipeline = Pipeline(self._mono, outputs=(), steady=False)
            results = [
                pipeline(dataclasses.replace(frame, pose=pose), estimate)
                for frame, pose, estimate in zip(
                    self.frames, given, self._scaled(factor), strict=True
                )
            ]
            scores.append(self._score([result.estimate for result in results]))
            corrected += [result.scale.source == "odometry" for result in results]
        return _Score(*np.mean(scores, axis=0)), 100 * float(np.mean(corrected))

    def _scaled(self, factor: float) -> list[Estimate]:
        return [_times(each, factor) for each in self._estimates]

    def _score(self, estimates: Sequence[Estimate]) -> _Score:
        scores = [
            _score_frame(estimate, truth)
            for estimate, truth in zip(estimates, self._truths, strict=True)
            if truth is not None and estimate.problem is None
        ]
        return _Score(*np.mean(scores, axis=0))


def run(data: Path) -> Iterator[Figure]:
    mono = load_backend("mono")
    for name in ("hololens_walk", "tum_fr3_notexture"):
        sequence = _Sequence(data / name, mono)
        alone, oracle, (ours, _) = sequence.alone(), sequence.oracle(), sequence.anchored()
        yield Figure(f"{name}: delta1 without odometry", alone.delta1)
        yield Figure("with each frame scaled to the truth's median", oracle.delta1)
        yield Figure("with noisy poses", ours.delta1, at_least=0.88)
        yield Figure("over the scaled frames", ours.delta1 - oracle.delta1, at_least=-0.03)
        yield Figure("AbsRel without odometry", alone.abs_rel)
        yield Figure("with noisy poses", ours.abs_rel)
        yield Figure("errors within sigma's 90% interval", 100 * ours.within_sigma, "%")
    corridor = _Sequence(data / "corridor", mono)
    for factor in (1.0, 0.75, 1.3):
        title = f"corridor, depth times {factor:g}"
        yield Figure(f"{title}: AbsRel without odometry", corridor.alone(factor).abs_rel)
        for poses, is_noisy in (("recorded", False), ("noisy", True)):
            ours, _ = corridor.anchored(factor, is_noisy)
            yield Figure(f"{title}, {poses} poses: AbsRel", ours.abs_rel, at_most=0.055)
            yield Figure(f"{title}, {poses} poses: delta1", ours.delta1, at_least=0.9)
    for name in ("tum_fr1_rpy", "tum_fr3_sitting"):
        sequence = _Sequence(data / name, mono)
        alone, (ours, corrected) = sequence.alone(), sequence.anchored()
        yield Figure(f"{name}: frames corrected", corrected, "%", at_most=0)
        yield Figure("delta1 gains", round(ours.delta1 - alone.delta1, 6), at_least=0)
        yield Figure("AbsRel grows by", round(ours.abs_rel - alone.abs_rel, 6), at_most=0)
    yield from _cost(corridor.frames)


def _cost(frames: Sequence[Frame]) -> Iterator[Figure]:
    """Processor time on one thread, frame by frame in turn."""
    mono = load_backend("mono", threads=1).with_patches(_LIVE_PATCHES)
    plain, anchored = (Pipeline(mono, outputs=()) for _ in range(2))
    threads, seconds = cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    for frame in frames:
        unposed, marks = dataclasses.replace(frame, pose=None), [time.process_time()]
        estimate = mono(frame)
        marks.append(time.process_time())
        for pipeline, given in ((plain, unposed), (anchored, frame)):
            pipeline(given, estimate)
            marks.append(time.process_time())
        network, without, with_poses = np.diff(marks)
        seconds.append((network, with_poses - without))
    cv2.setNumThreads(threads)
    network_ms, anchor_ms = 1000 * np.median(seconds, axis=0)
    yield Figure(f"mono at {_LIVE_PATCHES} patches, a 640x480 frame", network_ms, "ms")
    yield Figure("odometry adds", anchor_ms, "ms")
    yield Figure("as a share of mono's time", anchor_ms / network_ms, at_most=0.333)


def _times(estimate: Estimate, factor: float) -> Estimate:
    return estimate.updated(depth=estimate.depth * np.float32(factor))


def _score_frame(estimate: Estimate, truth: Floats) -> _Score:
    valid = np.isfinite(truth)
    ratios = np.nan_to_num(estimate.depth[valid]) / truth[valid]
    errors = np.abs(np.log(ratios.clip(1e-9)))
    return _Score(
        np.mean(errors < np.log(1.25)),
        np.mean(np.abs(ratios - 1)),
        np.mean(errors < SIGMAS_IN_90 * estimate.sigma[valid]),
    )
