"""Recordings made for a test."""

import dataclasses
import json
import struct

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.standard import (
    Message,
    camera_info_message,
    header_message,
    image_message,
    vector_message,
)
from depth_perception.io.writers.bag import to_rosbags
from depth_perception.utils.atomic import write_file
from depth_perception.utils.images import encode_picture

STORE = get_typestore(Stores.ROS2_JAZZY)
SECOND = 10**9


def write_picture(path, image):
    write_file(path, encode_picture(image, path.suffix.lower()))


def write_folder(root, camera, frames, unit="mm"):
    """`frames` maps a name to colour and depth in metres."""
    for name, (rgb, depth) in frames.items():
        write_picture(root / "rgb" / f"{name}.png", rgb)
        write_picture(root / "depth" / f"{name}.png", metres_to_millimetres(depth))
    fields = {k: v for k, v in dataclasses.asdict(camera).items() if "distortion" not in k}
    write_file(
        root / "camera.json", json.dumps(fields | ({"depth_unit": unit} if unit else {})).encode()
    )
    return root


def camera_records(camera, images, topic="/cam/image_raw", frame_id="optical", offset_ns=0):
    """(topic, time, message) of the images at 10 Hz, each with its CameraInfo."""
    for index, image in enumerate(images):
        stamp = SECOND + index * SECOND // 10 + offset_ns
        header = header_message(stamp, frame_id)
        yield topic, stamp, image_message(header, image)
        yield topic.rpartition("/")[0] + "/camera_info", stamp, camera_info_message(header, camera)


def write_bag(path, records, storage="mcap", compression=None):
    """A ROS 2 bag folder; a ROS 1 file if `storage` is ros1."""
    if storage == "ros1":
        writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        writer.chunk_threshold = 20_000
    else:
        writer, store = (
            rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]),
            STORE,
        )
    if compression and storage == "ros1":
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    elif compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, stamp, message in sorted(records, key=lambda record: record[1]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.msgtype, typestore=store)
            data = STORE.serialize_cdr(to_rosbags(message), message.msgtype)
            writer.write(
                connections[topic],
                stamp,
                STORE.cdr_to_ros1(data, message.msgtype) if storage == "ros1" else data,
            )
    return path


def random_images(count, camera, seed=0):
    return list(np.random.default_rng(seed).integers(0, 256, (count, *camera.shape, 3), np.uint8))


def odometry_record(stamp, x):
    pose = Message(
        "geometry_msgs/msg/Pose",
        position=vector_message([x, 0, 0], "geometry_msgs/msg/Point"),
        orientation=Message("geometry_msgs/msg/Quaternion", w=1.0),
    )
    fields = {
        "header": header_message(stamp, "odom"),
        "child_frame_id": "base",
        "pose": Message("geometry_msgs/msg/PoseWithCovariance", pose=pose),
    }
    return "/wheels", stamp, Message("nav_msgs/msg/Odometry", **fields)


def zstd_bytes(image, encoding, pack):
    fields = struct.pack("<IIBII", *image.shape[:2], 0, image[0].nbytes, len(encoding))
    return fields + encoding.encode() + pack(image.tobytes())
