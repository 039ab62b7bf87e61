"""Depth measured by a stereo camera. The default topics are those of stereo_image_proc's cameras."""

from depth_perception.ros.launching import node_launch
from launch import LaunchDescription

_TOPICS = {"image": "left/image_raw", "right": "right/image_raw"}


def generate_launch_description() -> LaunchDescription:
    return node_launch("stereo", _TOPICS)
