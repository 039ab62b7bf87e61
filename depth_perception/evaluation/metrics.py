"""The standard depth metrics of one image."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from depth_perception.utils.arrays import Floats, kernel

DISTANCE_EDGES = (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0, math.inf)
_LOG_DELTA = math.log(1.25)
_MEDIAN_PIXELS = 20_000


def depth_metrics(depth: Floats, truth: Floats) -> dict[str, float]:
    """Score metres against metres wherever `truth` is known; empty if it is known nowhere.

    A pixel left unknown counts as wrong, and as 0 m in the linear errors. The two log errors
    cannot take it, and cover the other pixels.
    """
    depth, truth = (
        np.ascontiguousarray(a, np.float32).reshape(-1, a.shape[-1]) for a in (depth, truth)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        sums = _sums(depth, truth, np.log(depth / truth))
    scored, known, absolute, square, relative, square_relative, log, log_square, close, *within = (
        map(float, sums)
    )
    if not scored:
        return {}
    figures = {
        **{f"delta{power}": count / scored for power, count in enumerate(within, 1)},
        "within_5_percent": close / scored,
        "abs_rel": relative / scored,
        "sq_rel": square_relative / scored,
        "rmse": math.sqrt(square / scored),
        "mae": absolute / scored,
        "coverage": known / scored,
    }
    if known:
        figures["rmse_log"] = math.sqrt(log_square / known)
        figures["silog"] = 100 * math.sqrt(max(log_square / known - (log / known) ** 2, 0))
    return figures


def scale_bias(depth: Floats, truth: Floats) -> float | None:
    """The median of depth over truth, less 1, where both are known. Positive is too far."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = depth / truth
    ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    if not ratios.size:
        return None
    return float(np.median(ratios[:: ratios.size // _MEDIAN_PIXELS + 1])) - 1


def error_by_distance(depth: Floats, truth: Floats) -> Floats:
    """2 x bins: summed relative error and pixel count, by true distance (`DISTANCE_EDGES`)."""
    scored = np.isfinite(truth) & (truth > 0)
    truth, depth = truth[scored], np.nan_to_num(depth[scored], posinf=0, neginf=0)
    bins, count = np.searchsorted(DISTANCE_EDGES, truth, "right") - 1, len(DISTANCE_EDGES) - 1
    return np.array(
        [np.bincount(bins, np.abs(depth - truth) / truth, count), np.bincount(bins, None, count)],
        float,
    )


def flicker(error: Floats, previous_error: Floats) -> float | None:
    """The mean change of log error from one frame to the next, where both are known."""
    change = np.abs(error - previous_error)
    known = np.isfinite(change)
    return float(change[known].mean()) if known.any() else None


def mean_metrics(rows: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The mean of per-image figures, each over the images that have it."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    return {name: float(np.mean(values)) for name, values in columns.items()}


@kernel
def _sums(depth: Floats, truth: Floats, log_ratio: Floats) -> Floats:
    """Each row in float32, which runs in vector registers; the rows together in float64."""
    totals = np.zeros(12)
    zero, one, delta = np.float32(0), np.float32(1), np.float32(_LOG_DELTA)
    for row in range(truth.shape[0]):
        scored = known = absolute = square = relative = square_relative = zero
        log = log_square = close = delta1 = delta2 = delta3 = zero
        for column in range(truth.shape[1]):
            true, found = truth[row, column], depth[row, column]
            is_scored = (true > zero) & (true < np.float32(np.inf))
            is_known = is_scored & (found > zero) & (found < np.float32(np.inf))
            error = abs((found if is_known else zero) - (true if is_scored else zero))
            share = error / (true if is_scored else one)
            ratio = log_ratio[row, column]
            ratio = ratio if is_known else zero
            scored += np.float32(is_scored)
            known += np.float32(is_known)
            absolute += error
            square += error * error
            relative += share
            square_relative += share * error
            log += ratio
            log_square += ratio * ratio
            close += np.float32(is_known & (share <= np.float32(0.05)))
            delta1 += np.float32(is_known & (abs(ratio) < delta))
            delta2 += np.float32(is_known & (abs(ratio) < delta + delta))
            delta3 += np.float32(is_known & (abs(ratio) < delta + delta + delta))
        row_sums = (
            scored,
            known,
            absolute,
            square,
            relative,
            square_relative,
            log,
            log_square,
            close,
            delta1,
            delta2,
            delta3,
        )
        for index in range(12):
            totals[index] += row_sums[index]
    return totals
