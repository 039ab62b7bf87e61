"""What ranges and the floor say of a monocular backend's scale, in one frame."""

import math
from dataclasses import dataclass

import numpy as np

from depth_perception.frame import Estimate
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

_FEWEST_RANGES = 12
_NEAREST_RANGE_M = 0.05
# In log depth: the median deviation of ranges that still fit the image's shape.
_WIDEST_DISAGREEMENT = 0.25
# A scan or a floor is one part of the image, and says this much of the whole at best.
_LEAST_RANGES_SIGMA, _FLOOR_SIGMA = 0.04, 0.1
# A metric network is wrong by less than this; the floor is easier to mistake than ranges are.
_LARGEST_CORRECTION = {"ranges": 3.0, "floor": 2.2}
_SUSPECTS = {
    "ranges": "the view may be of a picture or a mirror, or the ranges' frame may be wrong",
    "floor": "check the camera's height, and that it is upright and not over a table or a step",
}


@dataclass(frozen=True)
class ScaleMeasurement:
    """What one anchor says that the backend's depth must be multiplied by.

    `sigma` is the standard deviation of the factor's logarithm.
    """

    factor: float
    sigma: float
    source: str


def measure_scale(floor: GroundPlaneEstimator) -> list[ScaleMeasurement | Problem]:
    """From each anchor that is in view, its measurement, or how it contradicts the image's depth."""
    estimate, points = floor.estimate, floor.frame.anchor_points
    if estimate.problem is not None:
        return []
    evidence = [None if points is None else _by_ranges(estimate, points)]
    if factor := floor.scale_by_floor():
        evidence.append(_believed(ScaleMeasurement(factor, _FLOOR_SIGMA, "floor"), estimate))
    return [each for each in evidence if each is not None]


def unscaled_depth(estimate: Estimate) -> Floats:
    """(H, W) depth as the backend gave it, in metres or not."""
    return estimate.depth if estimate.relative is None else estimate.relative


def _by_ranges(estimate: Estimate, points: Floats) -> ScaleMeasurement | Problem | None:
    """The median ratio of measured depth to the image's, for (N, 3) metres in the optical frame."""
    points = points[np.isfinite(points).all(axis=1) & (points[:, 2] > _NEAREST_RANGE_M)]
    rows, columns, seen = estimate.camera.pixels_along(points[:, :2] / points[:, 2:])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(points[:, 2] / unscaled_depth(estimate)[rows, columns])[seen]
    ratios = ratios[np.isfinite(ratios)]
    if len(ratios) < _FEWEST_RANGES:
        return None
    middle = float(np.median(ratios))
    if (spread := float(np.median(np.abs(ratios - middle)))) > _WIDEST_DISAGREEMENT:
        return Problem(
            Cause.SOURCES_DISAGREE,
            f"the ranges and the image differ in shape by {spread:.0%}: {_SUSPECTS['ranges']}",
        )
    sigma = math.hypot(_LEAST_RANGES_SIGMA, spread / 2)
    return _believed(ScaleMeasurement(math.exp(middle), sigma, "ranges"), estimate)


def _believed(measurement: ScaleMeasurement, estimate: Estimate) -> ScaleMeasurement | Problem:
    factor, source = measurement.factor, measurement.source
    if estimate.relative is not None or max(factor, 1 / factor) <= _LARGEST_CORRECTION[source]:
        return measurement
    return Problem(
        Cause.SOURCES_DISAGREE,
        f"by the {source}, everything is {factor:.2g} times as far as it looks: {_SUSPECTS[source]}",
    )
