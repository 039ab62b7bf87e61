"""A monocular backend's scale, corrected by things that are known in metres."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depth_perception.config import AnchorConfig
from depth_perception.filters.anchors import ScaleMeasurement, unscaled_depth
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate
from depth_perception.problems import Cause, Problem

# Two anchors contradict each other beyond this many of their deviations, and this ratio.
_CONTRADICTION_SIGMAS, _LEAST_CONTRADICTION = 3.0, math.log(1.4)
# From one frame to the next, a network's scale changes by less than this.
_LARGEST_JUMP = math.log(1.6)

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
        source: The last anchor, "floor" or "ranges", or the surest of several; None before any.
        age_s: Seconds since that anchor.
        is_recent: Whether that is within `anchor.timeout`, so that the depth may clear space.
        conflict: Why this frame's anchors contradict its depth or each other, or None.
    """

    factor: float = 1.0
    source: str | None = None
    age_s: float = math.inf
    is_recent: bool = False
    conflict: Problem | None = None


class ScaleFilter:
    """Weighs the anchors by their uncertainties, and smooths them. When they stop, the factor is held."""

    def __init__(self, config: AnchorConfig) -> None:
        self._config = config
        self._log_factor, self._anchored_s = 0.0, -math.inf
        self._source: str | None = None

    def update(
        self, evidence: Sequence[ScaleMeasurement | Problem], is_relative: bool, now_s: float
    ) -> Scale:
        """The scale at the frame's time.

        Args:
            evidence: From each anchor that has any, its measurement, or how it contradicts the depth.
            is_relative: Whether the depth has a new scale in every frame.
            now_s: The frame's time.
        """
        conflict = next((each for each in evidence if isinstance(each, Problem)), None)
        usable = [each for each in evidence if isinstance(each, ScaleMeasurement)]
        usable.sort(key=lambda each: each.sigma)
        if contradiction := _contradiction(usable):
            conflict, usable = conflict or contradiction, usable[:1]
        elif not is_relative and (jump := self._jump(usable, now_s)):
            conflict, usable = conflict or jump, []
        if usable:
            self._take(usable, is_relative, now_s)
        if self._source is None:
            return Scale(conflict=conflict)
        age_s = now_s - self._anchored_s
        is_recent = age_s <= self._config.timeout
        return Scale(math.exp(self._log_factor), self._source, age_s, is_recent, conflict)

    def _take(self, surest_first: list[ScaleMeasurement], is_relative: bool, now_s: float) -> None:
        logs, weights = np.array([(math.log(m.factor), m.sigma**-2) for m in surest_first]).T
        measured, kept = float(logs @ weights / weights.sum()), 0.0
        if self._config.smoothing and not is_relative:
            kept = math.exp(-(now_s - self._anchored_s) / self._config.smoothing)
        self._log_factor = measured - kept * (measured - self._log_factor)
        self._source, self._anchored_s = surest_first[0].source, now_s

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


def apply_scale(estimate: Estimate, scale: Scale) -> Estimate:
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
    return scaled


def _contradiction(measurements: list[ScaleMeasurement]) -> Problem | None:
    for a, b in itertools.combinations(measurements, 2):
        allowed = max(_CONTRADICTION_SIGMAS * math.hypot(a.sigma, b.sigma), _LEAST_CONTRADICTION)
        if abs(math.log(a.factor / b.factor)) > allowed:
            return Problem(
                Cause.SOURCES_DISAGREE,
                f"the scale is {a.factor:.2f} by the {a.source} and {b.factor:.2f} by the "
                f"{b.source}: the view may be of a picture or a mirror, or the mount may be wrong",
            )
    return None
