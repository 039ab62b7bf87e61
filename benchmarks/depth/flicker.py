"""Flicker while the camera moves, by `eval`'s measure, with and without `steady`."""

import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, samples
from depth_perception import Pipeline, load_backend
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.scores import Scores, score_frame


def in_motion(data: Path) -> Iterator[Figure]:
    """With no anchor, so that the network's own changes of scale count."""
    mono = load_backend("mono")
    pipelines = [Pipeline(mono, outputs=(), steady=steady) for steady in (False, True)]
    alone, steadied = results = [Scores(mono.name, "") for _ in pipelines]
    for index, sample in samples(data / "tum_fr1_rpy"):
        truth, frame = sample.frame.depth, dataclasses.replace(sample.frame, depth=None, pose=None)
        assert truth is not None
        made = mono(frame)
        made = made.updated(depth=made.depth)
        for pipeline, scores in zip(pipelines, results, strict=True):
            start = time.thread_time()
            estimate = pipeline(frame, made).estimate
            scores.latencies_ms.append(1000 * (time.thread_time() - start))
            scores.add(score_frame(str(index), estimate, truth, ScoringConfig(), False))
    before, after = alone.summary(), steadied.summary()
    yield Figure("flicker in motion, frame by frame", 100 * before["flicker"], "%")
    yield Figure("flicker in motion, steadied", 100 * after["flicker"], "%")
    yield Figure(
        "in motion, that is lower by", before["flicker"] / after["flicker"], "x", at_least=2
    )
    yield Figure("AbsRel in motion, frame by frame", before["abs_rel"])
    yield Figure("AbsRel in motion, steadied", after["abs_rel"], at_most=before["abs_rel"])
    added = np.subtract(steadied.latencies_ms, alone.latencies_ms)
    yield Figure("steadying a 640x480 frame in motion", float(np.median(added)), "ms")
