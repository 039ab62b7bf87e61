"""A stereo pair's calibration files, as the two CameraInfos that ROS would give for them."""

from dataclasses import replace

import numpy as np

from depth_perception.camera.calibration import Calibration, RawIntrinsics, Region
from depth_perception.camera.intrinsics import Camera
from depth_perception.camera.rectification import rectifier
from depth_perception.utils.arrays import Floats

RawPair = tuple[RawIntrinsics, RawIntrinsics]
_KALIBR_POSE = "T_cn_cnm1"


def read_pair(left: Calibration, right: Calibration | None, frame: str = "") -> RawPair:
    """Without `right`, the one file is a Kalibr camchain, or has `baseline_m` and maybe `right_cx`."""
    is_chain = right is None and "cam1" in left.document
    names = ("cam0", "cam1") if is_chain else (frame, frame)
    with left.naming_the_file():
        ours = left.intrinsics(names[0])
    with (other := right or left).naming_the_file():
        theirs, fields = other.intrinsics(names[1]), other.entry(names[1])
        if _KALIBR_POSE in fields:
            return _from_pose(ours, theirs, np.array(fields[_KALIBR_POSE], float).reshape(4, 4))
        if right is not None:
            return ours, theirs
        matrix = list(ours.matrix)
        matrix[2] = float(fields.get("right_cx", matrix[2]))
        projection = _projection(np.reshape(matrix, (3, 3)), float(fields.get("baseline_m") or 0))
        return (
            ours._replace(projection=_projection(np.reshape(ours.matrix, (3, 3)), 0)),
            ours._replace(matrix=matrix, projection=projection),
        )


def pinhole_intrinsics(camera: Camera) -> RawIntrinsics:
    return RawIntrinsics(
        camera.width, camera.height, camera.matrix.ravel().tolist(), "", [], [], [], Region()
    )


def _from_pose(left: RawIntrinsics, right: RawIntrinsics, right_from_left: Floats) -> RawPair:
    """Both cameras are turned until their x axes lie along the baseline (Fusiello et al., 2000)."""
    rotation = right_from_left[:3, :3]
    lens = -rotation.T @ right_from_left[:3, 3]
    baseline_m = float(np.copysign(np.linalg.norm(lens), lens[0]))
    if abs(lens[1]) >= abs(lens[0]):
        # No baseline, or an upright one: the rig says which.
        return left, right._replace(projection=[1, 0, 0, -lens[0], 0, 1, 0, -lens[1], 0, 0, 1, 0])
    across = lens / baseline_m
    down = np.cross([0, 0, 1], across) / np.hypot(*across[:2])
    turn = np.array([across, down, np.cross(across, down)])
    view = rectifier(Camera.from_raw(left, False, None)).camera
    matrix = replace(view, fy=view.fx).matrix
    return (
        left._replace(rotation=list(turn.flat), projection=_projection(matrix, 0)),
        right._replace(
            rotation=list((turn @ rotation.T).flat), projection=_projection(matrix, baseline_m)
        ),
    )


def _projection(matrix: Floats, baseline_m: float) -> list[float]:
    return list(np.c_[matrix, [-matrix[0, 0] * baseline_m, 0, 0]].flat)
