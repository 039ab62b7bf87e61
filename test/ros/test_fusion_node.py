"""fusion_node in a process of its own."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest
from support.robot import WARN, cloud_xyz

from benchmarks import tour
from depth_perception.geometry.poses import mounted_pose, transform_points
from depth_perception.io.messages.standard import header_message, transform_message
from depth_perception.rendering.mesh_files import read_mesh
from depth_perception.ros.conversion import to_ros

pytestmark = pytest.mark.full
CAMERA = tour.CAMERA.resized(320, 240)
SETTINGS = {"map.voxel_size": 0.02, "map.period": 0.2}


@pytest.fixture(scope="module")
def frames():
    return list(tour.frames(8, CAMERA, turns=0.1))


def test_it_tracks_publishes_saves_and_resets(robot, frames, tmp_path):
    (taken := tmp_path / "room.ply").write_text("earlier")
    robot.start("fusion", {**SETTINGS, "map.file": taken})
    robot.listen("map")
    assert "empty" in robot.trigger("save").message
    robot.next("map", lambda: robot.show(frames[0]), lambda message: message.width)
    walk = itertools.cycle(frames + frames[::-1])
    robot.until(lambda: int(robot.value("frames_fused") or 0) > 20, lambda: robot.show(next(walk)))
    cloud = robot.next("map", lambda: robot.show(frames[3]))
    assert cloud.header.frame_id == f"{robot.namespace[1:]}/fusion_map"
    true_from_map = frames[0].pose @ np.linalg.inv(mounted_pose(0))
    assert (
        np.percentile(tour.distances(transform_points(true_from_map, cloud_xyz(cloud))), 95) < 0.03
    )

    elsewhere = list(tour.frames(2, CAMERA, turns=1))[1]
    robot.expect(WARN, "tracking was lost", lambda: robot.show(elsewhere))
    assert "discard the map" in robot.set("map.voxel_size", 0.05).reason
    assert not robot.set("map.file", "room.txt").successful
    assert robot.transition("deactivate")
    saved = robot.trigger("save")
    assert (saved.success, saved.message) == (True, str(tmp_path / "room-2.ply"))
    assert len(read_mesh(Path(saved.message)).triangles) > 10_000 and taken.read_text() == "earlier"

    assert robot.transition("activate")
    robot.heard["map"].clear()
    assert robot.trigger("reset").success
    robot.until(lambda: any(message.width == 0 for message in robot.heard["map"]))
    assert robot.set("map.voxel_size", 0.05).successful


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_map_is_saved_on_exit_unless_it_has_just_been(robot, frames, tmp_path, is_saved):
    process = robot.start("fusion", {**SETTINGS, "map.file": tmp_path / "room.ply"})
    robot.until(lambda: int(robot.value("frames_fused") or 0) > 3, lambda: robot.show(frames[0]))
    if is_saved:
        assert robot.transition("deactivate") and robot.trigger("save").success
    process.terminate()
    assert process.wait(60) == 0
    (saved,) = tmp_path.glob("*.ply")
    assert len(read_mesh(saved).triangles) > 10_000


def test_poses_come_from_real_tf_even_when_a_bag_starts_again(robot, frames, tmp_path):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs a full ROS")
    robot.start("fusion", {**SETTINGS, "map.world_frame": "odom", "map.file": tmp_path / "a.ply"})
    robot.listen("map")
    broadcaster = tf2_ros.TransformBroadcaster(robot.node)
    fixed = transform_message(header_message(1, "base"), "eye", np.eye(4))
    tf2_ros.StaticTransformBroadcaster(robot.node).sendTransform(to_ros(fixed))

    def show():
        frame, stamp = next(walk), next(stamps)
        broadcaster.sendTransform(
            to_ros(transform_message(header_message(stamp, "odom"), "base", frame.pose))
        )
        robot.show(dataclasses.replace(frame, frame_id="eye"), stamp)

    walk = itertools.cycle(frames)
    for start_s in (1000, 10):
        stamps, goal = (
            itertools.count(start_s * 10**9, 10**8),
            int(robot.value("frames_fused") or 0) + 15,
        )
        robot.until(
            lambda goal=goal: int(robot.value("frames_fused") or 0) > goal, show, timeout=30
        )
    cloud = robot.next("map", show)
    assert (
        cloud.header.frame_id == "odom"
        and np.percentile(tour.distances(cloud_xyz(cloud)), 99) < 0.02
    )
