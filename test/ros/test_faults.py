"""What goes wrong on a robot, against real node processes."""

import dataclasses
import itertools
import signal
import sys
import time

import numpy as np
import pytest
from support.plugins import environment_with_plugins
from support.robot import ERROR, OK, WARN, Robot, cloud_xyz

from depth_perception import Camera, Frame
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.standard import (
    camera_info_message,
    header_message,
    image_message,
    stamp_ns,
)

CAMERA = Camera.from_hfov(160, 120, 60)
SECOND = 10**9
RANDOM = np.random.default_rng(0)
FRAMES_IN_A_SECOND = 10


def grey(level, camera=CAMERA):
    return Frame(camera, np.full((*camera.shape, 3), level, np.uint8))


def noisy(level, camera=CAMERA):
    """As from a camera that is alive: no two frames are the same."""
    frame = grey(level, camera)
    frame.rgb[0] += RANDOM.integers(0, 2, frame.rgb[0].shape, np.uint8)
    return frame


def metres(message):
    return float(np.median(message_to_depth(message, "")))


@pytest.fixture
def start(robot, tmp_path):
    """Start a node on `moody`, whose depth tells which picture it came from."""
    environment = environment_with_plugins(tmp_path)

    def start(robot=robot, more_environment=(), **parameters):
        settings = {"backend": "moody", "steady": False, "input_timeout": 0.5, **parameters}
        node = robot.start("mono", settings, env={**environment, **dict(more_environment)})
        robot.listen("depth/image", "depth/camera_info")
        robot.next("depth/image", lambda: robot.show(grey(100)))
        return node

    return start


def assert_recovers(robot, level=150, camera=CAMERA, status="running"):
    """One of the first second's frames is answered. That is counted in frames, as CI's speed varies."""
    sent = []
    answer = robot.next(
        "depth/image",
        lambda: sent.append(robot.show(noisy(level, camera))),
        lambda message: stamp_ns(message) in sent,
    )
    assert sent.index(stamp_ns(answer)) < FRAMES_IN_A_SECOND
    assert metres(answer) == pytest.approx(level / 100, abs=0.001)
    robot.expect(OK, status, lambda: robot.show(noisy(level, camera)))


def test_the_camera_stops_restarts_and_freezes(robot, start):
    start(frozen_after=0.5)
    robot.expect(ERROR, "no message on")
    robot.heard["depth/image"].clear()
    for topic in ("image", "camera_info"):
        robot.node.destroy_publisher(robot.publishers.pop(topic))
    robot.expect(ERROR, "nothing publishes it")
    assert not robot.heard["depth/image"]
    assert_recovers(robot)

    robot.expect(WARN, "frozen on one image", lambda: robot.show(grey(90)))
    robot.listen("scan")
    assert np.isnan(robot.next("scan", lambda: robot.show(grey(90))).ranges).all()
    robot.node.destroy_subscription(list(robot.node.subscriptions)[-1])
    assert_recovers(robot)


def test_a_camera_that_is_dead_from_the_start_stops_the_robot(robot):
    robot.start("mono")
    robot.listen("guard", "nearest")
    guard, nearest = robot.next("guard"), robot.next("nearest")
    assert guard.header.frame_id == nearest.header.frame_id == "base_link"
    x, y, z = cloud_xyz(guard).T
    assert np.count_nonzero((x > 0.2) & (x < 0.5) & (abs(y) < 0.2) & (z > 0.05) & (z < 0.5)) >= 4
    assert nearest.range == nearest.min_range


def test_each_frame_gets_its_own_camera_info_even_when_that_comes_after_it(robot, start):
    start()
    cameras = itertools.cycle(
        [CAMERA, Camera.from_hfov(160, 120, 30), Camera.from_hfov(96, 54, 80)]
    )
    sent = {}

    def show():
        header = header_message(stamp := time.time_ns(), "eye")
        sent[stamp] = camera = next(cameras)
        robot.send("image", image_message(header, grey(100, camera).rgb))
        time.sleep(0.003)
        robot.send("camera_info", camera_info_message(header, camera))

    robot.expect(OK, "the camera changed to", show)
    robot.until(
        lambda: sum(stamp_ns(m) in sent for m in robot.heard["depth/camera_info"]) > 8, show
    )
    for info in (m for m in robot.heard["depth/camera_info"] if stamp_ns(m) in sent):
        assert (info.width, info.k[0]) == (sent[stamp_ns(info)].width, sent[stamp_ns(info)].fx)


