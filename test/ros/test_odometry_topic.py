"""mono_node takes the robot's motion from the topic odom, or from TF."""

import dataclasses
import itertools
import time

import numpy as np
import pytest
from support.drive import MOUNT, base_pose, straight
from support.files import odometry_record
from support.plugins import environment_with_plugins
from support.robot import WARN

from depth_perception import Frame
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.standard import header_message, stamp_ns, transform_message
from depth_perception.ros.conversion import to_ros


def drive_until_in_metres(robot, send_pose, **parameters):
    """Return the function that drives a step."""
    environment = environment_with_plugins(robot.log.parent)
    robot.start("mono", {"backend": "misjudging", **parameters}, env=environment)
    robot.listen("depth/image")
    frames, shown = straight(30), {}
    there_and_back = itertools.cycle([*frames, *frames[-2:0:-1]])

    def drive(clock_error_ns=0):
        frame, now_ns = next(there_and_back), time.time_ns()
        shown[now_ns] = frame
        send_pose(now_ns + clock_error_ns, base_pose(frame))
        time.sleep(0.02)
        robot.show(dataclasses.replace(frame, depth=None), now_ns)

    def is_in_metres(message):
        ratios = message_to_depth(message, "") / shown[stamp_ns(message)].depth
        return abs(np.median(ratios) - 1) < 0.05

    robot.next("depth/image", drive, is_in_metres)
    robot.until(lambda: "odometry" in (robot.value("scale_anchor") or ""), drive)
    return drive


def test_odom_gives_metres_and_another_clock_is_named(robot):
    drive = drive_until_in_metres(
        robot, lambda now_ns, base: robot.send("odom", odometry_record(now_ns, base[0, 3])[2])
    )
    robot.expect(WARN, "another clock", lambda: drive(-37 * 10**9))


@pytest.mark.full
@pytest.mark.parametrize("odom_frame", ["", "odom"])
def test_tf_gives_the_mount_or_the_whole_pose(robot, odom_frame):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs a full ROS")
    mount = transform_message(header_message(0, "base"), Frame.frame_id, MOUNT)
    static = tf2_ros.StaticTransformBroadcaster(robot.node)
    static.sendTransform(to_ros(mount))
    moving = tf2_ros.TransformBroadcaster(robot.node)

    def send_pose(now_ns, base):
        if odom_frame:
            moving.sendTransform(
                to_ros(transform_message(header_message(now_ns, "odom"), "base", base))
            )
        else:
            robot.send("odom", odometry_record(now_ns, base[0, 3])[2])

    drive_until_in_metres(robot, send_pose, **({"odom_frame": odom_frame} if odom_frame else {}))
