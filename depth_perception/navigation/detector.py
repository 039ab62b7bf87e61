"""From a frame's depth to its obstacles, and to the verdict on whether its rays may prove space free."""

from dataclasses import replace

import numpy as np

from depth_perception import classes
from depth_perception.config import ObstacleConfig
from depth_perception.filters.scale import Scale
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate
from depth_perception.geometry.cloud import flying_pixel_step
from depth_perception.geometry.poses import mounted_pose, transform_points
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.ground.pose import GroundPose
from depth_perception.ground.tracker import GroundState
from depth_perception.navigation.obstacles import Obstacles
from depth_perception.navigation.rays.dead_margins import DeadMargins
from depth_perception.navigation.rays.floor_following import follow_floor
from depth_perception.navigation.rays.floor_witness import FloorWitness
from depth_perception.navigation.rays.level_rays import level_rays, sample_stride
from depth_perception.navigation.rays.ray_classification import DepthEvidence, classify_rays
from depth_perception.navigation.rays.stereo_clearance import with_stereo_clearance
from depth_perception.navigation.rays.stereo_shadows import stereo_shadows
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

# With no labels, floor is what lies within this share of the camera's height from the plane.
_FLOOR_BAND_SHARE = 0.15
# With the floor out of view, an error in the assumed pose makes phantoms of far things.
_ASSUMED_RANGE_M = 2.0
# Nearer than this, a scanner sees the robot that it stands on.
_NEAREST_RANGE_M = 0.05


class ObstacleDetector:
    def __init__(self, config: ObstacleConfig, body: RobotBody) -> None:
        self._config, self._body = config, body
        self._margins, self._witness = DeadMargins(), FloorWitness()

    def __call__(
        self, floor: GroundPlaneEstimator, estimate: Estimate, ground: GroundState, scale: Scale
    ) -> Obstacles | Problem:
        """Classify a grid of the camera's rays; or say why they show nothing.

        Args:
            floor: The frame's evidence.
            estimate: Its depth in metres, at the corrected scale.
            ground: The camera's pose over the floor.
            scale: That correction.
        """
        if estimate.problem is not None:
            return estimate.problem
        pose, config = ground.pose, self._config
        if pose is None:
            assert ground.problem is not None
            is_hidden = floor.stated is None and ground.problem.cause is Cause.NO_GROUND
            if not (is_hidden or ground.last_pose):
                return ground.problem
            # What hides the floor is still an obstacle.
            up, height = mounted_pose(0)[2, :3], floor.stated_height or config.max_height / 2
            pose = ground.last_pose or GroundPose.from_plane(up, height, "assumed")
            furthest = max(min(config.max_range, _ASSUMED_RANGE_M), 2 * config.min_range)
            config = replace(config, max_range=furthest, drop_depth=100.0)

        stride = sample_stride(estimate.camera, floor.is_monocular)
        rays = level_rays(estimate.camera, stride, pose.floor_from_optical, config.beam_deg)
        grid = np.s_[::stride, ::stride]
        depth = np.ascontiguousarray(estimate.depth[grid])
        sigma = np.full_like(depth, UNCALIBRATED_SIGMA)
        if estimate.sigma is not None:
            sigma = np.ascontiguousarray(estimate.sigma[grid])
        is_robot = floor.robot[grid] | self._body.in_boxes(
            depth, rays.x, rays.y, pose.base_from_optical
        )
        problem = ground.problem

        if floor.is_monocular:
            problem = scale.conflict or _unanchored(scale) or problem
            chance = self._witness.floor_chance(estimate, stride)
            if isinstance(chance, Problem):
                # Ranges that agree with the depth in this frame are a check as well.
                is_confirmed = scale.source == "ranges" and scale.age_s == 0
                problem = problem or (None if is_confirmed else chance)
                is_level = np.abs(1 + depth * rays.up / pose.height) < _FLOOR_BAND_SHARE
                chance = is_level.astype(np.float32)
            found = follow_floor(depth, sigma, chance, is_robot, rays, pose.height, config)
        else:
            self._margins.update(estimate.measured)
            measured, labels = np.ascontiguousarray(estimate.measured[grid]), estimate.labels
            out_of_view = self._margins.mask(depth.shape)
            is_stereo = floor.frame.right is not None and floor.frame.depth is None
            if is_stereo:
                out_of_view |= stereo_shadows(floor.frame, depth, measured, rays, pose.height)
            evidence = DepthEvidence(
                measured,
                sigma,
                np.zeros_like(measured) if labels is None else classes.FLOORS.take(labels[grid]),
                is_robot | (out_of_view & ~measured),
            )
            step = flying_pixel_step(estimate.camera)
            found = classify_rays(estimate.depth, rays, pose.height, evidence, config, step)
            if is_stereo:
                found = with_stereo_clearance(found, floor.frame, config.min_height)

        if problem is not None:
            found = replace(found, free=np.full_like(depth, np.nan))
        return Obstacles(found, self._ranged(floor.frame.anchor_points, pose), problem)

    def _ranged(self, points: Floats | None, pose: GroundPose) -> Floats:
        """(N, 2) places on the floor under those of the (N, 3) optical points that are in the way."""
        if points is None:
            return np.empty((0, 2), np.float32)
        points = points[np.isfinite(points).all(axis=1)]
        points = points[~self._body.contains(transform_points(pose.base_from_optical, points).T)]
        ahead, aside, height = transform_points(pose.floor_from_optical, points).T
        config, distance = self._config, np.hypot(ahead, aside)
        # A sensor that is tilted by a degree or two sees the floor rise.
        is_raised = (height > config.min_height + 0.03 * distance) & (height < config.max_height)
        in_range = (ahead > _NEAREST_RANGE_M) & (distance < config.max_range)
        return np.stack([ahead, aside], axis=1)[is_raised & in_range]


def _unanchored(scale: Scale) -> Problem | None:
    if scale.is_recent:
        return None
    if scale.source is not None:
        return Problem(Cause.NO_SCALE, f"the scale anchor was lost {scale.age_s:.0f} s ago")
    return Problem(
        Cause.NO_SCALE,
        "monocular depth has no scale anchor: "
        "give camera_height or base_frame with floor in view, or ranges on anchor/scan; "
        "odometry is one only once the robot has moved",
    )
