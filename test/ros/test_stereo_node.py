"""stereo_node, and disparity into rgbd_node, in a process of their own."""

import dataclasses
import time

import numpy as np
import pytest
from support.robot import ERROR, OK
from support.stereo import (
    BASELINE_M,
    CAMERA,
    EVERYWHERE,
    FOCAL_BASELINE,
    LENSES,
    as_taken,
    disparity_message,
    frame_of,
    mottled,
    pair,
    raw_info,
)

from depth_perception import Frame
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.standard import header_message, image_message, stamp_ns

LEFT, RIGHT = pair((mottled(1), FOCAL_BASELINE / 2, EVERYWHERE))


def middle(message):
    return np.median(message_to_depth(message, "")[100:380, 100:540])


def test_a_raw_pair_is_measured_and_each_fault_is_named(robot):
    robot.start("stereo")
    robot.listen("depth/image", "points")
    raw = [as_taken(image, *lens) for image, lens in zip((LEFT, RIGHT), LENSES, strict=True)]
    stamps = []

    def send(lag_ns=0):
        stamps.append(time.time_ns())
        for side, prefix in enumerate(("", "right/")):
            header = header_message(stamps[-1] + side * lag_ns, "optical")
            robot.send(f"{prefix}image", image_message(header, raw[side]))
            robot.send(f"{prefix}camera_info", raw_info(header, side))

    depth = robot.next("depth/image", send)
    assert middle(depth) == pytest.approx(2, rel=0.01) and stamp_ns(depth) in stamps
    assert [field.name for field in robot.next("points", send).fields][-1] == "measured"

    frame = frame_of(LEFT, RIGHT)
    robot.expect(ERROR, "max_pair_gap", lambda: send(lag_ns=15 * 10**6))
    robot.expect(ERROR, "right_topic:=", lambda: robot.show(Frame(CAMERA, frame.rgb)))
    robot.expect(ERROR, "swapped", lambda: robot.show(frame_of(RIGHT, LEFT)))
    robot.expect(OK, "", lambda: robot.show(frame))
    assert robot.set("baseline_m", 2 * BASELINE_M).successful
    robot.next("depth/image", lambda: robot.show(frame), lambda each: abs(middle(each) - 4) < 0.04)


def test_disparity_stands_in_for_depth(robot):
    robot.start("rgbd", {"backend": "passthrough"})
    robot.listen("depth/image")
    frame = dataclasses.replace(frame_of(LEFT, RIGHT), right=None)

    def send():
        header = header_message(robot.show(frame), frame.frame_id)
        robot.send("disparity", disparity_message(header, np.full(CAMERA.shape, 16.0)))

    assert middle(robot.next("depth/image", send)) == pytest.approx(FOCAL_BASELINE / 16)
    robot.expect(OK, "", send)
