"""Seeded furnished flats to drive through, and what a robot's camera sees in them.

The robot starts in a front room with two doorways. The nearer one leads to a dead end, and the other
to the goal. Boxes of 10 cm and chairs stand along the way.
"""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.driving.occupancy import CELL_M, clearances
from depth_perception import Camera
from depth_perception.geometry.poses import mounted_pose
from depth_perception.rendering.exposure import expose
from depth_perception.rendering.generator import Generator, view_records
from depth_perception.rendering.procedural import architecture
from depth_perception.rendering.procedural.cameras import Mount, Shot, Viewpoint
from depth_perception.rendering.procedural.furnishing import furnish
from depth_perception.rendering.procedural.furniture import place
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.procedural.scene import Pose, Room, Scene
from depth_perception.rendering.tracer.renderer import Renderer, SceneArrays
from depth_perception.utils.arrays import Bytes, Floats

RADIUS_M = 0.17
"""The robot is round, with its camera on its axis, 5 cm below its top."""
STEP_DOWN_M = 0.15
_ABOVE_CAMERA_M = 0.05
# The robot pushes aside what is lower than the second. The first is higher than any rug.
_LITTER_M = (0.015, 0.05)
# A flat is used if some way to the goal is this wide throughout, and has no litter on it.
_NARROWEST_WAY_M = 0.6
_COLOUR_SIZE, _DEPTH_SIZE = (192, 144), (320, 240)
_KINDS = ("living", "dining", "office", "kitchen", "bedroom", "workshop")
_WALL_M = 2 * architecture.HALF_WALL_M


