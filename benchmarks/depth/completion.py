"""`complete` against classical fillers, each at the setting that is best on NYU's training frames."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, samples, scores, side_by_side
from benchmarks.peers.fillers import FILLERS, Filler
from depth_perception import load_backend
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import depth_metrics
from depth_perception.evaluation.protocols import Protocol
from depth_perception.io.recordings import Sample, open_recording

_TUNING_FRAMES = 12


def run(data: Path) -> Iterator[Figure]:
    nyu = data / "nyu"
    for masks, bar in (("large", 1.7), ("sensor", 1.4)):
        scoring = {"protocol": "completion", "holes": str(data / "holes" / masks)}
        fillers = _tuned_fillers(nyu, scoring)
        ours, peers = scores(nyu, "complete", **scoring), _peer_errors(nyu, scoring, fillers)
        yield from (
            Figure(f"NYU, {masks} holes: RMSE of {name}", error, "m")
            for name, error in peers.items()
        )
        yield Figure(f"NYU, {masks} holes: RMSE of complete", ours["rmse"], "m")
        yield Figure(f"NYU, {masks} holes: MAE of complete", ours["mae"], "m")
        yield Figure(
            f"NYU, {masks} holes: lower than the best peer by",
            min(peers.values()) / ours["rmse"],
            "x",
            at_least=bar,
        )
        for term in ("normals", "boundaries"):
            yield Figure(
                f"NYU, {masks} holes: RMSE with no {term}",
                scores(nyu, "complete", {f"complete.{term}": False}, **scoring)["rmse"],
                "m",
            )
        for name in ("tum_fr1_rpy", "hololens", "middlebury", "cleargrasp_d435"):
            best = min(_peer_errors(data / name, scoring, fillers).values())
            yield Figure(
                f"{name}, {masks} holes: lower than the best peer by",
                best / scores(data / name, "complete", **scoring)["rmse"],
                "x",
                at_least=1,
            )
    yield Figure("NYU, 500 samples: RMSE", scores(nyu, "complete", protocol="sparse")["rmse"], "m")
    glass = data / "cleargrasp_d435"
    yield Figure(
        "ClearGrasp, on the glass: RMSE without its mask",
        scores(glass, "complete", mask="inside")["rmse"],
        "m",
    )
    yield Figure(
        "ClearGrasp, on the glass: RMSE with its mask",
        scores(glass, "complete", mask="distrust")["rmse"],
        "m",
    )
    yield from _filled_pixels(nyu, data / "holes" / "sensor")

    frames = [sample.frame for _, sample in samples(data / "tum_fr1_rpy", every=15)]
    jobs = {
        name: functools.partial(
            lambda backend: [backend(frame).depth for frame in frames], load_backend(name)
        )
        for name in ("mono", "complete")
    }
    times = side_by_side(jobs, rounds=10)
    yield Figure("complete on TUM", times["complete"] / len(frames), "ms")
    yield Figure("that against mono", times["complete"] / times["mono"], "x", at_most=1.7)


def _tuned_fillers(nyu: Path, scoring: dict[str, str]) -> dict[str, Filler]:
    """Each filler at its best setting on the training split, which `complete` learnt from too."""
    with open_recording(nyu, usual_split="train") as recording:
        # An odd stride, so that the tuning frames do not all get the same few masks.
        every = recording.length // _TUNING_FRAMES | 1
    tuning = list(_tasks(nyu, scoring, every, split="train"))
    with ThreadPoolExecutor(2) as pool:
        return {
            name: min(fillers, key=lambda filler: _mean_errors(pool, [filler], tuning)[0])
            for name, fillers in FILLERS.items()
        }


def _peer_errors(
    folder: Path, scoring: dict[str, str], fillers: dict[str, Filler]
) -> dict[str, float]:
    with ThreadPoolExecutor(2) as pool:
        errors = _mean_errors(pool, list(fillers.values()), _tasks(folder, scoring))
    return dict(zip(fillers, errors, strict=True))


def _tasks(
    folder: Path, scoring: dict[str, str], every: int = 1, split: str = ""
) -> Iterator[Sample]:
    protocol = Protocol(ScoringConfig(**scoring), "peer", uses_depth=True)
    for index, sample in samples(folder, every, split=split):
        sample = protocol(index, sample)
        yield dataclasses.replace(sample, frame=sample.frame.rectified())


def _mean_errors(
    pool: ThreadPoolExecutor, fillers: list[Filler], tasks: Iterable[Sample]
) -> list[float]:
    def errors(sample: Sample) -> list[float]:
        return [
            depth_metrics(filler(sample.frame), sample.reference).get("rmse", np.nan)
            for filler in fillers
        ]

    return np.nanmean(list(pool.map(errors, tasks)), axis=0).tolist()


def _filled_pixels(folder: Path, masks: Path) -> Iterator[Figure]:
    protocol = Protocol(
        ScoringConfig(protocol="completion", holes=str(masks)), "complete", uses_depth=True
    )
    complete, lapden, rows = load_backend("complete"), load_backend("lapden"), []
    for index, sample in samples(folder, every=7):
        sample = protocol(index, sample)
        estimate, scored = complete(sample.frame), np.isfinite(sample.reference)
        rows.append(
            np.stack(
                [
                    image[scored]
                    for image in (
                        sample.reference,
                        estimate.depth,
                        estimate.confidence,
                        lapden(sample.frame).depth,
                    )
                ]
            )
        )
    truth, depth, confidence, bridged = np.concatenate(rows, axis=1)
    for low, high in ((0, 0.7), (0.7, 0.9), (0.9, 1.01)):
        band = (confidence >= low) & (confidence < high)
        right = np.mean(np.abs(depth[band] / truth[band] - 1) < 0.1)
        yield Figure(
            f"filled pixels with a confidence of {confidence[band].mean():.2f}: within 10%",
            100 * right,
            "%",
        )
    filled = np.isfinite(bridged)
    yield Figure("NYU, sensor holes: share that lapden fills", 100 * filled.mean(), "%")
    for name, values in (("lapden", bridged), ("complete", depth)):
        yield Figure(
            f"on those, MAE of {name}", float(np.nanmean(np.abs(values - truth)[filled])), "m"
        )
