"""Dense depth from an RGB-D camera. The default topics are realsense2_camera's, unaligned."""

from depth_perception.ros.launching import node_launch
from launch import LaunchDescription

_TOPICS = {
    "image": "/camera/camera/color/image_raw",
    "depth": "/camera/camera/depth/image_rect_raw",
}


def generate_launch_description() -> LaunchDescription:
    return node_launch("rgbd", _TOPICS)
