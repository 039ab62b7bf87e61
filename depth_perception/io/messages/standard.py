"""Standard messages as plain data, which rclpy and rosbags each turn into their own classes."""

import dataclasses
from typing import Any

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.calibration import RawIntrinsics, Region
from depth_perception.errors import CalibrationError
from depth_perception.geometry.poses import matrix_to_quaternion
from depth_perception.utils.arrays import Array, Floats

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DISPARITY_IMAGE = "stereo_msgs/msg/DisparityImage"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"

_ENCODINGS = {
    ("uint8", 3): "rgb8",
    ("uint8", 2): "mono8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}
_FLOAT32_FIELD = 7


class Message:
    """A type's name and the fields that differ from their defaults."""

    def __init__(self, msgtype: str, /, **fields: Any) -> None:
        self.msgtype = msgtype
        self.fields = fields


def from_rosbags(value: Any) -> Any:
    """A message that rosbags read, as a `Message`. ROS 1's sequence number is left out."""
    if isinstance(value, list):
        return [from_rosbags(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    fields = {name: from_rosbags(each) for name, each in vars(value).items() if name != "seq"}
    return Message(fields.pop("__msgtype__"), **fields)


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def time_message(nanoseconds: int, msgtype: str = "builtin_interfaces/msg/Time") -> Message:
    return Message(msgtype, sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def header_message(nanoseconds: int | None, frame_id: str) -> Message:
    return Message("std_msgs/msg/Header", stamp=time_message(nanoseconds or 0), frame_id=frame_id)


def image_message(header: Message, image: Array) -> Message:
    image = np.ascontiguousarray(image)
    return Message(
        IMAGE,
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        encoding=_ENCODINGS[image.dtype.name, image.ndim],
        step=image[0].nbytes,
        data=image.reshape(-1).view(np.uint8),
    )


def cloud_message(header: Message, points: Array) -> Message:
    """From a structured array of float32 fields: (H, W) with NaN holes, or flat and dense."""
    height, width = points.shape if points.ndim == 2 else (1, len(points))
    fields = [
        Message(
            "sensor_msgs/msg/PointField",
            name=name,
            offset=4 * index,
            datatype=_FLOAT32_FIELD,
            count=1,
        )
        for index, name in enumerate(points.dtype.names or ())
    ]
    return Message(
        POINT_CLOUD,
        header=header,
        height=height,
        width=width,
        fields=fields,
        point_step=points.itemsize,
        row_step=points.itemsize * width,
        data=np.ascontiguousarray(points).reshape(-1).view(np.uint8),
        is_dense=points.ndim == 1,
    )


def camera_info_message(header: Message, camera: Camera, baseline_m: float = 0.0) -> Message:
    """`baseline_m` is for the right camera of a rectified pair."""
    return Message(
        CAMERA_INFO,
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model=camera.distortion_model,
        d=np.array(camera.distortion or (0.0,) * 5),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.c_[camera.matrix, [0.0 - camera.fx * baseline_m, 0, 0]].ravel(),
    )


def info_field(info: Any, name: str) -> Any:
    """A CameraInfo's `k`, `d`, `r` or `p`, which ROS 1 spells in capitals."""
    return getattr(info, name if hasattr(info, name) else name.upper())


def info_to_raw(info: Any, width: int, height: int) -> RawIntrinsics:
    """A CameraInfo's numbers. The image's size stands in if it states none."""
    k, d, r, p = (list(info_field(info, name)) for name in "kdrp")
    size = (info.width, info.height) if info.width and info.height else (width, height)
    roi = info.roi
    region = Region(
        roi.x_offset, roi.y_offset, roi.width, roi.height, info.binning_x, info.binning_y
    )
    return RawIntrinsics(size[0], size[1], k, info.distortion_model, d, r, p, region)


def info_to_camera(info: Any, topic: str, width: int, height: int, rectified: bool) -> Camera:
    """The camera of a `width` x `height` image, given the CameraInfo that goes with it."""
    raw = info_to_raw(info, width, height)
    try:
        return Camera.from_raw(raw, rectified, (width, height)).fitted_to(width, height)
    except CalibrationError as error:
        raise CalibrationError(f"{topic}: {error}") from error


def transform_values(transform: Any) -> list[float]:
    """x, y, z, qx, qy, qz and qw of a geometry_msgs/Transform."""
    return _seven(transform.translation, transform.rotation)


def pose_values(pose: Any) -> list[float]:
    """The same of a geometry_msgs/Pose."""
    return _seven(pose.position, pose.orientation)


def _seven(t: Any, q: Any) -> list[float]:
    return [t.x, t.y, t.z, q.x, q.y, q.z, q.w]


def vector_message(values: Any, msgtype: str = "geometry_msgs/msg/Vector3") -> Message:
    """A Vector3 or a Point."""
    x, y, z = values
    return Message(msgtype, x=float(x), y=float(y), z=float(z))


def quaternion_message(values: Any) -> Message:
    x, y, z, w = map(float, values)
    return Message("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)


def transform_message(header: Message, child: str, pose: Floats) -> Message:
    """The (4, 4) `pose` of `child` in the header's frame."""
    transform = Message(
        "geometry_msgs/msg/Transform",
        translation=vector_message(pose[:3, 3]),
        rotation=quaternion_message(matrix_to_quaternion(pose)),
    )
    return Message(
        "geometry_msgs/msg/TransformStamped",
        header=header,
        child_frame_id=child,
        transform=transform,
    )
