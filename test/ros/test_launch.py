"""The launch files, with the real `ros2 launch`, on a colcon build of this checkout."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist
from support.files import write_folder
from support.nav2 import robot_parameters
from support.robot import ERROR

from depth_perception.io.messages.navigation import xyz_message
from depth_perception.io.messages.standard import (
    TF_MESSAGE,
    Message,
    header_message,
    time_message,
    transform_message,
)
from depth_perception.weights import shipped

pytestmark = pytest.mark.full
ROOT = Path(__file__).parents[2]
OURS = '<include file="$(find-pkg-share depth_perception)/launch/rgbd.launch.py"/>'
# The arguments that nav2_bringup declares, and what it then makes of them.
LIKE_NAV2 = """
    <arg name="params_file" default="{folder}/nav2.yaml"/>
    <arg name="autostart" default="false"/>
    <arg name="use_composition" default="false"/>
    <arg name="use_respawn" default="false"/>
    <log message="Nav2 takes $(var params_file) and $(var autostart)"/>
"""
# A node that is wired as Humble's nav2_bringup wires its velocity smoother.
SMOOTHER = """
import rclpy
from geometry_msgs.msg import Twist, Vector3
rclpy.init()
node = rclpy.create_node("velocity_smoother")
publisher = node.create_publisher(Twist, "cmd_vel_smoothed", 1)
node.create_timer(0.1, lambda: publisher.publish(Twist(linear=Vector3(x=0.3))))
try:
    rclpy.spin(node)
except KeyboardInterrupt:
    pass
"""
SMOOTHER_LAUNCH = """
import os, sys
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
def generate_launch_description():
    return LaunchDescription([DeclareLaunchArgument("map"), Node(
        executable=sys.executable, arguments=[os.path.join(os.path.dirname(__file__), "smoother.py")],
        namespace=LaunchConfiguration("namespace"), remappings=[("cmd_vel_smoothed", "cmd_vel")],
    )])
