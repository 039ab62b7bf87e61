"""A simulated robot drives through furnished flats on nothing but its camera."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import course
from benchmarks.driving.costmaps import STEP_S, Nav2, open_nav2
from benchmarks.driving.flats import RADIUS_M, Flat, furnished_flat
from benchmarks.driving.planner import Planner
from benchmarks.figures import Figure, samples
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.geometry.poses import rotation_pose
from depth_perception.rendering.generator import Generator
from depth_perception.rendering.procedural.scene import Pose
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise
from depth_perception.result import Result

_SEEDS = range(50)
# The least percentage of goals, and the most collisions and falls.
_BARS = {"RGB-D": (95.0, 0), "mono": (80.0, 2)}
_LIMIT_S, _ARRIVED_M = 180, 0.25
# A robot that has stayed within this distance for this long is stuck for good.
_STUCK_M, _STUCK_S = 0.25, 40
_SENSOR_RANGE_M = (0.2, 10.0)
_PATCHES = 108
# A thing may lie anywhere in its cell of the costmap. Marks from colour are wider than their things.
_SENSOR_MARGIN_M, _COLOUR_MARGIN_M = 0.06, 0.03
_WHEEL_ERROR, _HEADING_DRIFT = 0.02, math.radians(0.5)


def run(data: Path) -> Iterator[Figure]:
    generator = scene_generator(data)
    bars = _BARS["mono"]
    with open_nav2() as nav2:
        for camera in ("RGB-D", "mono", "mono with odometry"):
            bars = _BARS.get(camera) or bars
            flats = (furnished_flat(generator, seed, camera == "RGB-D") for seed in _SEEDS)
            ends = Counter(drive(Robot(flat, camera), nav2) for flat in flats)
            title = f"{camera}, {len(_SEEDS)} flats, {nav2.name}"
            goals, accidents = 100 * ends["goal"] / len(_SEEDS), ends["collision"] + ends["fall"]
            yield Figure(f"{title}: goals reached", goals, "%", at_least=bars[0])
            yield Figure(f"{title}: collisions and falls", accidents, at_most=bars[1])
            yield Figure(f"{title}: stuck for good", ends["stuck"], at_most=0)
            # Odometry must do better than the run before it.
            bars = (goals + 100 / len(_SEEDS), accidents)


def scene_generator(data: Path) -> Generator:
    """With the furniture in `ASSETS`, or else simple shapes; and photographs for pictures and windows."""
    photos = (sample.frame.rgb for _, sample in samples(data / "nyu", 20, split="train"))
    return Generator(Path(assets) if (assets := os.environ.get("ASSETS")) else None, photos)


@dataclass
class Robot:
    """`pose` is the truth, and `odometry` what its wheels make of it."""

    flat: Flat
    camera: str

    def __post_init__(self) -> None:
        self.pose, self.odometry, self._frames = self.flat.start, Pose(0, 0), 0
        self._random = np.random.default_rng(round(1000 * self.flat.mount.height))
        self._wheel_scale = 1 + self._random.choice([-1, 1]) * _WHEEL_ERROR
        is_sensor = self.camera == "RGB-D"
        name, options = ("passthrough", {}) if is_sensor else ("mono", {"patches": _PATCHES})
        settings = {
            "obstacles.max_height": self.flat.mount.height + 0.1,
            "obstacles.max_range": 4 if is_sensor else 2,
            "corridor.width": 2 * RADIUS_M + 0.06,
        }
        self._pipeline = Pipeline(
            load_backend(name, threads=1, **options),
            outputs=["navigation"],
            **course.stated(self.flat.mount),
            **settings,
        )

    def look(self) -> Result:
        flat, self._frames = self.flat, self._frames + 1
        stamp_ns = round(self._frames * STEP_S * 1e9)
        if self.camera == "RGB-D":
            depth = add_sensor_noise(flat.depth(self.pose), SENSORS["stereo"], self._random)
            depth[(depth < _SENSOR_RANGE_M[0]) | (depth > _SENSOR_RANGE_M[1])] = np.nan
            return self._pipeline(Frame(flat.depth_camera, depth=depth, stamp_ns=stamp_ns))
        wheels = rotation_pose((0, 0, self.odometry.yaw))
        wheels[:2, 3] = self.odometry[:2]
        pose = wheels @ flat.base_from_optical if "odometry" in self.camera else None
        rgb = flat.picture(self.pose, self._frames)
        return self._pipeline(Frame(flat.camera, rgb, stamp_ns=stamp_ns, pose=pose))

    def move(self, speed: float, turn_rate: float) -> None:
        metres, turn = speed * STEP_S, turn_rate * STEP_S
        self.pose = self.pose.at(turn=turn / 2).at(metres, turn=turn / 2)
        metres *= self._wheel_scale + self._random.normal(0, _WHEEL_ERROR)
        turn += _HEADING_DRIFT * abs(metres) + turn * self._random.normal(0, _WHEEL_ERROR)
        self.odometry = self.odometry.at(turn=turn / 2).at(metres, turn=turn / 2)


def drive(robot: Robot, nav2: Nav2) -> str:
    """How the course ends: "goal", "collision", "fall", "stuck" or "out of time"."""
    margin = RADIUS_M + (_SENSOR_MARGIN_M if robot.camera == "RGB-D" else _COLOUR_MARGIN_M)
    flat, planner, trail = robot.flat, Planner(robot.pose, robot.flat.goal, margin), []
    nav2.reset(flat.base_from_optical)
    for _ in range(round(_LIMIT_S / STEP_S)):
        pose, result = robot.pose, robot.look()
        occupied = nav2.observe((pose.x, pose.y, pose.yaw), result)
        wanted = planner.command(pose, occupied)
        if (allowed := nav2.allowed(wanted)) != wanted:
            allowed = nav2.allowed(planner.refused(pose, wanted))
        robot.move(*allowed)
        trail.append(robot.pose[:2])
        if flat.clearance(robot.pose) < RADIUS_M:
            return "collision"
        if flat.has_fallen(robot.pose):
            return "fall"
        if math.dist(robot.pose[:2], flat.goal[:2]) < _ARRIVED_M:
            return "goal"
        if len(last := np.array(trail[-round(_STUCK_S / STEP_S) :])) < len(trail) and (
            np.linalg.norm(last - last[-1], axis=1).max() < _STUCK_M
        ):
            return "stuck"
    return "out of time"
