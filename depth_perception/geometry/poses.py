"""Rigid transforms as (4, 4) matrices. `a_from_b` takes points in frame b to frame a."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depth_perception.utils.arrays import Floats

TransformLookup = Callable[[str, str, int], Floats]
"""(target, source, stamp_ns) to the (4, 4) target_from_source. Raises TransformError."""

OPTICAL_FROM_BODY = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
"""REP 103: a body has x forward and z up; an optical frame has z forward and y down."""


def pose_matrix(values: Any) -> Floats:
    """(4, 4) from x, y, z in metres and qx, qy, qz, qw. Raises ValueError if that is no pose."""
    numbers = np.array(values, float)
    if numbers.shape != (7,) or not np.isfinite(numbers).all() or not numbers[3:].any():
        raise ValueError(f"expected x y z qx qy qz qw, not {values}")
    x, y, z, w = numbers[3:] / np.linalg.norm(numbers[3:])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * cross + 2 * cross @ cross
    pose[:3, 3] = numbers[:3]
    return pose


def matrix_to_quaternion(pose: Floats) -> Floats:
    """The rotation of a (4, 4) pose as a (4,) unit quaternion: x, y, z, w."""
    vector = cv2.Rodrigues(np.asarray(pose[:3, :3], float))[0].ravel()
    half_angle = np.linalg.norm(vector) / 2
    return np.append(vector / 2 * np.sinc(half_angle / np.pi), np.cos(half_angle))


def interpolate_poses(first: Floats, second: Floats, share: float) -> Floats:
    """The (4, 4) pose `share` of the way from `first` to `second`, along the shortest turn."""
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    pose = first + share * (second - first)
    pose[:3, :3] = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return pose


def transform_points(a_from_b: Floats, points: Floats) -> Floats:
    """(..., 3) points in frame b, in frame a; the dtype is kept."""
    pose = a_from_b.astype(points.dtype)
    return points @ pose[:3, :3].T + pose[:3, 3]


def mounted_pose(height: float, pitch_deg: float = 0.0, roll_deg: float = 0.0) -> Floats:
    """The pose of a camera over the origin that looks along x.

    Args:
        height: Metres over the floor.
        pitch_deg: Degrees below level.
        roll_deg: Degrees clockwise, as seen from behind.

    Returns:
        (4, 4) floor_from_optical. The floor frame has x forward, y left and z up.
    """
    pitch, roll = (
        cv2.Rodrigues(np.radians(turn))[0] for turn in ([0.0, pitch_deg, 0], [roll_deg, 0.0, 0])
    )
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = pitch @ roll @ OPTICAL_FROM_BODY[:3, :3].T, height
    return pose


def orbit_pose(
    azimuth_deg: float, elevation_deg: float, distance: float, roll_deg: float = 0.0
) -> Floats:
    """world_from_optical of a camera that looks at the origin: along x at azimuth 0, with z up."""
    pose = mounted_pose(0.0, elevation_deg, roll_deg)
    pose[:3, 3] = -distance * pose[:3, 2]
    return rotation_pose(np.radians([0, 0, azimuth_deg])) @ pose


def look_at_pose(position: ArrayLike, forward: Floats, up: ArrayLike) -> Floats:
    """(4, 4) world_from_optical of an upright camera, from three (3,) vectors in the world."""
    right, pose = np.cross(forward, np.asarray(up)), np.eye(4)
    axes = np.stack([right, np.cross(forward, right), forward], axis=1)
    pose[:3, :3], pose[:3, 3] = axes / np.linalg.norm(axes, axis=0), position
    return pose


def rotation_pose(vector: ArrayLike) -> Floats:
    """The (4, 4) rotation about a (3,) vector, by its length in radians."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.asarray(vector, float))[0]
    return pose


def is_rigid(pose: Floats) -> bool:
    """Whether a (4, 4) matrix is a rotation and a shift, to the precision of a text file."""
    turn = pose[:3, :3]
    return bool(
        np.isfinite(pose).all()
        and np.abs(pose[3] - [0, 0, 0, 1]).max() < 1e-3
        and np.abs(turn @ turn.T - np.eye(3)).max() < 0.02
        and np.linalg.det(turn) > 0
    )
