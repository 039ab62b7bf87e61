"""The guard speaks from a node's start to its exit, and says "free" only of a fresh frame."""

import itertools
import signal
import time

import numpy as np
import pytest
from support.plugins import environment_with_plugins
from support.robot import ERROR, OK, WARN, cloud_xyz

from benchmarks.course import stated, stops
from depth_perception import Camera, Frame
from depth_perception.geometry.poses import mounted_pose, transform_points
from depth_perception.io.messages.standard import stamp_ns

CAMERA, MOUNT = Camera.from_hfov(160, 120, 70), (0.3, 10, 0)
SECOND = 10**9
STALE_AFTER_S = 0.5
# Humble's collision monitor passes over a source after `source_timeout`.
LONGEST_SILENCE_S = 1.0
RANDOM = np.random.default_rng(0)


def empty_floor(level=128):
    """A new frame each time, as from a real sensor."""
    up = mounted_pose(*MOUNT)[2, :3]
    down = -(up[1] * CAMERA.slopes()[1][:, None] + up[2])
    depth = np.minimum(MOUNT[0] / np.maximum(down, 1e-6), 6) + 1e-4 * RANDOM.random(CAMERA.shape)
    return Frame(CAMERA, np.full((*CAMERA.shape, 3), level, np.uint8), depth)


def is_stop(message):
    points = cloud_xyz(message)
    in_optical_frame = message.header.frame_id == Frame.frame_id
    return stops(transform_points(mounted_pose(*MOUNT), points) if in_optical_frame else points)


def is_free(message):
    return message.width == 0


def start(robot, **parameters):
    settings = {"backend": "passthrough", "stale_after": STALE_AFTER_S, **stated(MOUNT)}
    environment = environment_with_plugins(robot.log.parent)
    node = robot.start("rgbd", settings | parameters, env=environment)
    robot.listen("guard", "nearest")
    return node


def heard_since(robot, since_ns):
    """The guard's messages from then to a new one, with no silence between them."""
    until_ns = time.time_ns()
    robot.until(lambda: stamp_ns(robot.heard["guard"][-1]) > until_ns)
    messages = [message for message in robot.heard["guard"] if stamp_ns(message) > since_ns]
    assert np.diff([since_ns, *map(stamp_ns, messages)]).max() < LONGEST_SILENCE_S * SECOND
    return messages


def test_it_says_stop_in_every_state_but_active_and_as_its_last_word(robot):
    node = start(robot, autostart=False)
    robot.node.create_timer(0.1, lambda: robot.show(empty_floor()))
    assert is_stop(robot.next("guard"))
    assert robot.transition("configure") and is_stop(robot.next("guard"))
    assert robot.transition("activate")
    robot.next("guard", where=is_free)
    robot.until(lambda: robot.value("safety") == "go")

    assert robot.transition("deactivate")
    since_ns = time.time_ns()
    robot.expect(OK, "inactive")
    assert robot.transition("cleanup")
    robot.expect(OK, "unconfigured")
    assert all(map(is_stop, heard_since(robot, since_ns)))
    nearest = robot.next("nearest")
    assert nearest.range == nearest.min_range and robot.value("safety") == "stop: no_result"

    assert robot.set("stale_after", 60.0).successful
    assert robot.transition("configure") and robot.transition("activate")
    robot.next("guard", where=is_free)
    node.send_signal(signal.SIGINT)
    robot.until(lambda: node.poll() is not None and is_stop(robot.heard["guard"][-1]), timeout=20)
    assert node.returncode == 0


@pytest.mark.parametrize(
    ("name", "value"), [("calibration", "/missing.yaml"), ("corridor.width", 999)]
)
def test_a_node_that_cannot_start_says_stop_in_the_robots_frame(robot, name, value):
    start(robot, base_frame="base_footprint", **{name: value})
    robot.expect(ERROR, str(value))
    message = robot.next("guard")
    assert is_stop(message) and message.header.frame_id == "base_footprint"


def test_it_goes_on_while_a_backend_loads_throws_and_hangs(robot):
    start(robot)
    level = 128
    robot.node.create_timer(0.1, lambda: robot.show(empty_floor(level)))
    robot.next("guard", where=is_free)

    since_ns = time.time_ns()
    assert robot.set("backend", "sluggish").successful
    while_loading = heard_since(robot, since_ns)
    assert sum(map(is_free, while_loading)) > 10, "the old backend answers until the new is ready"

    level, since_ns = 0, time.time_ns()
    robot.expect(ERROR, "ZeroDivisionError")
    robot.until(lambda: is_stop(heard_since(robot, since_ns)[-1]))

    level = 128
    robot.next("guard", where=is_free)
    level, since_ns = 255, time.time_ns()
    robot.until(lambda: is_stop(heard_since(robot, since_ns)[-1]))
    assert robot.set("backend", "passthrough").successful
    robot.until(lambda: is_free(heard_since(robot, since_ns)[-1]))
    assert time.time_ns() - since_ns < 5 * SECOND, "the hung frame is not waited for"


def test_two_buffers_in_turn_are_frozen_and_stay_so_through_any_change(robot):
    start(robot, frozen_after=1.0)
    robot.next("guard", lambda: robot.show(empty_floor()), is_free)
    buffers = itertools.cycle([empty_floor(), empty_floor()])
    robot.node.create_timer(0.1, lambda: robot.show(next(buffers)))
    robot.expect(WARN, "frozen")
    since_ns = time.time_ns()
    assert robot.set("cloud.decimation", 4).successful
    for label in ("deactivate", "cleanup", "configure", "activate"):
        assert robot.transition(label)
    robot.expect(WARN, "frozen")
    assert all(map(is_stop, heard_since(robot, since_ns)))


def test_late_is_late_and_the_stop_is_stamped_now(robot):
    start(robot)
    robot.next("guard", lambda: robot.show(empty_floor()), is_free)

    def show(age_s):
        return lambda: robot.show(empty_floor(), time.time_ns() - age_s * SECOND)

    for age_s, text in ((59, "stale_after is"), (61, "61 s old"), (-61, "in the future")):
        robot.expect(WARN, text, show(age_s))
        message = robot.next("guard", show(age_s))
        assert is_stop(message) and abs(time.time_ns() - stamp_ns(message)) < 5 * SECOND

    assert robot.set("check_stamps", False).successful
    message = robot.next("guard", show(61), is_free)
    assert abs(time.time_ns() - stamp_ns(message)) < 5 * SECOND
