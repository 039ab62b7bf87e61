"""The four launch files, with the real `ros2 launch`, on a colcon build of this checkout."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.files import write_folder
from support.robot import ERROR

from depth_perception.weights import shipped

pytestmark = pytest.mark.full
ROOT = Path(__file__).parents[2]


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
        script = 'source install/setup.bash && exec ros2 launch depth_perception "$@"'
        return robot.launch(
            ["bash", "-c", script, "bash", name, *given],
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


def test_rgbd_follows_the_realsense_drivers_names(launch, robot, photo):
    launch(robot, "rgbd.launch.py", backend="passthrough")
    robot.expect(ERROR, "/camera/camera/depth/image_rect_raw")
    assert robot.node.count_subscribers("/camera/camera/depth/camera_info") == 1


def test_realsense_plays_a_recording(launch, robot, data):
    launch(
        robot,
        "realsense.launch.py",
        recording=data / "bags" / "realsense_single_depth_color_640x480.bag",
    )
    robot.listen("depth/image")
    assert robot.next("depth/image").width == 640


def test_replay_prints_scores_and_ends(launch, robot, photo, tmp_path):
    frame = dataclasses.replace(photo, depth=np.full((480, 640), 3, np.float32))
    folder = write_folder(
        tmp_path / "my set", frame.camera, dict.fromkeys("abcdef", (frame.rgb, frame.depth))
    )
    assert launch(robot, "replay.launch.py", input=folder, rate=5).wait(120) == 0
    log = robot.log.read_text()
    assert "abs_rel" in log and "published 6 frames" in log and "process has died" not in log
    assert "[ERROR]" not in log


def test_replay_fails_on_a_missing_recording(launch, robot):
    assert launch(robot, "replay.launch.py", input="nope").wait(60) == 1
    assert "nope: no such file" in robot.log.read_text()
