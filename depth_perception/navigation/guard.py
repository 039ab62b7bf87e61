"""Points for Nav2's collision monitor, which wants four of them, between 5 and 50 cm up."""

import functools

import numpy as np

from depth_perception.config import PipelineConfig
from depth_perception.geometry.poses import OPTICAL_FROM_BODY, transform_points
from depth_perception.ground.frame_check import USUAL_BASE_FRAME
from depth_perception.ground.pose import GroundPose
from depth_perception.ground.tracker import GroundState
from depth_perception.problems import Cause
from depth_perception.utils.arrays import Floats

HEIGHTS = (0.1, 0.2, 0.3, 0.4)
_FENCE_DEPTH, _SPACING = 0.6, 0.1


def posts(places: Floats, ground: GroundPose, heights: tuple[float, ...] = HEIGHTS) -> Floats:
    """(N, 2) metres in the floor frame to (N * len(heights), 3) points over them, in the optical frame."""
    return transform_points(np.linalg.inv(ground.floor_from_optical), _upright(places, heights))


def stop_points(ground: GroundState, width: float) -> Floats:
    """(N, 3) metres in the images' frame that stop the robot, across a corridor `width` wide."""
    pose = _believed_pose(ground)
    points = _lattice() if pose is None else posts(_fence(width), pose)
    if ground.is_optical:
        return points
    return np.concatenate([points, transform_points(OPTICAL_FROM_BODY.T, points)])


def base_stop_frame(ground: GroundState, config: PipelineConfig) -> str | None:
    """The robot's own frame, if stop points must go there because the camera's cannot be believed."""
    if ground.problem and ground.problem.cause is Cause.WRONG_FRAME:
        return config.base_frame or USUAL_BASE_FRAME
    return config.base_frame if config.base_frame and _believed_pose(ground) is None else None


def base_stop_points(config: PipelineConfig) -> Floats:
    """(N, 3) metres in the robot's base frame: the fence, out to where its front may be."""
    fence, shifts = _fence(config.corridor.width), (0, _FENCE_DEPTH + _SPACING)
    places = np.concatenate([np.add(fence, (shift, 0)) for shift in shifts])
    return _upright(places, tuple(height - config.base_height for height in HEIGHTS))


def _believed_pose(ground: GroundState) -> GroundPose | None:
    """A pose that the floor contradicts, or one fitted to what may be a ceiling, would misplace points."""
    if ground.pose is not None:
        return None if ground.problem else ground.pose
    return ground.last_pose


def _upright(places: Floats, heights: tuple[float, ...]) -> Floats:
    """(N, 2) positions to (N * len(heights), 3) points over them, in the same frame."""
    points = np.empty((len(places), len(heights), 3), np.float32)
    points[..., :2], points[..., 2] = places[:, None], heights
    return points.reshape(-1, 3)


def _fence(width: float) -> Floats:
    """(N, 2) places that fill the corridor's first stretch, so that any stop polygon holds some."""
    ahead = np.arange(0, _FENCE_DEPTH + 0.01, _SPACING)
    aside = np.linspace(-width / 2, width / 2, 5)
    return np.stack(np.meshgrid(ahead, aside), axis=-1).reshape(-1, 2)


@functools.cache
def _lattice() -> Floats:
    """Planes through the optical axis: enough to reach the floor from 2 m up, at any pitch and roll."""
    steps = np.arange(-2, 2.01, _SPACING)
    out, along, roll = np.meshgrid(steps, steps[steps >= -0.01], np.radians([0, 45, 90, 135]))
    points = np.stack([out * np.cos(roll), out * np.sin(roll), along], axis=-1)
    return points.reshape(-1, 3).astype(np.float32)
