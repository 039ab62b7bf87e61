"""Points for Nav2's collision monitor, which wants four of them, between 5 and 50 cm up."""

import functools

import numpy as np

from depth_perception.geometry.poses import transform_points
from depth_perception.ground.pose import GroundPose
from depth_perception.utils.arrays import Floats

HEIGHTS = (0.1, 0.2, 0.3, 0.4)
_FENCE_DEPTH, _SPACING = 0.6, 0.1


def posts(places: Floats, ground: GroundPose, heights: tuple[float, ...] = HEIGHTS) -> Floats:
    """(N, 2) metres in the floor frame to (N * len(heights), 3) points over them, in the optical frame."""
    return transform_points(np.linalg.inv(ground.floor_from_optical), upright(places, heights))


def upright(places: Floats, heights: tuple[float, ...] = HEIGHTS) -> Floats:
    """(N, 2) positions to (N * len(heights), 3) points over them, in the same frame."""
    points = np.empty((len(places), len(heights), 3), np.float32)
    points[..., :2], points[..., 2] = places[:, None], heights
    return points.reshape(-1, 3)


def fence(width: float) -> Floats:
    """(N, 2) places that fill the corridor's first stretch, so that any stop polygon holds some."""
    ahead, aside = (
        np.arange(0, _FENCE_DEPTH + 0.01, _SPACING),
        np.linspace(-width / 2, width / 2, 5),
    )
    return np.stack(np.meshgrid(ahead, aside), axis=-1).reshape(-1, 2)


def around_base(width: float, base_height: float) -> Floats:
    """Points that stop the robot, in its base frame: the fence, out to where its front may be."""
    places = np.concatenate(
        [np.add(fence(width), (shift, 0)) for shift in (0, _FENCE_DEPTH + _SPACING)]
    )
    return upright(places, tuple(height - base_height for height in HEIGHTS))


def stop_points(ground: GroundPose | None, width: float) -> Floats:
    """(N, 3) metres in the optical frame that stop the robot, across a corridor `width` wide."""
    return _lattice() if ground is None else posts(fence(width), ground)


@functools.cache
def _lattice() -> Floats:
    """With the floor unknown: enough to reach it from 2 m up, however far the camera looks down."""
    axes = ([-0.1, 0, 0.1], np.arange(-0.5, 2.01, _SPACING), np.arange(0, 2.01, _SPACING))
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3).astype(np.float32)