def test_camera_info_comes_late_and_once_and_then_the_resolution_changes(robot, tmp_path):
    robot.start("mono", {"backend": "moody"}, env=environment_with_plugins(tmp_path))
    robot.listen("depth/camera_info")
    robot.advertise("camera_info", "sensor_msgs/msg/CameraInfo")
    robot.expect(ERROR, "no CameraInfo", lambda: robot.show(grey(100), info=False))
    robot.until(robot.publishers["camera_info"].get_subscription_count)
    robot.send("camera_info", camera_info_message(header_message(0, "eye"), CAMERA))
    large, wide = CAMERA.resized(320, 240), Camera.from_hfov(320, 180, 60)
    info = robot.next(
        "depth/camera_info",
        lambda: robot.show(grey(100, large), info=False),
        lambda m: m.width == 320,
    )
    assert info.k[0] == pytest.approx(large.fx)
    robot.expect(ERROR, "another aspect ratio", lambda: robot.show(grey(100, wide), info=False))
    assert all(message.height != 180 for message in robot.heard["depth/camera_info"])
    robot.listen("depth/image")
    assert_recovers(robot, camera=wide)


def test_stamps_that_loop_are_zero_repeat_or_come_from_another_clock(robot, start):
    start(steady=True, stale_after=3)
    cases = {
        "stamps are zero": itertools.repeat(0),
        "stamps repeat": itertools.repeat(time.time_ns()),
        "another clock": itertools.count(time.time_ns() + 500 * SECOND, SECOND // 10),
        "time went back": itertools.cycle(range(5 * SECOND, 6 * SECOND, SECOND // 4)),
        "s old": (time.time_ns() - 5 * SECOND for _ in itertools.count()),
    }
    for level, (text, stamps) in enumerate(cases.items()):
        frame, sent = grey(40 + 40 * level), []

        def show(frame=frame, stamps=stamps, sent=sent):
            sent.append(robot.show(frame, next(stamps)))

        robot.expect(WARN, text, show)
        answer = robot.next("depth/image", show, lambda m, sent=sent: stamp_ns(m) in sent)
        assert metres(answer) == pytest.approx(0.4 + 0.4 * level, rel=0.01)
    assert_recovers(robot)


def test_short_and_absurd_messages(robot, start):
    start()
    for text, changes in {
        "do not hold": {"data": np.zeros(99, np.uint8)},
        "not within": {"width": 2**31, "height": 2**31},
    }.items():
        message = image_message(header_message(7, "eye"), grey(100).rgb)
        message.fields.update(changes)
        robot.expect(ERROR, text, lambda message=message: robot.send("image", message))
    assert_recovers(robot)
    assert 7 not in map(stamp_ns, robot.heard["depth/image"])


def test_a_backend_throws_hangs_or_cannot_start(robot, start):
    start()
    robot.heard["depth/image"].clear()
    assert "plugins.py" in robot.expect(ERROR, "out of cheese", lambda: robot.show(grey(0)))
    assert all(metres(message) == 1 for message in robot.heard["depth/image"])
    assert_recovers(robot)
    assert "no licence" in robot.set("backend", "stillborn").reason
    assert_recovers(robot)
    robot.listen("guard")
    robot.expect(WARN, "the backend hangs", lambda: robot.show(grey(255)))
    assert robot.next("guard").width


def test_a_subscriber_stalls(robot, start):
    start()
    stalled = robot.launch(
        [sys.executable, "-m", "depth_perception", "eval", "--live", "--namespace", robot.namespace]
    )
    topic, large = f"{robot.namespace}/depth_perception/depth/image", CAMERA.resized(640, 480)
    robot.until(
        lambda: robot.node.count_subscribers(topic) == 2, lambda: robot.show(grey(100, large))
    )
    stalled.send_signal(signal.SIGSTOP)
    try:
        for level in range(100, 125):
            robot.next("depth/image", lambda level=level: robot.show(grey(level, large)))
        assert_recovers(robot, camera=large, status="~/depth/image does not keep up")
    finally:
        stalled.send_signal(signal.SIGCONT)
    robot.until(lambda: robot.status.message == "running", lambda: robot.show(grey(100, large)))


def test_input_ten_times_too_fast_never_queues(robot, start):
    start()
    sent = []

    def flood():
        sent.extend(robot.show(grey(100)) for _ in range(50))

    robot.expect(OK, "the newest is taken", flood)
    last = robot.show(grey(200))
    robot.until(lambda: stamp_ns(robot.heard["depth/image"][-1]) == last)
    stamps = [stamp_ns(message) for message in robot.heard["depth/image"]]
    assert stamps == sorted(set(stamps)) and len(stamps) < len(sent) / 2


def test_transitions_and_backend_swaps_under_load(robot, start, photo, mono):
    start()
    timer = robot.node.create_timer(1 / 30, lambda: robot.show(photo))
    expected = {"moody": photo.rgb.mean() / 100, "mono": float(np.median(mono(photo).depth))}
    for backend in ("mono", "moody", "mono"):
        assert robot.set("backend", backend).successful
        assert not robot.set("backend", "nope").successful
        assert not robot.set("weights", "/missing.onnx").successful
        for label in ("deactivate", "cleanup", "configure", "activate"):
            since = time.time_ns()
            assert robot.transition(label)
        answer = robot.next("depth/image", where=lambda m, since=since: stamp_ns(m) > since)
        assert metres(answer) == pytest.approx(expected[backend], rel=0.01)
    assert robot.transition("deactivate")
    since = time.time_ns()
    robot.expect(OK, "inactive")
    assert stamp_ns(robot.heard["depth/image"][-1]) < since
    timer.cancel()


def test_two_cameras_in_two_namespaces(robot, start, tmp_path):
    with Robot(tmp_path / "other.log") as other:
        start(), start(other)
        for each, level in ((robot, 60), (other, 180)):
            assert_recovers(each, level)
        assert 0.6 not in {round(metres(message), 1) for message in other.heard["depth/image"]}
        robot.expect(ERROR, f"{robot.namespace}/image")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_home_that_cannot_be_written_and_a_signal_under_load(
    robot, start, tmp_path, photo, number
):
    # Not even root can make a folder under a file.
    (tmp_path / "file").touch()
    nowhere = {"HOME": str(tmp_path / "file" / "home"), "XDG_CACHE_HOME": "", "ROS_HOME": ""}
    node = start(
        more_environment=nowhere | {"ROS_LOG_DIR": "", "TMPDIR": str(tmp_path)}, backend="mono"
    )
    robot.next("depth/image", lambda: robot.show(photo), lambda message: metres(message) > 1)
    node.send_signal(number)
    robot.until(
        lambda: node.poll() is not None, lambda: (robot.show(photo), node.send_signal(number))
    )
    assert node.returncode == 0


def test_colour_and_depth_with_zero_stamps_do_not_slip_apart(robot):
    robot.start("rgbd", {"backend": "passthrough"})
    robot.listen("image_rect")
    levels = itertools.cycle(range(0, 250, 5))

    def show():
        for _ in range(3):
            robot.show(frame := grey(next(levels)), 0)
        shown.append(frame.rgb[0, 0, 0])
        time.sleep(0.03)
        robot.show(dataclasses.replace(frame, rgb=None, depth=np.ones(CAMERA.shape)), 0, info=False)

    shown = []
    robot.until(lambda: len(robot.heard["image_rect"]) > 8, show)
    assert (
        min(abs(int(level) - robot.heard["image_rect"][-1].data[0]) for level in shown[-3:]) <= 10
    )
