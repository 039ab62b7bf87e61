"""demo, play and eval --live, with real processes."""

import dataclasses
import json
import os
import re
import shutil
import signal
import subprocess

import cv2
import numpy as np
import pytest
from rosgraph_msgs.msg import Clock
from support.files import SECOND, camera_records, write_bag, write_folder

from depth_perception import Camera
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.standard import stamp_ns
from depth_perception.ros.dds import LARGE_MESSAGES, PROFILE_VARIABLE, large_message_settings
from depth_perception.ros.tools.children import cli_command


def test_demo_measures_and_saves_a_picture(tmp_path):
    done = subprocess.run(
        cli_command("demo", "--seconds", 1, "--out", tmp_path),
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"rate +([\d.]+) Hz", done.stdout)[1]) > 0
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (2 * 500, 2 * 741, 3)


@pytest.mark.full
def test_demo_talks_to_loopback_only(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        tmp_path / "calls",
        "-e",
        "trace=connect,sendto,sendmsg",
    ]
    environment = {
        k: v for k, v in os.environ.items() if k not in ("CI", "OPENVINO_TELEMETRY_OPTOUT")
    }
    subprocess.run(
        [*trace, *cli_command("demo", "--seconds", 1, "--out", tmp_path)],
        env=environment,
        check=True,
        timeout=240,
    )
    calls = (tmp_path / "calls").read_text()
    assert set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', calls)) == {"127.0.0.1"}


def test_a_bag_through_the_node_gives_the_depth_of_run(robot, photo, tmp_path, cli):
    images = [np.roll(photo.rgb, 40 * shift, axis=1) for shift in range(3)]
    bag = write_bag(tmp_path / "bag", camera_records(photo.camera, images))
    assert cli("run", bag, "--out", tmp_path / "out", "--save", "depth")[0] == 0
    robot.start()
    robot.listen("depth/image")
    ticks = []
    robot.node.create_subscription(Clock, "/clock", ticks.append, 10)
    flags = (
        "--clock",
        "--loop",
        "--rate",
        5,
        "--namespace",
        robot.namespace,
        "--warm-up",
        "depth_perception/depth/image",
    )
    robot.launch(cli_command("play", bag, *flags))

    def played():
        """The warm-up's frames are stamped before the bag's first."""
        return {stamp_ns(m): m for m in robot.heard["depth/image"] if stamp_ns(m) >= SECOND}

    robot.until(lambda: len(played()) == 3 and ticks)
    for message in played().values():
        index = (stamp_ns(message) - SECOND) // (SECOND // 10)
        saved = cv2.imread(
            str(tmp_path / "out" / "depth" / f"{index:06d}.png"), cv2.IMREAD_UNCHANGED
        )
        np.testing.assert_allclose(message_to_depth(message, ""), saved / 1000, atol=1e-3)
    assert ticks[0].clock.sec + ticks[0].clock.nanosec / 1e9 == pytest.approx(1.1, abs=0.102)


def test_live_scores_equal_those_of_eval(robot, photo, tmp_path, cli):
    folder = write_folder(
        tmp_path / "set", photo.camera, {"a": (photo.rgb, np.full((480, 640), 3, np.float32))}
    )
    cli("eval", folder, "--out", tmp_path / "offline")
    robot.start()
    robot.listen("depth/image")
    robot.launch(
        cli_command("play", folder, "--loop", "--rate", 10, "--namespace", robot.namespace)
    )
    robot.next("depth/image")
    flags = ("--duration", 4, "--namespace", robot.namespace, "--out", tmp_path / "live")
    assert robot.launch(cli_command("eval", "--live", *flags)).wait(90) == 0
    offline, live = (
        next(iter(json.loads((tmp_path / name / "scores.json").read_text())["backends"].values()))
        for name in ("offline", "live")
    )
    assert live["abs_rel"] == pytest.approx(offline["abs_rel"], abs=1e-4)
    assert live["frames"] > 1 and live["rate_hz"] > 0 and live["latency_ms"] > 0


def test_the_users_own_dds_profile_is_left_alone():
    assert large_message_settings({}) == {PROFILE_VARIABLE: str(LARGE_MESSAGES)}
    assert large_message_settings({PROFILE_VARIABLE: "mine.xml"}) == {}
    assert "UDP" not in LARGE_MESSAGES.read_text()


def test_capture_saves_live_topics_until_ctrl_c(robot, photo, tmp_path):
    frame, out = (
        dataclasses.replace(photo, depth=np.full((480, 640), 2, np.float32)),
        tmp_path / "out",
    )
    topics = (
        "--image-topic",
        f"{robot.namespace}/image",
        "--depth-topic",
        f"{robot.namespace}/depth",
    )
    process = robot.launch(cli_command("capture", "--live", *topics, "--out", out))
    robot.until((out / "rgb" / "000000.jpg").exists, lambda: robot.show(frame))
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    assert "kept 1 frames" in robot.log.read_text()
    assert Camera.from_file(out / "camera.json") == photo.camera
