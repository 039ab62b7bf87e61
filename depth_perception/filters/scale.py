"""A monocular backend's scale, corrected by something that is known in metres."""

import math
from dataclasses import dataclass

import numpy as np

from depth_perception.camera import Camera
from depth_perception.config import AnchorConfig
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

_FEWEST_RANGES = 12
_NEAREST_RANGE_M = 0.05
# In log depth: the median deviation of ranges that agree, the largest correction that is
# believed, and the largest step that the floor may cause.
_WIDEST_DISAGREEMENT = 0.2
_LARGEST_CORRECTION = math.log(3)
_LARGEST_JUMP = math.log(1.5)

_NEEDS_AN_ANCHOR = Problem(
    Cause.NO_SCALE,
    "this backend gives relative depth, which needs an anchor: "
    "give camera_height, or publish ranges on anchor/scan",
)


@dataclass(frozen=True)
class Scale:
    """The correction of a frame's depth. The default is none, as for a sensor's depth.

    Attributes:
        factor: What the backend's depth was multiplied by.
        source: The last anchor, "floor" or "ranges"; None before there was any.
        age_s: Seconds since that anchor.
        is_recent: Whether that is within `anchor.timeout`, so that the depth may clear space.
    """

    factor: float = 1.0
    source: str | None = None
    age_s: float = math.inf
    is_recent: bool = False


@dataclass(frozen=True)
class ScaleMeasurement:
    """What one anchor says, in one frame, that the backend's depth must be multiplied by."""

    factor: float
    source: str


class ScaleFilter:
    """Smooths the anchors' measurements over time. When they stop, the last factor is held."""

    def __init__(self, config: AnchorConfig) -> None:
        self._config = config
        self._log_factor, self._anchored_s = 0.0, -math.inf
        self._source: str | None = None

    def update(
        self, measurement: ScaleMeasurement | None, is_relative: bool, now_s: float
    ) -> Scale:
        """The scale at the frame's time. `is_relative` depth has a new scale in every frame."""
        if measurement is not None and (is_relative or self._is_plausible(measurement, now_s)):
            measured, kept = math.log(measurement.factor), 0.0
            if self._config.smoothing and not is_relative:
                kept = math.exp(-(now_s - self._anchored_s) / self._config.smoothing)
            self._log_factor = measured - kept * (measured - self._log_factor)
            self._source, self._anchored_s = measurement.source, now_s
        if self._source is None:
            return Scale()
        age_s = now_s - self._anchored_s
        return Scale(math.exp(self._log_factor), self._source, age_s, age_s <= self._config.timeout)

    def _is_plausible(self, measurement: ScaleMeasurement, now_s: float) -> bool:
        """A sudden or a huge correction is more likely a table than the floor."""
        measured = math.log(measurement.factor)
        is_sudden = (
            measurement.source == "floor"
            and abs(measured - self._log_factor) > _LARGEST_JUMP
            and now_s - self._anchored_s <= self._config.timeout
        )
        return not is_sudden and abs(measured) <= _LARGEST_CORRECTION


def measure_scale(floor: GroundPlaneEstimator) -> ScaleMeasurement | None:
    """By the frame's ranges, or else by the floor in view; None where neither tells."""
    frame, estimate = floor.frame, floor.estimate
    if estimate.problem is not None:
        return None
    if frame.anchor_points is not None and (
        factor := scale_by_ranges(_unscaled(estimate), estimate.camera, frame.anchor_points)
    ):
        return ScaleMeasurement(factor, "ranges")
    factor = floor.scale_by_floor()
    return ScaleMeasurement(factor, "floor") if factor else None


def apply_scale(estimate: Estimate, scale: Scale) -> Estimate:
    """The estimate in corrected metres. Relative depth stays unknown until it has an anchor."""
    relative = estimate.relative
    if scale.source is None:
        if relative is None:
            return estimate
        unknown = np.full_like(relative, np.nan)
        return estimate.updated(depth=unknown, problem=estimate.problem or _NEEDS_AN_ANCHOR)
    scaled = estimate.updated(depth=_unscaled(estimate) * np.float32(scale.factor))
    if relative is not None and estimate.sigma is None:
        return scaled.updated(sigma=np.full_like(relative, UNCALIBRATED_SIGMA))
    return scaled


def scale_by_ranges(depth: Floats, camera: Camera, points: Floats) -> float | None:
    """The median ratio of measured depth to the image's.

    Args:
        depth: (H, W) along z, in any unit.
        camera: The pinhole camera of `depth`.
        points: (N, 3) metres in the optical frame.

    Returns:
        Metres for each unit of `depth`, or None if too few points are in view or they disagree.
    """
    points = points[np.isfinite(points).all(axis=1) & (points[:, 2] > _NEAREST_RANGE_M)]
    rows, columns, seen = camera.pixels_along(points[:, :2] / points[:, 2:])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(points[:, 2] / depth[rows, columns])[seen]
    ratios = ratios[np.isfinite(ratios)]
    if len(ratios) < _FEWEST_RANGES:
        return None
    middle = float(np.median(ratios))
    return math.exp(middle) if np.median(np.abs(ratios - middle)) < _WIDEST_DISAGREEMENT else None


def _unscaled(estimate: Estimate) -> Floats:
    return estimate.depth if estimate.relative is None else estimate.relative
