"""A camera on one host and the node on another: two network namespaces, joined by a cable."""

import contextlib
import os
import subprocess
import sys
import time

import pytest

from depth_perception.ros.dds import PROFILE_VARIABLE
from depth_perception.ros.tools.children import node_command, running

pytestmark = pytest.mark.full
ADDRESSES = {"camera": "192.0.2.1", "node": "192.0.2.2"}
CAMERA = """
import time, numpy as np, rclpy, skimage.data
from pathlib import Path
from support.robot import Robot
from depth_perception import Camera
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.utils.images import encode_picture
from depth_perception.io.messages.standard import *

rclpy.init()
rgb = skimage.data.stereo_motorcycle()[0][:480, :640]
jpeg, sent = np.frombuffer(encode_picture(rgb, ".jpg"), np.uint8), []
def send():
    sent.append(time.time_ns())
    header = header_message(sent[-1], "eye")
    robot.send("/image/compressed", Message(COMPRESSED_IMAGE, header=header, format="jpeg", data=jpeg))
    robot.send("/camera_info", camera_info_message(header, Camera.from_hfov(640, 480, 36)))
with Robot(Path("camera.log")) as robot:
    robot.name = "/depth_perception"
    robot.listen("depth/image")
    robot.until(lambda: len(robot.heard["depth/image"]) >= 20, send)
    last = robot.heard["depth/image"][-1]
    print(stamp_ns(last) in sent, 1 < np.median(message_to_depth(last, "")) < 6)
"""


def ip(*words):
    subprocess.run(["ip", *words], check=True)


@pytest.fixture
def hosts():
    names = {role: f"depth_{role}_{os.getpid()}" for role in ADDRESSES}
    with contextlib.ExitStack() as stack:
        for name in names.values():
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
        ip(
            "-n",
            names["camera"],
            "link",
            "add",
            "cable",
            "type",
            "veth",
            "peer",
            "cable",
            "netns",
            names["node"],
        )
        for role, name in names.items():
            ip("-n", name, "address", "add", f"{ADDRESSES[role]}/30", "dev", "cable")
            for link in ("lo", "cable"):
                ip("-n", name, "link", "set", link, "up")
        # The kernel takes up to a second, and Fast DDS never looks at an interface again.
        for name in names.values():
            while b"state UP" not in subprocess.check_output(
                ["ip", "-n", name, "link", "show", "cable"]
            ):
                time.sleep(0.05)
        yield names


def test_compressed_images_cross_a_network(hosts, tmp_path):
    def on(role, command):
        # Each has its own name and shared memory, or DDS would take the two for one machine.
        apart = f'hostname {role} && mount -t tmpfs none /dev/shm && exec "$@"'
        return [
            "ip",
            "netns",
            "exec",
            hosts[role],
            "unshare",
            "--mount",
            "--uts",
            "sh",
            "-c",
            apart,
            "sh",
            *command,
        ]

    environment = {name: value for name, value in os.environ.items() if name != PROFILE_VARIABLE}
    environment["ROS_STATIC_PEERS"] = ";".join(ADDRESSES.values())
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    with running(
        on("node", node_command("mono", {"image_transport": "compressed", "mono.patches": 192})),
        env=environment,
    ):
        printed = subprocess.check_output(
            on("camera", [sys.executable, "-c", CAMERA]), env=environment, cwd=tmp_path, text=True
        )
    assert printed.split() == ["True", "True"]
