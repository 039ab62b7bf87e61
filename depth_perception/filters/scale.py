"""A monocular backend's scale, corrected by something that is known in metres."""

import math
from dataclasses import dataclass

import numpy as np

from depth_perception.camera import Camera
from depth_perception.config import AnchorConfig
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate, Frame
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.utils.arrays import Floats

_FEWEST_RANGES = 12
_WIDEST_DISAGREEMENT = 0.2
_LARGEST_CORRECTION = math.log(3)
_LARGEST_JUMP = math.log(1.5)


@dataclass(frozen=True)
class Scale:
    """The factor that was applied to a frame's depth."""

    factor: float = 1.0
    source: str | None = None
    """floor or ranges; None before there was any anchor."""
    age_s: float = math.inf
    is_recent: bool = False


class ScaleAnchor:
    def __init__(self, config: AnchorConfig) -> None:
        self._config = config
        self._log_factor, self._anchored_s = 0.0, -math.inf
        self._source: str | None = None

    def __call__(
        self, frame: Frame, estimate: Estimate, ground_estimator: GroundPlaneEstimator, now_s: float
    ) -> tuple[Estimate, Scale]:
        """The estimate in corrected metres. When the anchor is lost, its last factor is held."""
        relative = estimate.relative
        depth = estimate.depth if relative is None else relative
        if self._config.enabled and estimate.problem is None:
            by_ranges = (
                None
                if frame.anchor_points is None
                else scale_by_ranges(depth, estimate.camera, frame.anchor_points)
            )
            if factor := by_ranges or ground_estimator.scale_by_floor():
                self._take(
                    math.log(factor),
                    "ranges" if by_ranges else "floor",
                    relative is not None,
                    now_s,
                )
        if self._source is None:
            if relative is not None:
                problem = (
                    "this backend gives relative depth, which needs an anchor: "
                    "give camera_height, or publish ranges on anchor/scan"
                )
                estimate = estimate.updated(
                    depth=np.full_like(relative, np.nan), problem=estimate.problem or problem
                )
            return estimate, Scale()
        factor, age_s = math.exp(self._log_factor), now_s - self._anchored_s
        estimate = estimate.updated(depth=depth * np.float32(factor))
        if relative is not None and estimate.sigma is None:
            estimate = estimate.updated(sigma=np.full_like(relative, UNCALIBRATED_SIGMA))
        return estimate, Scale(factor, self._source, age_s, age_s <= self._config.timeout)

    def _take(self, log_factor: float, source: str, is_relative: bool, now_s: float) -> None:
        elapsed, change = now_s - self._anchored_s, log_factor - self._log_factor
        if not is_relative:
            # A sudden or a huge correction is more likely a table than the floor.
            is_sudden = (
                source == "floor"
                and abs(change) > _LARGEST_JUMP
                and elapsed <= self._config.timeout
            )
            if is_sudden or abs(log_factor) > _LARGEST_CORRECTION:
                return
        # Relative depth has a new scale in every frame, so there is nothing to smooth.
        kept = (
            math.exp(-elapsed / self._config.smoothing)
            if self._config.smoothing and not is_relative
            else 0.0
        )
        self._log_factor, self._source, self._anchored_s = log_factor - kept * change, source, now_s


def scale_by_ranges(depth: Floats, camera: Camera, points: Floats) -> float | None:
    """The median ratio of Nx3 measured points' depth to the image's, if enough of them agree."""
    points = points[np.isfinite(points).all(axis=1) & (points[:, 2] > 0.05)]
    rows, columns, seen = camera.pixels_along(points[:, :2] / points[:, 2:])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(points[:, 2] / depth[rows, columns])[seen]
    ratios = ratios[np.isfinite(ratios)]
    if len(ratios) < _FEWEST_RANGES:
        return None
    middle = float(np.median(ratios))
    return math.exp(middle) if np.median(np.abs(ratios - middle)) < _WIDEST_DISAGREEMENT else None
