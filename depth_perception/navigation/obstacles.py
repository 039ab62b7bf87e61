"""One frame's rays, sorted into floor, obstacles, drops and free space, and seen from above."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception.navigation.rays.ray_classification import RayClassification
from depth_perception.navigation.scan import drop_ranges, mark_ranges
from depth_perception.problems import Problem
from depth_perception.utils.arrays import Floats


@dataclass(frozen=True)
class Obstacles:
    """The classified rays, and what they show for each of their B beams.

    Attributes:
        ranged: (N, 2) metres in the floor frame, of the obstacles that another sensor measures.
        problem: Why the rays only mark, and prove no space free; or None.
    """

    classification: RayClassification
    ranged: Floats
    problem: Problem | None

    @cached_property
    def drop_ranges(self) -> Floats:
        """(B,) metres at which the floor ends; +inf where it does not."""
        return drop_ranges(self.classification)

    @cached_property
    def barrier_ranges(self) -> Floats:
        """(B,) metres to a drop or to what another sensor measures. No ray clears beyond these."""
        rays, ranges = self.classification.rays, self.drop_ranges.copy()
        ahead, aside = self.ranged.T
        beams = np.rint((np.arctan2(aside, ahead) - rays.first_angle) / rays.beam_angle).astype(int)
        inside = (beams >= 0) & (beams < rays.beams)
        np.minimum.at(ranges, beams[inside], np.hypot(ahead, aside)[inside])
        return ranges

    @cached_property
    def ranges(self) -> Floats:
        """(B,) metres to the nearest obstacle or drop; +inf for none, -inf for too close."""
        return mark_ranges(self.classification, self.barrier_ranges)

    @cached_property
    def positions(self) -> Floats:
        """(N, 2) metres in the floor frame: where the finite `ranges` end, and `ranged`."""
        return np.concatenate([self._positions(self.ranges), self.ranged])

    @property
    def drop_positions(self) -> Floats:
        """(N, 2), likewise, of the drops alone."""
        return self._positions(self.drop_ranges)

    def _positions(self, ranges: Floats) -> Floats:
        rays, beams = self.classification.rays, np.flatnonzero(np.isfinite(ranges))
        angles = rays.first_angle + rays.beam_angle * beams
        return ranges[beams, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
