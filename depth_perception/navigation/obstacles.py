"""One frame's depth, sorted into floor, obstacles, drops and free space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception import classes
from depth_perception.config import ObstacleConfig
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate
from depth_perception.geometry.cloud import flying_pixel_step
from depth_perception.ground.pose import GroundPose
from depth_perception.navigation.level_rays import level_rays, sample_stride
from depth_perception.navigation.ray_classification import (
    DepthEvidence,
    RayClassification,
    classify_rays,
)
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.navigation.scan import drop_ranges, mark_ranges
from depth_perception.utils.arrays import Floats, Mask


@dataclass(frozen=True)
class Obstacles:
    """The classified rays, and what they show from above, for each of the scan's B beams."""

    classification: RayClassification

    @cached_property
    def drop_ranges(self) -> Floats:
        """(B,) metres at which the floor ends; +inf where it does not."""
        return drop_ranges(self.classification)

    @cached_property
    def ranges(self) -> Floats:
        """(B,) metres to the nearest obstacle or drop; +inf for none, -inf for too close."""
        return mark_ranges(self.classification, self.drop_ranges)

    @cached_property
    def positions(self) -> Floats:
        """(N, 2) metres in the floor frame: where the finite `ranges` end."""
        return self._positions(self.ranges)

    @property
    def drop_positions(self) -> Floats:
        """The same, of the drops alone."""
        return self._positions(self.drop_ranges)

    def _positions(self, ranges: Floats) -> Floats:
        rays, beams = self.classification.rays, np.flatnonzero(np.isfinite(ranges))
        angles = rays.first_angle + rays.beam_angle * beams
        return ranges[beams, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def detect_obstacles(
    estimate: Estimate,
    ground: GroundPose,
    robot: Mask,
    body: RobotBody,
    config: ObstacleConfig,
    *,
    is_monocular: bool,
    is_anchored: bool,
) -> Obstacles:
    """Classify a grid of the camera's rays.

    Args:
        estimate: Depth in metres, with its uncertainty and labels where it has them.
        ground: The camera's pose over the floor.
        robot: (H, W) bool, true where the camera sees the robot itself.
        body: The robot's boxes, which are left out too.
        config: The heights and ranges that count.
        is_monocular: Whether no pixel is measured, so that a coarser grid will do.
        is_anchored: Whether the scale has a recent anchor. Only then may unmeasured depth clear.
    """
    stride = sample_stride(estimate.camera, is_monocular)
    rays = level_rays(estimate.camera, stride, ground.floor_from_optical, config.beam_deg)
    grid = np.s_[::stride, ::stride]
    is_robot = robot[grid] | body.in_boxes(
        estimate.depth[grid], rays.x, rays.y, ground.base_from_optical
    )
    sigma, labels = estimate.sigma, estimate.labels
    evidence = DepthEvidence(
        measured=np.ascontiguousarray(estimate.measured[grid]),
        sigma=np.full_like(rays.up, UNCALIBRATED_SIGMA)
        if sigma is None
        else np.ascontiguousarray(sigma[grid]),
        looks_like_floor=np.zeros_like(is_robot)
        if labels is None
        else classes.FLOORS.take(labels[grid]),
        is_robot=is_robot,
        guesses_may_clear=is_anchored,
    )
    step = flying_pixel_step(estimate.camera)
    return Obstacles(classify_rays(estimate.depth, rays, ground.height, evidence, config, step))
