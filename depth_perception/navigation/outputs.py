"""One frame's outputs for navigation. Each is computed when first read."""

import math
from functools import cached_property

import numpy as np

from depth_perception import classes
from depth_perception.config import PipelineConfig
from depth_perception.filters.scale import Scale
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate
from depth_perception.geometry.cloud import flying_pixel_step
from depth_perception.ground.estimator import GroundPose
from depth_perception.navigation import guard
from depth_perception.navigation.costmap_points import clearing_points, obstacle_points
from depth_perception.navigation.level_rays import level_rays, sample_stride
from depth_perception.navigation.ray_classification import (
    DepthEvidence,
    RayClassification,
    classify_rays,
)
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.navigation.scan import (
    Scan,
    drop_ranges,
    mark_ranges,
    rays_to_scan,
    unknown_share,
)
from depth_perception.utils.arrays import Floats, Mask

_NO_POINTS = np.empty((0, 3), np.float32)


class NavigationOutputs:
    """Clouds are Nx3 in the optical frame; `scan` and `nearest` are in the level frame at the camera."""

    def __init__(
        self,
        estimate: Estimate,
        ground: GroundPose,
        scale: Scale | None,
        robot: Mask,
        body: RobotBody,
        config: PipelineConfig,
    ) -> None:
        """`scale` is None where depth comes from a sensor, whose filled holes never clear."""
        self._estimate, self._scale, self._robot, self._body, self._config = (
            estimate,
            scale,
            robot,
            body,
            config,
        )
        self.ground: GroundPose | None = ground
        self._ground = ground

    @cached_property
    def survey(self) -> RayClassification:
        estimate, ground = self._estimate, self._ground
        stride = sample_stride(estimate.camera, is_monocular=self._scale is not None)
        rays = level_rays(
            estimate.camera, stride, ground.floor_from_optical, self._config.obstacles.beam_deg
        )
        grid = np.s_[:: rays.stride, :: rays.stride]
        is_robot = self._robot[grid] | self._body.in_boxes(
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
            guesses_may_clear=self._scale is not None and self._scale.is_recent,
        )
        return classify_rays(
            estimate.depth,
            rays,
            ground.height,
            evidence,
            self._config.obstacles,
            flying_pixel_step(estimate.camera),
        )

    @cached_property
    def obstacles(self) -> Floats:
        points, edges = (
            obstacle_points(self.survey, self._config.obstacles.voxel_size),
            self._places(self._drops),
        )
        if not len(edges):
            return points
        return np.concatenate([points, guard.posts(edges, self._ground, guard.HEIGHTS[:1])])

    @cached_property
    def clearing(self) -> Floats:
        return clearing_points(self.survey, self._drops)

    @cached_property
    def scan(self) -> Scan:
        return rays_to_scan(self.survey, self._marks, self._config.obstacles)

    @cached_property
    def guard(self) -> Floats:
        marks = guard.posts(self._places(self._marks), self._ground)
        if self.stop_reason is None:
            return marks
        return np.concatenate([marks, guard.stop_points(self._ground, self._config.corridor.width)])

    @cached_property
    def nearest(self) -> float:
        """Metres ahead to the first mark in the corridor; the limits stand for clear and for unknown."""
        limits = self._config.obstacles
        if self.stop_reason:
            return limits.min_range
        ahead, aside = self._places(self._marks).T
        inside = ahead[(np.abs(aside) <= self._config.corridor.width / 2) & (ahead >= 0)]
        return max(float(inside.min(initial=limits.max_range)), limits.min_range)

    @cached_property
    def stop_reason(self) -> str | None:
        """Why the corridor cannot be vouched for, or None."""
        if self._scale is not None and not self._scale.is_recent:
            if self._scale.source is None:
                return (
                    "monocular depth has no scale anchor: "
                    "give camera_height or base_frame with floor in view, or ranges on anchor/scan"
                )
            return f"the scale anchor was lost {self._scale.age_s:.0f} s ago"
        if np.isneginf(self._marks).any():
            return "something is too close to measure"
        share = unknown_share(self.survey, self._config.corridor, self._config.obstacles)
        return (
            f"{share:.0%} of the corridor ahead is unknown"
            if share > self._config.corridor.max_unknown
            else None
        )

    @cached_property
    def _drops(self) -> Floats:
        return drop_ranges(self.survey)

    @cached_property
    def _marks(self) -> Floats:
        return mark_ranges(self.survey, self._drops)

    def _places(self, ranges: Floats) -> Floats:
        """Nx2 on the floor, of the beams that have a range."""
        rays, beams = self.survey.rays, np.flatnonzero(np.isfinite(ranges))
        angles = rays.first_angle + rays.beam_angle * beams
        return ranges[beams, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


class UnknownNavigationOutputs:
    """The same outputs for a frame that cannot be judged: nothing marks, nothing clears, all stops."""

    survey = None
    obstacles = clearing = _NO_POINTS

    def __init__(
        self, reason: str, ground: GroundPose | None, hfov_deg: float, config: PipelineConfig
    ) -> None:
        self.stop_reason, self.ground = reason, ground
        limits = config.obstacles
        step, beams = math.radians(limits.beam_deg), round(hfov_deg / limits.beam_deg) + 1
        self.scan = Scan(
            np.full(beams, np.nan, np.float32),
            -step * (beams - 1) / 2,
            step,
            limits.min_range,
            limits.max_range,
        )
        self.nearest = limits.min_range
        self.guard = guard.stop_points(ground, config.corridor.width)
