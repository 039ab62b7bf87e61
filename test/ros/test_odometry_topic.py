"""mono_node takes the robot's motion from the topic odom."""

import dataclasses
import itertools
import time

import numpy as np
from support.drive import base_pose, straight
from support.files import odometry_record
from support.plugins import environment_with_plugins
from support.robot import WARN

from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.standard import stamp_ns


def test_odom_gives_metres_and_another_clock_is_named(robot):
    robot.start("mono", {"backend": "misjudging"}, env=environment_with_plugins(robot.log.parent))
    robot.listen("depth/image")
    frames, shown = straight(30), {}
    there_and_back = itertools.cycle([*frames, *frames[-2:0:-1]])

    def drive(clock_error_ns=0):
        frame, now_ns = next(there_and_back), time.time_ns()
        shown[now_ns] = frame
        robot.send("odom", odometry_record(now_ns + clock_error_ns, base_pose(frame)[0, 3])[2])
        time.sleep(0.02)
        robot.show(dataclasses.replace(frame, depth=None), now_ns)

    def is_in_metres(message):
        ratios = message_to_depth(message, "") / shown[stamp_ns(message)].depth
        return abs(np.median(ratios) - 1) < 0.05

    robot.next("depth/image", drive, is_in_metres)
    robot.until(lambda: "odometry" in (robot.value("scale_anchor") or ""), drive)
    robot.expect(WARN, "another clock", lambda: drive(-37 * 10**9))
