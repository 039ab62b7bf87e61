"""Whole rooms at their true size, from viewpoints that hand-held photographs lack.

A robot's camera is low, often wide, and sometimes an arm's length over a table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception.geometry.poses import mounted_pose
from depth_perception.rendering.scene import Solid, box
from depth_perception.utils.arrays import Floats

FLOOR, CEILING, WALLS = range(3)
"""The first three solids of an interior. The others are things in it."""


@dataclass(frozen=True)
class Interior:
    solids: list[Solid]
    world_from_camera: Floats


def random_interior(random: np.random.Generator, meshes: Sequence[Path]) -> Interior:
    """The camera stands over the origin and looks along x."""
    yaw = random.uniform(0, math.pi)
    length, width = np.exp(random.uniform(math.log(3), math.log(10), 2))
    width = random.uniform(1.3, 2.5) if random.random() < 0.15 else width  # a corridor
    height = random.uniform(2.4, 3.1)
    turn = box((0, 0, 0), (1, 1, 1), yaw).world_from_unit[:3, :3]
    middle = turn @ (random.uniform(-0.35, 0.35, 3) * [length, width, 0])

    def in_room(x: float, y: float, z: float) -> Floats:
        return middle + turn @ [x, y, z]

    solids = [
        box((0, 0, -0.5), (40, 40, 1), yaw),
        box((0, 0, height + 0.5), (40, 40, 1), yaw),
        box(in_room(0, 0, height / 2), (length, width, height + 1), yaw),
    ]
    for _ in range(random.integers(3, 14)):
        size = random.uniform([0.4, 0.05, 0.4], [1.8, 0.7, 2.1])
        along, side = random.uniform(-0.5, 0.5), random.choice([-0.5, 0.5])
        if random.random() < 0.5:
            centre = in_room(along * length, side * (width - size[1]), size[2] / 2)
        else:
            size = size[[1, 0, 2]]
            centre = in_room(side * (length - size[0]), along * width, size[2] / 2)
        if math.hypot(*centre[:2]) > 1.2:
            solids.append(box(centre, size, yaw))

    if random.random() < 0.25:
        over, pitch = random.uniform(0.25, 0.8), random.uniform(20, 85)
        spot = np.array([over / math.tan(math.radians(pitch)), 0, 0])
        solids += _table(random, spot, 0.74)
        for _ in range(random.integers(2, 12)):
            foot = spot + random.uniform([-0.3, -0.3, 0.74], [0.3, 0.3, 0.74])
            solids.append(_thing(random, meshes, foot, random.uniform(0.06, min(0.25, over * 0.6))))
        return Interior(solids, mounted_pose(0.74 + over, pitch, random.normal(0, 5)))

    for _ in range(random.integers(2, 12)):
        distance, bearing = random.uniform(0.9, 5), random.normal(0, 0.6)
        foot = distance * np.array([math.cos(bearing), math.sin(bearing), 0])
        if distance > 1.5 and random.random() < 0.25:
            solids += _table(random, foot, random.uniform(0.4, 0.8))
        else:
            solids.append(
                _thing(random, meshes, foot, random.uniform(0.15, min(1.3, distance / 2)))
            )
    pose = mounted_pose(random.uniform(0.1, 1.3), random.uniform(-10, 30), random.normal(0, 3))
    return Interior(solids, pose)


def _table(random: np.random.Generator, foot: Floats, height: float) -> list[Solid]:
    size, yaw = random.uniform([0.7, 0.7, 0.02], [1.6, 1.0, 0.06]), random.uniform(0, math.pi)
    top = box(np.add(foot, [0, 0, height - size[2] / 2]), size, yaw)
    corners = [top.world_from_unit @ [x, y, 0, 1] for x in (-0.45, 0.45) for y in (-0.45, 0.45)]
    leg = (0.05, 0.05, height - size[2])
    return [top, *(box((x, y, leg[2] / 2), leg, yaw) for x, y, _, _ in corners)]


def _thing(random: np.random.Generator, meshes: Sequence[Path], foot: Floats, size: float) -> Solid:
    """A mesh or a block, standing on `foot`."""
    mesh = meshes[int(random.integers(len(meshes)))] if meshes and random.random() < 0.5 else None
    sizes = size * (np.ones(3) if mesh else np.exp(random.uniform(math.log(0.15), 0, 3)))
    centre = np.add(foot, [0, 0, sizes[2] * (0.3 if mesh else 0.5)])
    return Solid(box(centre, sizes, random.uniform(0, 2 * math.pi)).world_from_unit, mesh)
