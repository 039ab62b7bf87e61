"""What `nav2-config` writes, on Nav2's real costmap and collision monitor, fed by the real node."""

import os
import time

import numpy as np
import pytest
import yaml
from ament_index_python.packages import get_package_share_path
from support.nav2 import robot_parameters

from benchmarks.course import ROOM, look
from depth_perception import Camera, Frame, Pipeline, load_backend
from depth_perception.geometry.poses import mounted_pose
from depth_perception.io.messages.standard import (
    TF_MESSAGE,
    Message,
    header_message,
    stamp_ns,
    transform_message,
)
from depth_perception.rendering.scene import box
from depth_perception.ros.conversion import message_class

pytestmark = pytest.mark.full
DISTRO = os.environ.get("ROS_DISTRO")
CAMERA, MOUNT = Camera.from_hfov(160, 120, 70), (0.3, 15, 0)
AHEAD, TURN, BACK, STILL = (0.3, 0.1), (0.0, 0.5), (-0.1, 0.0), (0.0, 0.0)
HALL = box((0, 0, 1.3), (14, 14, 2.6))
TWIST, GRID = "geometry_msgs/msg/Twist", "nav_msgs/msg/OccupancyGrid"
LOCAL, GLOBAL = "local_costmap/local_costmap", "global_costmap/global_costmap"
MONITOR = "collision_monitor"
LETHAL = 100
BLIND = np.full(CAMERA.shape, np.nan, np.float32)


def crate(front):
    return box((front + 0.1, 0, 0.15), (0.2, 0.2, 0.3))


def depth_of(*solids):
    return look(solids, MOUNT, camera=CAMERA).frame.depth


def lethal(cells, origin, resolution):
    """(N, 2) x and y of a costmap's obstacles."""
    return origin + (np.argwhere(cells == LETHAL)[:, ::-1] + 0.5) * resolution


@pytest.fixture(scope="module")
def parts():
    return pytest.importorskip("benchmarks.nav2_parts", reason="needs Nav2")


class Rig:
    """A robot in a namespace with its own TF tree, a lidar and a depth camera."""

    def __init__(self, robot, parts, cli):
        self.robot, self._parts, self._cli = robot, parts, cli
        self.depth, self.lidar_range = depth_of(HALL), np.inf
        self.node = robot.start("rgbd", {"backend": "passthrough", "base_frame": "base_link"})
        robot.node.create_timer(0.1, self._sense)

    def start(self, document, *names):
        own, merged = (self.robot.log.with_name(name) for name in ("own.yaml", "merged.yaml"))
        own.write_text(yaml.dump({self.robot.namespace: document}))
        assert self._cli("nav2-config", own, "--out", merged)[0] == 0
        log = self.robot.enter_context(self.robot.log.open("a"))
        for name in names:
            self.robot.enter_context(
                self._parts.running_part(name, self.robot.namespace, merged, log)
            )
            self._parts.activate(self.robot.node, name, self.robot.until)
            is_monitor = name == MONITOR
            topic = "cmd_vel" if is_monitor else f"{name.partition('/')[0]}/costmap"
            msgtype = message_class(TWIST if is_monitor else GRID)
            self.robot.node.create_subscription(msgtype, topic, self.robot.heard[name].append, 1)

    def expect(self, wanted, allowed):
        """Ask for a velocity until the monitor gives this answer."""
        twist = message_class(TWIST)()
        twist.linear.x, twist.angular.z = wanted
        if "cmd_vel_smoothed" not in self.robot.publishers:
            self.robot.advertise("cmd_vel_smoothed", TWIST)
        self.robot.next(
            MONITOR,
            lambda: self.robot.publishers["cmd_vel_smoothed"].publish(twist),
            lambda message: (message.linear.x, message.angular.z) == allowed,
        )

    def expect_marks(self, name, condition):
        """Wait for a costmap that was made from now on, and whose obstacles fit."""
        since_ns = time.time_ns()

        def fits(grid):
            cells = np.reshape(grid.data, (grid.info.height, grid.info.width))
            corner = grid.info.origin.position
            marks = lethal(cells, (corner.x, corner.y), grid.info.resolution)
            return stamp_ns(grid) > since_ns and condition(marks)

        self.robot.next(name, where=fits)

    def _sense(self):
        now_ns = time.time_ns()
        links = (
            ("odom", "base_link", np.eye(4)),
            ("base_link", "base_footprint", np.eye(4)),
            ("base_link", Frame.frame_id, mounted_pose(*MOUNT)),
        )
        # Ahead of time, so that nobody waits for TF on a busy machine.
        transforms = [
            transform_message(header_message(now_ns + 10**9, parent), child, pose)
            for parent, child, pose in links
        ]
        self.robot.send("tf", Message(TF_MESSAGE, transforms=transforms))
        behind = {"angle_min": 3.0, "angle_increment": 0.03, "ranges": [self.lidar_range] * 10}
        header = header_message(now_ns, "base_link")
        self.robot.send(
            "scan", Message("sensor_msgs/msg/LaserScan", header=header, range_max=9.0, **behind)
        )
        self.robot.show(Frame(CAMERA, depth=self.depth), now_ns)


