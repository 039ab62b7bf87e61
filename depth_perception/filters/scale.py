"""A monocular backend's scale, corrected by things that are known in metres."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.config import AnchorConfig
from depth_perception.filters.anchors import ScaleMeasurement, unscaled_depth
from depth_perception.filters.odometry.anchor import OdometryReading, ParallaxFit
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate, Lazy
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

# Two anchors contradict each other beyond this many of their deviations, and this ratio.
_CONTRADICTION_SIGMAS, _LEAST_CONTRADICTION = 3.0, math.log(1.4)
# From one frame to the next, a network's scale changes by less than this.
_LARGEST_JUMP = math.log(1.6)
# `anchor.smoothing` is the time constant for an anchor with this sigma. A surer one acts sooner.
_USUAL_SIGMA = 0.1
# Where corners tell how the network's scale has changed, this share of its wandering is left.
_UNTRACKED_SHARE = 0.4
# A new view takes the factor this share of the way to its usual value. That is a mean over at most
# so many anchors, in which the network's own scale counts for the first few.
_TOWARDS_USUAL, _MOST_AVERAGED, _NETWORK_COUNTS = 0.4, 300, 3
# The share of a network's sigma on plain surfaces that parallax can take away.
_CORRECTED_SHARE = 0.8

_NEEDS_AN_ANCHOR = Problem(
    Cause.NO_SCALE,
    "this backend gives relative depth, which needs an anchor: "
    "give camera_height or odometry, or publish ranges on anchor/scan",
)


@dataclass(frozen=True)
class Scale:
    """The correction of a frame's depth. The default is none, as for a sensor's depth.

    Attributes:
        factor: What the backend's depth was multiplied by.
        source: The last anchor, "floor", "ranges" or "odometry", or the surest of several; None
            before any.
        age_s: Seconds since that anchor. Once odometry has been one, the time in which the robot
            stands or turns on the spot does not count.
        is_recent: Whether that is within `anchor.timeout`, so that the depth may clear space.
        conflict: Why this frame's anchors contradict its depth or each other, or None.
        warning: Why the frames' poses cannot be used, or None.
    """

    factor: float = 1.0
    source: str | None = None
    age_s: float = math.inf
    is_recent: bool = False
    conflict: Problem | None = None
    warning: str | None = None


class ScaleFilter:
    """Weighs the anchors by their uncertainties, and smooths them. When they stop, the factor is held."""

    def __init__(self, config: AnchorConfig) -> None:
        self._config = config
        self._now_s = -math.inf
        self._forget()

    def update(
        self,
        evidence: Sequence[ScaleMeasurement | Problem],
        is_relative: bool,
        now_s: float,
        odometry: OdometryReading,
    ) -> Scale:
        """The scale at the frame's time.

        Args:
            evidence: From each anchor that has any, its measurement, or how it contradicts the depth.
            is_relative: Whether the depth has a new scale in every frame.
            now_s: The frame's time.
            odometry: What the frame's pose tells.
        """
        if odometry.is_faulty and self._source == "odometry":
            self._forget()
        if odometry.fit:
            evidence = [
                *evidence,
                ScaleMeasurement(odometry.fit.factor, odometry.fit.sigma, "odometry"),
            ]
        # A robot that was stopped for standing could never drive to get its parallax back.
        if not (odometry.is_standing and self._has_had_odometry):
            self._age_s += now_s - self._now_s
        self._now_s = now_s
        if is_followed := self._has_had_odometry and odometry.is_tracked:
            self._log_factor += odometry.drift
        if self._has_had_odometry and not is_relative:
            self._log_factor += _TOWARDS_USUAL * odometry.novelty * (self._usual - self._log_factor)
        conflict = next((each for each in evidence if isinstance(each, Problem)), None)
        usable = [each for each in evidence if isinstance(each, ScaleMeasurement)]
        usable.sort(key=lambda each: each.sigma)
        if contradiction := _contradiction(usable):
            conflict, usable = conflict or contradiction, usable[:1]
        elif not is_relative and (jump := self._jump(usable, now_s)):
            conflict, usable = conflict or jump, []
        if usable:
            self._take(usable, is_relative, now_s, is_followed)
        if self._source is None:
            return Scale(conflict=conflict, warning=odometry.warning)
        is_recent = self._age_s <= self._config.timeout
        factor = math.exp(self._log_factor)
        return Scale(factor, self._source, self._age_s, is_recent, conflict, odometry.warning)

    def _forget(self) -> None:
        self._log_factor, self._variance = 0.0, math.inf
        self._anchored_s, self._age_s, self._has_had_odometry = -math.inf, math.inf, False
        self._source: str | None = None
        self._usual, self._averaged = 0.0, _NETWORK_COUNTS

    def _take(
        self,
        surest_first: list[ScaleMeasurement],
        is_relative: bool,
        now_s: float,
        is_followed: bool,
    ) -> None:
        """A step of a Kalman filter, in which the network's scale wanders with time."""
        opinions = [(math.log(each.factor), each.sigma**-2) for each in surest_first]
        if self._config.smoothing and not is_relative:
            wander = _USUAL_SIGMA * (now_s - self._anchored_s) / self._config.smoothing
            wander *= _UNTRACKED_SHARE if is_followed else 1
            opinions.append((self._log_factor, 1 / (self._variance + wander**2)))
        logs, weights = np.transpose(opinions)
        self._log_factor, self._variance = logs @ weights / weights.sum(), 1 / weights.sum()
        self._source, self._anchored_s, self._age_s = surest_first[0].source, now_s, 0.0
        self._averaged = min(self._averaged + 1, _MOST_AVERAGED)
        self._usual += (self._log_factor - self._usual) / self._averaged
        self._has_had_odometry |= any(each.source == "odometry" for each in surest_first)

    def _jump(self, usable: list[ScaleMeasurement], now_s: float) -> Problem | None:
        """A floor that is suddenly elsewhere, with no other anchor to confirm it."""
        is_recent = now_s - self._anchored_s <= self._config.timeout
        if not is_recent or [each.source for each in usable] != ["floor"]:
            return None
        jump = self._log_factor - math.log(usable[0].factor)
        if abs(jump) <= _LARGEST_JUMP:
            return None
        return Problem(
            Cause.SOURCES_DISAGREE,
            f"the floor in view is {math.exp(jump):.1f} times as far below the camera as it was, "
            "so it may be a table or a lower floor",
        )


