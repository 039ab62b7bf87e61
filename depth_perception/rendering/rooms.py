"""Random furnished rooms, with exact depth and a shaded picture."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.frame import Frame
from depth_perception.geometry.poses import mounted_pose
from depth_perception.geometry.surface import depth_to_normals
from depth_perception.rendering.scene import Solid, box, render
from depth_perception.rendering.sensor_noise import smooth_noise
from depth_perception.utils.arrays import Array, Bytes, Floats


def random_room(
    random: np.random.Generator, meshes: Sequence[Path], width: int, height: int
) -> Frame:
    """A window of `width` x `height` pixels from a camera of ordinary resolution."""
    focal = random.uniform(380, 1000)
    camera = Camera(
        width,
        height,
        focal,
        focal,
        width / 2 + random.normal(0, 100),
        height / 2 + random.normal(0, 80),
    )
    pose = mounted_pose(random.uniform(0.15, 1.7), random.uniform(-8, 40), random.normal(0, 6))
    reach = math.exp(random.uniform(math.log(1.2), math.log(6)))
    solids = [
        box(
            (0, 0, 1.4),
            (2 * reach, 2 * reach * random.uniform(0.7, 1.5), 2.8),
            random.uniform(0, math.pi),
        )
    ]
    for _ in range(random.integers(2, 16)):
        solids.append(_random_solid(random, meshes, camera, pose, reach))
    depth, seen = render(solids, camera, pose)
    depth = (depth * (1 + _relief(seen, len(solids), random) / focal)).astype(np.float32)
    return Frame(camera, shade(depth, seen, camera, random), depth)


def shade(depth: Floats, seen: Array, camera: Camera, random: np.random.Generator) -> Bytes:
    """Lambertian surfaces under one distant light; about half carry a pattern that has no depth."""
    light = random.normal([0, -0.6, -0.8], 0.5)
    facing = np.nan_to_num(depth_to_normals(depth, camera)) @ (light / np.linalg.norm(light))
    ambient = random.uniform(0.15, 0.7)
    count = int(seen.max()) + 2
    pattern = np.tanh(
        smooth_noise(camera.shape, random.uniform(1, 10), random) * random.uniform(0.5, 8)
    )
    contrast = np.where(random.random(count) < 0.5, random.uniform(0, 0.5, count), 0)
    brightness = (ambient + (1 - ambient) * facing.clip(0)) * (1 + contrast[seen] * pattern)
    colour = random.uniform(0.7, 1, (count, 3)) * random.uniform(40, 230, (count, 1))
    image = cv2.GaussianBlur(
        (colour[seen] * brightness[..., None]).astype(np.float32), (0, 0), random.uniform(0.4, 1.2)
    )
    return (
        (image + random.normal(0, random.uniform(0.5, 3), image.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )


def _relief(seen: Array, solids: int, random: np.random.Generator) -> Floats:
    """The detail that a denoiser must keep, in pixels' footprints: each kind on some of the solids."""
    rows, columns = np.indices(seen.shape, np.float32)

    def field(size_px: float) -> Floats:
        return smooth_noise(seen.shape, size_px, random) * size_px

    def stripes() -> Floats:
        angle = random.choice([0, math.pi / 2]) + random.normal(0, 0.4)
        along = rows * math.cos(angle) + columns * math.sin(angle) + 400
        return random.normal(0, 1, 200)[
            np.searchsorted(np.cumsum(random.exponential(random.uniform(5, 30), 199)), along)
        ]

    kinds = (
        (0.3, 0.9, field(random.uniform(6, 20))),  # swells
        (0.15, 0.5, field(random.uniform(1.5, 6))),  # dents
        (0.2, 1.2, np.abs(field(random.uniform(4, 14)))),  # folds
        (0.3, 14.0, stripes()),  # slats, grooves and mouldings
        (
            0.2,
            25.0,
            field(random.uniform(3, 12)) > random.uniform(0, 12),
        ),  # small things lying on it
    )
    relief = np.zeros(seen.shape)
    for share, height, pattern in kinds:
        heights = np.where(random.random(solids) < share, height * random.random(solids) ** 1.5, 0)
        # The first solid is the room, whose walls and floor are mostly bare.
        heights[0] *= random.random() < 0.3
        relief -= pattern * heights[seen]
    return relief


def _random_solid(
    random: np.random.Generator, meshes: Sequence[Path], camera: Camera, pose: Floats, reach: float
) -> Solid:
    """Somewhere in view: a mesh, a block, a board or a rod."""
    z = random.uniform(0.45, 1) * reach
    x, y = (random.choice(slopes) for slopes in camera.slopes())
    extent = z * random.uniform(0.08, 0.55)
    is_mesh = bool(meshes) and random.random() < 0.6
    proportions = (
        np.full(3, 1.5)
        if is_mesh
        else np.exp(random.uniform(math.log(0.03), 0, 3) * random.integers(0, 2, 3))
    )
    solid = box(
        (pose @ [x * z, y * z, z, 1])[:3],
        extent * proportions * random.uniform(0.6, 1, 3),
        random.uniform(0, 6.3),
    )
    if is_mesh or random.random() < 0.3:
        solid.world_from_unit[:3, :3] = (
            cv2.Rodrigues(random.normal(0, 1.5, 3))[0] @ solid.world_from_unit[:3, :3]
        )
    return Solid(
        solid.world_from_unit, meshes[int(random.integers(len(meshes)))] if is_mesh else None
    )
