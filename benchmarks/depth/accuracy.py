"""The shipped monocular models on NYU's test split and on other cameras, with no scale alignment."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, samples, scores
from depth_perception import Estimate, Frame, load_backend
from depth_perception.backends import Backend
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import mean_metrics
from depth_perception.evaluation.protocols import Protocol
from depth_perception.frame import SIGMAS_IN_90
from depth_perception.utils.arrays import Floats

OTHER_CAMERAS = ("tum_fr1_rpy", "hololens", "middlebury")
CLOSE_RANGE = "cleargrasp_d435"


def run(data: Path) -> Iterator[Figure]:
    yield from _of_backend(data, "mono", nyu_bar=0.875, has_bars=True)
    yield from _of_backend(data, "mono_accurate", nyu_bar=0.89, has_bars=False)


def _of_backend(data: Path, name: str, nyu_bar: float, has_bars: bool) -> Iterator[Figure]:
    def figure(title: str, value: float, unit: str = "", **bars: float | None) -> Figure:
        return Figure(f"{name}, {title}", value, unit, **(bars if has_bars else {}))

    nyu = scores(data / "nyu", name, detail_frames=1)
    yield Figure(f"{name}, NYU: delta1", nyu["delta1"], at_least=nyu_bar)
    yield figure("NYU: RMSE", nyu["rmse"], "m", at_most=0.45)
    yield figure("NYU: AbsRel", nyu["abs_rel"])
    others = {each: scores(data / each, name, detail_frames=1)["delta1"] for each in OTHER_CAMERAS}
    yield from (figure(f"{each}: delta1", others[each], at_least=0.72) for each in others)
    yield figure("mean of those three", float(np.mean(list(others.values()))), at_least=0.79)

    backend = load_backend(name)
    for each in ("nyu", *OTHER_CAMERAS, CLOSE_RANGE):
        frames = list(_frame_figures(backend, data / each))
        found = mean_metrics(figures for figures, _ in frames)
        pooled = _doubt_figures(*np.concatenate([pixels for _, pixels in frames], axis=1))
        bars = {"at_least": 0.75, "at_most": 1.25} if each == CLOSE_RANGE else {}
        yield figure(f"{each}: median depth over the truth", found["scale"], **bars)
        yield figure(
            f"{each}: inside the 90% interval", 100 * found["inside"], "%", at_least=80, at_most=97
        )
        for scope, errors in (("of each frame", found), ("of the whole set", pooled)):
            yield figure(
                f"{each}: error of the least certain 30% {scope}, over the others'",
                errors["doubted_error"] / errors["trusted_error"],
                "x",
                at_least=1.5,
            )
        yield figure(
            f"{each}: change of median depth at half the field of view",
            100 * found["zoom_change"],
            "%",
            at_most=10,
        )


def _frame_figures(backend: Backend, folder: Path) -> Iterator[tuple[dict[str, float], Floats]]:
    """Each judged frame's figures, and the 2xN log errors and sigmas of a sample of its pixels."""
    scoring = ScoringConfig(mask="outside" if folder.name == CLOSE_RANGE else "ignore")
    protocol = Protocol(scoring, backend.name, uses_depth=False)
    for index, sample in samples(folder, every=5 if folder.name == "nyu" else 1):
        sample = protocol(index, sample)
        estimate, known = backend(sample.frame), np.isfinite(sample.reference)
        if estimate.problem is None:
            pixels = np.stack([np.log(estimate.depth / sample.reference), estimate.sigma])[:, known]
            scale = {"scale": float(np.exp(np.median(pixels[0])))}
            yield scale | _doubt_figures(*pixels) | _zoom_change(backend, estimate), pixels[:, ::7]


def _doubt_figures(log_error: Floats, sigma: Floats) -> dict[str, float]:
    error, doubted = np.abs(log_error), sigma > np.quantile(sigma, 0.7)
    return {
        "inside": float(np.mean(error < SIGMAS_IN_90 * sigma)),
        "doubted_error": float(error[doubted].mean()),
        "trusted_error": float(error[~doubted].mean()),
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
