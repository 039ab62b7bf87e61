"""Messages for a navigation stack, and the ranges that come from one."""

import math
from typing import Any

import numpy as np

from depth_perception.config import PipelineConfig
from depth_perception.errors import InputError
from depth_perception.geometry.poses import OPTICAL_FROM_BODY
from depth_perception.ground.pose import GroundPose
from depth_perception.io.messages.standard import (
    Message,
    cloud_message,
    header_message,
    transform_message,
)
from depth_perception.navigation.scan import Scan
from depth_perception.utils.arrays import Floats

LASER_SCAN = "sensor_msgs/msg/LaserScan"
RANGE = "sensor_msgs/msg/Range"

_XYZ = np.dtype([(axis, "<f4") for axis in "xyz"])
_INFRARED = 1
_FIELD_TYPES = {7: "f4", 8: "f8"}


def level_frame(optical_frame: str) -> str:
    return f"{optical_frame}_level"


def level_transform(stamp_ns: int | None, optical_frame: str, ground: GroundPose | None) -> Message:
    """The scan's frame under the optical one. With the floor unknown, the camera is taken as level."""
    pose = OPTICAL_FROM_BODY.copy()
    if ground is not None:
        pose[:3, :3] = ground.floor_from_optical[:3, :3].T
    return transform_message(
        header_message(stamp_ns, optical_frame), level_frame(optical_frame), pose
    )


def xyz_message(header: Message, points: Floats) -> Message:
    return cloud_message(header, np.ascontiguousarray(points, np.float32).view(_XYZ)[:, 0])


def scan_message(header: Message, scan: Scan) -> Message:
    limits = {
        name: float(getattr(scan, name))
        for name in ("angle_min", "angle_increment", "range_min", "range_max")
    }
    return Message(
        LASER_SCAN, header=header, angle_max=float(scan.angles[-1]), ranges=scan.ranges, **limits
    )


def range_message(header: Message, nearest: float, config: PipelineConfig) -> Message:
    return Message(
        RANGE,
        header=header,
        radiation_type=_INFRARED,
        field_of_view=2 * math.atan2(config.corridor.width / 2, config.corridor.length),
        min_range=config.obstacles.min_range,
        max_range=config.obstacles.max_range,
        range=nearest,
    )


def message_to_points(message: Any, topic: str) -> Floats:
    """(N, 3) from a LaserScan or a PointCloud2, in the message's own frame."""
    if hasattr(message, "ranges"):
        ranges = np.asarray(message.ranges)
        beams = np.flatnonzero((ranges > message.range_min) & (ranges < message.range_max))
        angles = message.angle_min + message.angle_increment * beams
        return ranges[beams, None] * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    fields, order = (
        {field.name: field for field in message.fields},
        ">" if message.is_bigendian else "<",
    )
    shape, strides = (message.height, message.width), (message.row_step, message.point_step)
    try:
        # With steps of zero, a few bytes would pass for any number of points.
        if message.height * message.width * _XYZ.itemsize > len(message.data):
            raise ValueError("too few bytes")
        axes = [
            np.ndarray(
                shape,
                order + _FIELD_TYPES[fields[axis].datatype],
                message.data,
                fields[axis].offset,
                strides,
            )
            for axis in "xyz"
        ]
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"{topic}: the cloud has no float x, y and z, or less data than it says"
        ) from error
    return np.stack(axes, axis=-1).reshape(-1, 3).astype(np.float32)
