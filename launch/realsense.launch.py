"""Dense depth straight from a RealSense camera or an SDK recording, with no driver node."""

from depth_perception.config import RealSenseConfig
from depth_perception.ros.launching import node_launch
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return node_launch("realsense", {}, RealSenseConfig)