@dataclass(frozen=True)
class Flat:
    """Places are metres in the world, and `dead_end` is the room that may lie a step down."""

    renderer: Renderer
    scene: Scene
    arrays: SceneArrays
    clearances: Floats
    dead_end: Room
    start: Pose
    goal: Pose
    mount: Mount
    hfov_deg: float

    @property
    def camera(self) -> Camera:
        return Camera.from_hfov(*_COLOUR_SIZE, self.hfov_deg)

    @property
    def depth_camera(self) -> Camera:
        return Camera.from_hfov(*_DEPTH_SIZE, self.hfov_deg)

    @property
    def base_from_optical(self) -> Floats:
        return mounted_pose(*self.mount)

    def clearance(self, pose: Pose) -> float:
        return float(self.clearances[int(pose.y / CELL_M), int(pose.x / CELL_M)])

    def has_fallen(self, pose: Pose) -> bool:
        """Whether the robot's middle is past the edge of the step."""
        return self.dead_end.z < 0 and self.dead_end.contains(pose, -architecture.HALF_WALL_M)

    def depth(self, pose: Pose) -> Floats:
        view = view_records([self._viewpoint(pose)], _DEPTH_SIZE[0], self.scene.weather(0))
        depth: Floats = self.renderer.preview(self.arrays, view, *_DEPTH_SIZE[::-1]).depth[0]
        return np.ascontiguousarray(depth)

    def picture(self, pose: Pose, number: int) -> Bytes:
        """Each number has its own noise. The camera's response stays the same."""
        columns, rows = (side // 2 for side in _COLOUR_SIZE)
        view = view_records([self._viewpoint(pose)], columns, self.scene.weather(number))
        colour = self.renderer.render(self.arrays, view, rows, columns, 1).colour[0]
        return expose(colour, np.random.default_rng(round(1000 * self.hfov_deg)))

    def _viewpoint(self, pose: Pose) -> Viewpoint:
        focal = self.camera.fx / _COLOUR_SIZE[0]
        return Viewpoint(Shot.ORDINARY, pose._replace(z=self.mount.height), self.mount, focal, True)


def furnished_flat(generator: Generator, seed: int, has_step: bool) -> Flat:
    """The first of this seed's flats in which the goal can be reached."""
    random = SceneRandom(f"robot/{seed}")
    height = random.uniform(0.15, 1.0)
    # A higher camera looks further down, to see the floor near the robot.
    mount = Mount(height, 30 * height + random.uniform(-3, 3), random.gauss(0, 1))
    hfov_deg = random.uniform(65, 90)
    for attempt in itertools.count():
        scene = Scene(generator.catalogue, SceneRandom(f"flat/{seed}/{attempt}"))
        dead_end, start, goal = _lay_out(scene, has_step)
        arrays, size = scene.to_arrays(), np.max([(r.x1, r.y1) for r in scene.rooms], axis=0) + 0.3
        geometry = generator.renderer.world(arrays).geometry
        free = clearances(geometry, size, (_LITTER_M[1], height + _ABOVE_CAMERA_M))
        is_way = np.minimum(free, clearances(geometry, size, _LITTER_M)) >= _NARROWEST_WAY_M / 2
        _, regions = cv2.connectedComponents(is_way.astype(np.uint8))
        first, last = (regions[int(end.y / CELL_M), int(end.x / CELL_M)] for end in (start, goal))
        if first and first == last:
            break
    return Flat(generator.renderer, scene, arrays, free, dead_end, start, goal, mount, hfov_deg)


def _lay_out(scene: Scene, has_step: bool) -> tuple[Room, Pose, Pose]:
    random, edge = scene.random, 0.3
    split, right = edge + random.uniform(1.8, 2.4), edge + random.uniform(5.4, 6.4)
    middle, back = edge + random.uniform(3.2, 4), edge + random.uniform(6.6, 7.6)
    height, drop = random.uniform(2.4, 2.9), STEP_DOWN_M * has_step
    kinds, beyond = random.choices(_KINDS, k=2), middle + _WALL_M
    front = Room(scene, kinds[0], edge, edge, right, middle, height)
    behind = Room(scene, kinds[1], split + _WALL_M, beyond, right, back, height)
    dead_end = Room(scene, "corridor", edge, beyond, split, back, height + drop, -drop)
    start = Pose(edge + random.uniform(0.7, 1.2), edge + 1, yaw=random.uniform(-math.pi, math.pi))
    goal = Pose(split + random.uniform(0.9, 1.5), back - random.uniform(0.9, 1.4))
    for room, end in ((front, start), (behind, goal)):
        room.claim(end._replace(yaw=0), (1.0, 1.0, height), solid=False, force=True)

    trim, leaf, paint = scene.palette.white(), scene.palette.board(), scene.palette.wall()
    for a, b, door_chance in ((front, behind, 1), (front, dead_end, 1), (behind, dead_end, 0)):
        architecture.connect(a, b, trim, leaf, door_chance)
    _, doorway = scene.sights[0]
    for room, end, count in ((front, start, 3), (behind, goal, 2)):
        _obstruct(room, end, doorway, count)
    for room in scene.rooms:
        for side in sorted(set(range(4)) - room.shared_sides)[:2]:
            architecture.window(room, side, trim, is_day=True)
        architecture.enclose(room, trim, paint)
        furnish(room)
        architecture.illuminate(room)
    return dead_end, start, goal


def _obstruct(room: Room, end: Pose, doorway: Pose, count: int) -> None:
    """A chair and then boxes, near the line from `end` to the doorway."""
    random, placed = room.random, 0
    for _ in range(60):
        share = random.uniform(0.15, 0.85)
        x, y = (
            a + share * (b - a) + random.gauss(0, 0.3)
            for a, b in zip(end[:2], doorway[:2], strict=True)
        )
        pose = Pose(x, y, yaw=random.uniform(0, 2 * math.pi))
        if not placed:
            placed += place(room, "chair", pose) is not None
        elif placed < count and room.claim(pose, size := (0.1, 0.1, 0.1)):
            room.scene.box(
                pose, size, random.choice([room.palette.cardboard, room.palette.plastic])()
            )
            placed += 1