def correct_shape(estimate: Estimate, odometry: OdometryReading) -> Estimate:
    """The estimate with parallax's smooth correction, which leaves its scale as it is."""
    if odometry.fit is None:
        return estimate
    name = "depth" if estimate.relative is None else "relative"
    return estimate.updated(**{name: odometry.fit.correction.apply(unscaled_depth(estimate))})


def apply_scale(estimate: Estimate, scale: Scale, odometry: OdometryReading) -> Estimate:
    """The estimate in corrected metres. Relative depth stays unknown until it has an anchor."""
    relative = estimate.relative
    if scale.source is None:
        if relative is None:
            return estimate
        unknown = np.full_like(relative, np.nan)
        problem = estimate.problem or scale.conflict or _NEEDS_AN_ANCHOR
        return estimate.updated(depth=unknown, problem=problem)
    scaled = estimate.updated(depth=unscaled_depth(estimate) * np.float32(scale.factor))
    if relative is not None and estimate.sigma is None:
        return scaled.updated(sigma=np.full_like(relative, UNCALIBRATED_SIGMA))
    if (fit := odometry.fit) and not scale.conflict:
        return scaled.updated(sigma=Lazy(lambda: _tightened(estimate.sigma, fit)))
    return scaled


def _tightened(sigma: Floats | None, fit: ParallaxFit) -> Floats | None:
    """Near corners, the error that the whole image shares is gone. That of outlines stays."""
    if sigma is None:
        return None
    shared = _CORRECTED_SHARE * np.nanquantile(sigma[::16, ::16], 0.25)
    gone = (shared * np.sqrt(fit.correction.support)).astype(np.float32)
    left = sigma - cv2.resize(gone, sigma.shape[::-1])
    np.maximum(left, np.float32(1 - _CORRECTED_SHARE) * sigma, out=left)
    return np.minimum(sigma, np.sqrt(left * left + np.float32(fit.sigma**2)))


def _contradiction(measurements: list[ScaleMeasurement]) -> Problem | None:
    for a, b in itertools.combinations(measurements, 2):
        allowed = max(_CONTRADICTION_SIGMAS * math.hypot(a.sigma, b.sigma), _LEAST_CONTRADICTION)
        if abs(math.log(a.factor / b.factor)) > allowed:
            return Problem(
                Cause.SOURCES_DISAGREE,
                f"the scale is {a.factor:.2f} by the {a.source} and {b.factor:.2f} by the "
                f"{b.source}: the view may be of a picture or a mirror, "
                "or the mount or the odometry may be wrong",
            )
    return None
