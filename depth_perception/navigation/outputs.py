"""What a navigation stack gets from one frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception.config import PipelineConfig
from depth_perception.ground.pose import GroundPose
from depth_perception.ground.tracker import GroundState
from depth_perception.navigation import guard
from depth_perception.navigation.costmap_points import clearing_points, obstacle_points
from depth_perception.navigation.obstacles import Obstacles
from depth_perception.navigation.safety import SafetyState
from depth_perception.navigation.scan import Scan, rays_to_scan, unknown_scan
from depth_perception.problems import Problem
from depth_perception.utils.arrays import Floats


@dataclass(frozen=True)
class NavigationOutputs:
    """`Result.surroundings`: what a navigation stack needs. Each output is computed when first read.

    The clouds are (N, 3) float32 metres in the camera's optical frame: x right, y down, z forward.
    To get x forward, y left and z up from the floor, transform them by `ground.floor_from_optical`.

    Attributes:
        safety: The decision that `guard` and `nearest` pass on.
        ground_state: What is known of the floor.
        detected: The classified rays behind the outputs. It is None for a frame that cannot be used,
            such as a dark or a late one, which then neither marks nor clears.
    """

    safety: SafetyState
    ground_state: GroundState
    detected: Obstacles | None
    config: PipelineConfig

    @property
    def ground(self) -> GroundPose | None:
        """The camera's pose over the floor, or None where that is unknown."""
        return self.ground_state.pose

    @cached_property
    def obstacles(self) -> Floats:
        """(N, 3) points in the optical frame that mark a costmap: occupied voxels, and edges of drops."""
        if self.detected is None:
            return _no_points()
        points = obstacle_points(self.detected.classification, self.config.obstacles)
        if self.ground is None or not len(edges := self.detected.drop_positions):
            return points
        return np.concatenate([points, guard.posts(edges, self.ground, guard.HEIGHTS[:1])])

    @cached_property
    def clearing(self) -> Floats:
        """(N, 3) points in the optical frame that clear a costmap: the far ends of free rays."""
        if self.detected is None:
            return _no_points()
        return clearing_points(self.detected.classification, self.detected.barrier_ranges)

    @cached_property
    def scan(self) -> Scan:
        """The nearest obstacle or drop by bearing, in the level frame at the camera."""
        limits = self.config.obstacles
        if self.detected is None:
            return unknown_scan(limits)
        return rays_to_scan(self.detected.classification, self.detected.ranges, limits)

    @cached_property
    def guard(self) -> Floats:
        """(N, 3) points in the optical frame for the collision monitor.

        They stand on each obstacle, and across the corridor too if `safety.is_blind`.
        """
        marks = _no_points()
        if self.detected is not None and self.ground is not None:
            marks = guard.posts(self.detected.positions, self.ground)
        # In a frame that may not be optical, the marks of an obstacle may miss the polygon.
        if self.safety.go or (self.ground_state.is_optical and not self.safety.is_blind):
            return marks
        stop = guard.stop_points(self.ground_state, self.config.corridor.width)
        return np.concatenate([marks, stop])

    @property
    def nearest(self) -> float:
        """Metres ahead to the first obstacle: `max_range` if clear, `min_range` if blind."""
        return self.safety.clear_distance_m

    @property
    def stop_reason(self) -> Problem | None:
        """Why `guard` holds stop points, or None."""
        return self.safety.problem if self.safety.is_blind else None


def _no_points() -> Floats:
    return np.empty((0, 3), np.float32)