@pytest.fixture
def rig(parts, robot, cli):
    return Rig(robot, parts, cli)


def test_the_monitor_stops_for_the_camera_and_still_for_the_lidar(rig):
    rig.start(robot_parameters(DISTRO), MONITOR)
    for stopping in (depth_of(HALL, crate(0.45)), BLIND):
        rig.depth = depth_of(HALL, crate(1.5))
        rig.expect(AHEAD, AHEAD)
        rig.depth = stopping
        rig.expect(AHEAD, STILL)
        # On Humble, the recoveries that turn and reverse go round the monitor.
        for way_out in (TURN, BACK) if DISTRO != "humble" else ():
            rig.expect(way_out, way_out)
            rig.expect(AHEAD, STILL)
    rig.depth = depth_of(HALL)
    rig.expect(BACK, BACK)
    rig.lidar_range = 0.4
    rig.expect(BACK, STILL)


def test_nav2s_own_parameter_file_works_once_merged(rig):
    text = (get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml").read_text()
    text = text.replace('"/local_costmap/', f'"{rig.robot.namespace}/local_costmap/')
    text = text.replace("use_sim_time: True", "use_sim_time: False")
    rig.start(yaml.safe_load(text), LOCAL, MONITOR)
    rig.depth = depth_of(HALL, crate(1.2))
    rig.expect_marks(LOCAL, lambda at: len(at) and np.abs(at - (1.2, 0)).max() < 0.15)
    rig.expect(AHEAD, AHEAD)
    rig.depth = BLIND
    rig.expect(AHEAD, STILL)
    rig.expect(TURN, STILL if DISTRO == "humble" else TURN)


def test_when_the_node_is_killed_jazzy_stops_and_humble_drives_on(rig):
    rig.start(robot_parameters(DISTRO), MONITOR)
    rig.expect(AHEAD, AHEAD)
    if DISTRO == "humble":
        rig.depth = depth_of(HALL, crate(0.45))
        rig.expect(AHEAD, STILL)
    rig.node.kill()
    rig.expect(AHEAD, AHEAD if DISTRO == "humble" else STILL)
    assert "[depth_perception_guard]: Latest source" in rig.robot.log.read_text()


def test_both_costmaps_mark_a_crate_and_clear_it_when_it_goes(rig):
    rig.start(robot_parameters(DISTRO), LOCAL, GLOBAL)
    rig.depth = depth_of(HALL, crate(1.5))
    for name in (LOCAL, GLOBAL):
        rig.expect_marks(name, lambda at: len(at) and np.abs(at - (1.5, 0)).max() < 0.15)
    rig.depth = depth_of(HALL)
    for name in (LOCAL, GLOBAL):
        rig.expect_marks(name, lambda at: not len(at))


def test_a_range_layer_marks_the_nearest_obstacle_and_not_a_clear_way(rig):
    document = robot_parameters(DISTRO)
    namespace = rig.robot.namespace
    costmap = document["local_costmap"]["local_costmap"]["ros__parameters"]
    costmap["plugins"] = ["ranges"]
    costmap["ranges"] = {
        "plugin": "nav2_costmap_2d::RangeSensorLayer",
        "topics": [f"{namespace}/depth_perception/nearest"],
    }
    costmap["depth_perception_layer"] = {"plugin": "nav2_costmap_2d::VoxelLayer", "enabled": False}
    rig.depth = depth_of(HALL, crate(1.0))
    rig.start(document, LOCAL)
    rig.expect_marks(LOCAL, lambda at: (np.abs(at - (1.0, 0)).max(axis=1) < 0.1).any())
    rig.depth = depth_of(HALL)
    for _ in range(5):
        rig.expect_marks(LOCAL, lambda at: not len(at))


def test_the_parts_answer_each_step_of_a_simulation(parts, ros):
    pipeline = Pipeline(load_backend("passthrough"), camera_height=0.3, camera_pitch_deg=15)
    with parts.Nav2Parts() as nav2:
        nav2.reset(mounted_pose(*MOUNT))
        for front, allowed in ((1.5, AHEAD), (0.45, STILL), (1.5, AHEAD)):
            result = pipeline(Frame(CAMERA, depth=depth_of(ROOM, crate(front))))
            step = nav2.step((5.0, 2.0, np.pi / 2), result, AHEAD)
            marks = lethal(step.grid, step.origin, step.resolution)
            assert np.abs(marks - (5.0, 2.0 + front)).max(axis=1).min() < 0.06
            assert step.velocity == allowed and nav2.allowed(TURN) == TURN
        nav2.reset(mounted_pose(*MOUNT))
        blind = pipeline(Frame(CAMERA, depth=BLIND))
        step = nav2.step((5.0, 2.0, 0.0), blind, AHEAD)
        assert step.velocity == STILL and not (step.grid == LETHAL).any()
