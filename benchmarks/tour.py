"""A camera carried round a furnished room of 5 by 4 metres, with exact depth and poses."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from depth_perception import Camera, Frame
from depth_perception.geometry.poses import mounted_pose, rotation_pose, transform_points
from depth_perception.io.writers.folder import FolderWriter
from depth_perception.rendering.scene import box, render
from depth_perception.utils.arrays import Floats

CAMERA = Camera.from_hfov(640, 480, 65)
ROOM = [
    box((0, 0, 1.3), (5, 4, 2.6)),
    box((2.2, 0.4, 0.9), (0.6, 1.2, 1.8)),
    box((1.5, -1.2, 0.25), (0.5, 0.5, 0.5), 0.5),
    box((-0.5, 1.6, 0.4), (2.0, 0.8, 0.8)),
    box((-1.7, -0.8, 0.72), (0.9, 1.4, 0.06), 0.2),
    box((0.1, -1.8, 1.4), (1.2, 0.4, 0.3)),
]
_TILES = np.random.default_rng(0).integers(40, 220, (41, 43, 47, 3), np.uint8)


def frames(
    count: int, camera: Camera = CAMERA, turns: float = 3.0, radius: float = 0.3
) -> Iterator[Frame]:
    """It circles the room's middle looking outwards, and pitches from the floor to the ceiling."""
    for index in range(count):
        share = (index + 0.3) / count
        pose = mounted_pose(1.3, 15 * turns * (1 - 2 * share) + 5)
        pose[0, 3] = radius
        pose = rotation_pose([0, 0, 2 * math.pi * turns * share]) @ pose
        yield view(camera, pose)


def view(camera: Camera, pose: Floats) -> Frame:
    """The room from a (4, 4) world_from_optical pose."""
    depth, _ = render(ROOM, camera, pose)
    x, y = camera.slopes()
    points = np.stack([x * depth, y[:, None] * depth, depth], axis=-1)
    tiles = np.floor(transform_points(pose, points) / 0.13 + 0.41).astype(int) % _TILES.shape[:3]
    return Frame(camera, _TILES[tuple(np.moveaxis(tiles, -1, 0))], depth, pose=pose)


def write(folder: Path, given: Iterable[Frame]) -> Path:
    writer, lines = FolderWriter(folder), []
    for frame in given:
        lines.append(" ".join([f"{writer.count:06d}", *map(str, frame.pose.ravel())]))
        writer.add(frame.camera, frame.rgb, depth=frame.depth)
    (folder / "poses.txt").write_text("\n".join(lines), encoding="utf-8")
    return folder


def distances(points: Floats) -> Floats:
    """To the nearest true surface."""
    nearest = np.full(len(points), np.inf)
    for solid in ROOM:
        sizes = np.linalg.norm(solid.world_from_unit[:3, :3], axis=0)
        beyond = (
            np.abs(transform_points(np.linalg.inv(solid.world_from_unit), points)) - 0.5
        ) * sizes
        signed = np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(None, 0)
        nearest = np.minimum(nearest, np.abs(signed))
    return nearest
