"""`mono` at each size, on NYU's test split and on other cameras, with no scale alignment."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.depth.edges import edge_f1
from benchmarks.figures import Figure, samples, scores
from depth_perception import Estimate, Frame, load_backend
from depth_perception.backends import Backend
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import mean_metrics
from depth_perception.evaluation.protocols import Protocol
from depth_perception.frame import SIGMAS_IN_90

OTHER_CAMERAS = ("tum_fr1_rpy", "hololens", "middlebury")
CLOSE_RANGE = "cleargrasp_d435"
LOW_CAMERAS = "robot_views"
STREETS = "kitti_object"
_LEAST = {
    63: {"nyu": 0.81, "robot_views": 0.7},
    192: {"nyu": 0.875, "robot_views": 0.78, "other cameras": 0.72, "edges": 0.62},
    432: {"nyu": 0.89},
}
"""The bars, by the number of patches."""
_DETAILED_AT = 192


def run(data: Path) -> Iterator[Figure]:
    for patches in load_backend("mono").patch_choices:
        for figure in itertools.chain(_accuracy(data, patches), _uncertainty(data, patches)):
            yield dataclasses.replace(figure, name=f"{patches} patches, {figure.name}")


def _accuracy(data: Path, patches: int) -> Iterator[Figure]:
    least, delta1 = _LEAST.get(patches, {}), {}
    for name in ("nyu", *OTHER_CAMERAS, LOW_CAMERAS, STREETS):
        found = scores(data / name, "mono", {"mono.patches": patches}, detail_frames=1)
        delta1[name] = found["delta1"]
        yield Figure(f"{name}: delta1", found["delta1"], at_least=least.get(name))
        if name == "nyu":
            yield Figure("nyu: RMSE", found["rmse"], "m", at_most=0.45 if patches == 192 else None)
            yield Figure("nyu: AbsRel", found["abs_rel"])
    mean = float(np.mean([delta1[name] for name in OTHER_CAMERAS]))
    yield Figure("other cameras: mean delta1", mean, at_least=least.get("other cameras"))
    mono = load_backend("mono", patches=patches)
    frames = (sample.frame for _, sample in samples(data / "middlebury"))
    f1 = np.mean([edge_f1(mono(Frame(each.camera, each.rgb)).depth, each.depth) for each in frames])
    yield Figure("middlebury: edge F1", float(f1), at_least=least.get("edges"))


def _uncertainty(data: Path, patches: int) -> Iterator[Figure]:
    mono = load_backend("mono", patches=patches)
    for name in ("nyu", *OTHER_CAMERAS, CLOSE_RANGE, LOW_CAMERAS, STREETS):
        frames = list(_frame_figures(mono, data / name))
        if name == STREETS:
            yield Figure(f"{name}: frames given metres", len(frames))
        if not frames:
            continue
        found = mean_metrics(frames)
        inside = 100 * found["inside"]
        yield Figure(f"{name}: inside the 90% interval", inside, "%", at_least=80, at_most=97)
        if patches != _DETAILED_AT:
            continue
        bars = {"at_least": 0.75, "at_most": 1.25} if name == CLOSE_RANGE else {}
        yield Figure(f"{name}: median depth over the truth", found["scale"], **bars)
        yield Figure(
            f"{name}: error of each frame's least certain 30%, over the rest's",
            found["uncertain_error"] / found["certain_error"],
            "x",
            at_least=1.5,
        )
        if "zoom_change" in found:
            title = f"{name}: change of median depth at half the field of view"
            yield Figure(title, 100 * found["zoom_change"], "%", at_most=10)


def _frame_figures(backend: Backend, folder: Path) -> Iterator[dict[str, float]]:
    """For each frame that is not refused."""
    scoring = ScoringConfig(mask="outside" if folder.name == CLOSE_RANGE else "ignore")
    protocol = Protocol(scoring, backend.name, uses_depth=False)
    for index, sample in samples(folder, every=5 if folder.name == "nyu" else 1):
        sample = protocol(index, sample)
        estimate, known = backend(sample.frame), np.isfinite(sample.reference)
        if estimate.problem is not None:
            continue
        log_error, sigma = np.log(estimate.depth / sample.reference)[known], estimate.sigma[known]
        error, is_uncertain = np.abs(log_error), sigma > np.quantile(sigma, 0.7)
        yield {
            "scale": float(np.exp(np.median(log_error))),
            "inside": float(np.mean(error < SIGMAS_IN_90 * sigma)),
            "uncertain_error": float(error[is_uncertain].mean()),
            "certain_error": float(error[~is_uncertain].mean()),
            **(_zoom_change(backend, estimate) if backend.patches == _DETAILED_AT else {}),
        }


def _zoom_change(backend: Backend, whole: Estimate) -> dict[str, float]:
    """The middle quarter of the picture, judged alone against judged within the whole."""
    height, width = (side // 2 for side in whole.camera.shape)
    top, left = height // 2, width // 2
    window = np.s_[top : top + height, left : left + width]
    camera = whole.camera.cropped(left, top, width, height)
    alone = backend(Frame(camera, whole.rgb[window]))
    if alone.problem:
        return {}
    return {"zoom_change": abs(float(np.median(alone.depth) / np.median(whole.depth[window])) - 1)}