"""


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    pytest.importorskip("launch_ros", reason="needs a full ROS")
    pytest.importorskip("colcon_core", reason="needs a full ROS")
    workspace = tmp_path_factory.mktemp("workspace")
    shutil.copytree(
        ROOT,
        workspace / "src" / "depth_perception",
        ignore=shutil.ignore_patterns(".*", "*.egg-info"),
    )
    subprocess.run(
        [sys.executable, "-m", "colcon", "build"], cwd=workspace, check=True, capture_output=True
    )

    def start(robot, name, **arguments):
        given = [
            f"{key}:={value}" for key, value in {"namespace": robot.namespace, **arguments}.items()
        ]
        script = 'source install/setup.bash && exec ros2 launch "$@"'
        file = [str(name)] if isinstance(name, Path) else ["depth_perception", name]
        return robot.launch(
            ["bash", "-c", script, "bash", *file, *given],
            cwd=workspace,
            env={**os.environ, "PYTHONUNBUFFERED": "1"},
        )

    return start


def test_mono_takes_its_topics_and_arguments_and_ends_cleanly(launch, robot, photo):
    arguments = {"image_topic": "cam/image_raw", "optical_frame": "lens", "camera_height": 1}
    arguments |= {"cloud.decimation": 8, "hfov_dge": 70, "mono.weights": shipped("mono")}
    process = launch(robot, "mono.launch.py", **arguments)
    robot.listen("points")
    message = robot.next(
        "points",
        lambda: robot.show(photo, topic="cam/image_raw", info_topic="cam/camera_info"),
    )
    assert (message.header.frame_id, message.width) == ("lens", 80)
    assert "no argument hfov_dge: did you mean hfov_deg?" in robot.log.read_text()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    assert "process has finished cleanly" in robot.log.read_text()


def test_a_backends_option_reaches_the_node_and_rviz_may_be_missing(launch, robot):
    launch(robot, "mono.launch.py", rviz="true", **{"mono.weights": "/nowhere.onnx"})
    robot.expect(ERROR, "/nowhere.onnx")
    assert robot.process.poll() is None


def test_a_params_file_indented_with_tabs_reaches_the_node(launch, robot, tmp_path):
    (file := tmp_path / "own.yaml").write_text("/**:\n\tros__parameters:\n\t\tbackend: nonesuch\n")
    launch(robot, "mono.launch.py", depth_params_file=file)
    robot.expect(ERROR, "nonesuch")


def test_rgbd_follows_the_realsense_drivers_names(launch, robot, photo):
    launch(robot, "rgbd.launch.py", backend="passthrough")
    robot.expect(ERROR, "/camera/camera/depth/image_rect_raw")
    assert robot.node.count_subscribers("/camera/camera/depth/camera_info") == 1


def test_stereo_takes_each_camera_info_from_beside_its_image(launch, robot):
    launch(robot, "stereo.launch.py", right_topic="/pair/right/image_rect")
    robot.expect(ERROR, "/pair/right/image_rect")
    assert robot.node.count_subscribers("/pair/right/camera_info") == 1


def test_realsense_plays_a_recording(launch, robot, data):
    launch(
        robot,
        "realsense.launch.py",
        recording=data / "bags" / "realsense_single_depth_color_640x480.bag",
    )
    robot.listen("depth/image")
    assert robot.next("depth/image").width == 640


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_replay_prints_scores_and_ends(launch, robot, photo, tmp_path, use_sim_time):
    frame = dataclasses.replace(photo, depth=np.full((480, 640), 3, np.float32))
    folder = write_folder(
        tmp_path / "my set", frame.camera, dict.fromkeys("abcdef", (frame.rgb, frame.depth))
    )
    arguments = {"input": folder, "rate": 5, "use_sim_time": use_sim_time, "mono.patches": 192}
    process = launch(robot, "replay.launch.py", **arguments)
    assert process.wait(120) == 0
    log = robot.log.read_text()
    assert "abs_rel" in log and "published 6 frames" in log and "process has died" not in log
    assert "[ERROR]" not in log and "driver" not in log


def test_replay_fails_on_a_missing_recording(launch, robot):
    assert launch(robot, "replay.launch.py", input="nope").wait(60) == 1
    assert "nope: no such file" in robot.log.read_text()


@pytest.mark.parametrize("parts", [OURS + LIKE_NAV2, LIKE_NAV2 + OURS], ids=["before", "after"])
def test_beside_nav2_each_keeps_its_params_file_and_autostart(launch, robot, tmp_path, parts):
    shared = {"/**": {"ros__parameters": {"backend": "meant for Nav2"}}}
    (tmp_path / "nav2.yaml").write_text(yaml.dump(robot_parameters("jazzy") | shared))
    (file := tmp_path / "robot.launch.xml").write_text(
        f"<launch>{parts.format(folder=tmp_path)}</launch>"
    )
    launch(robot, file)
    # Only a node that is active, with a backend, waits for its camera.
    robot.expect(ERROR, "no message on /camera/camera/depth/image_rect_raw")
    assert f"Nav2 takes {tmp_path}/nav2.yaml and false" in robot.log.read_text()


def test_humbles_file_puts_the_monitor_between_the_smoother_and_the_wheels(
    launch, robot, cli, tmp_path
):
    pytest.importorskip("nav2_common", reason="needs Nav2")
    own, merged = tmp_path / "own.yaml", tmp_path / "merged.yaml"
    document = robot_parameters(os.environ["ROS_DISTRO"])
    own.write_text(yaml.dump({"local_costmap": document["local_costmap"]}))
    assert cli("nav2-config", own, "--namespace", robot.namespace, "--out", merged)[0] == 0
    (tmp_path / "smoother.py").write_text(SMOOTHER)
    (nav2 := tmp_path / "nav2.launch.py").write_text(SMOOTHER_LAUNCH)
    robot.node.create_subscription(Twist, "cmd_vel", robot.heard["cmd_vel"].append, 1)
    arguments = {"params_file": merged, "nav2_launch": nav2, "map": "map.yaml"}
    launch(robot, "nav2_humble.launch.py", use_sim_time=True, **arguments)

    def guard(points):
        """At a simulated time, which a monitor on the wall clock would find too old."""
        now_ns = time.monotonic_ns()
        robot.send("/clock", Message("rosgraph_msgs/msg/Clock", clock=time_message(now_ns)))
        odometry = transform_message(header_message(now_ns, "odom"), "base_link", np.eye(4))
        robot.send("tf", Message(TF_MESSAGE, transforms=[odometry]))
        header = header_message(now_ns, "base_link")
        robot.send("depth_perception/guard", xyz_message(header, np.float32(points)))

    for x, speed in ((2.0, 0.3), (0.4, 0.0)):
        points = [[x, 0, 0.2]] * 4
        robot.next("cmd_vel", partial(guard, points), lambda m, v=speed: m.linear.x == v)
    publishers = robot.node.get_publishers_info_by_topic(f"{robot.namespace}/cmd_vel")
    assert [each.node_name for each in publishers] == ["collision_monitor"]
