"""Pieces of photographs laid over rendered solids at their true size, and lit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.rendering.scene import Solid
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask, kernel


@dataclass(frozen=True)
class Swatch:
    """A square of one surface, which is mirrored to cover any area."""

    rgb: Bytes
    metres_per_pixel: float


def paint(
    solids: Sequence[Solid],
    swatches: dict[int, Swatch],
    seen: Array,
    points: Floats,
    normals: Floats,
    world_from_camera: Floats,
) -> Floats:
    """HxWx3 colours, given each pixel's solid, point and normal in the camera's frame."""
    colours = np.zeros(points.shape, np.float32)
    for index, swatch in swatches.items():
        axes = solids[index].world_from_unit[:3, :3]
        to_pixels = (axes / np.linalg.norm(axes, axis=0)).T / swatch.metres_per_pixel
        _paint_solid(
            colours, seen == index, points, normals, to_pixels @ world_from_camera[:3], swatch.rgb
        )
    return colours


def light(
    colours: Floats, depth: Floats, normals: Floats, camera: Camera, random: np.random.Generator
) -> Bytes:
    """One soft light from above, and darker corners."""
    direction = random.normal([0, -1, -0.5], 0.5).astype(np.float32)
    direct = random.uniform(0.15, 0.5)
    shading = 1 + direct * (normals @ direction / np.linalg.norm(direction) - 0.3)
    # Inverse depth is linear over a plane, so only hollows lie behind their surroundings' mean.
    around = cv2.blur(1 / depth, (size := math.ceil(camera.width / 14) | 1, size))
    shading *= 1 - random.uniform(0.1, 0.4) * np.tanh(25 * (around * depth - 1)).clip(0)
    return (colours * shading[..., None]).clip(0, 255).astype(np.uint8)


@kernel
def _paint_solid(
    colours: Floats, where: Mask, points: Floats, normals: Floats, to_pixels: Floats, rgb: Bytes
) -> None:
    """The swatch is projected along whichever of the solid's axes the surface faces most."""
    place, last = np.empty(3), len(rgb) - 1.001
    for row, column in np.ndindex(where.shape):
        if not where[row, column]:
            continue
        facing, most = 0, -1.0
        for axis in range(3):
            place[axis], along = to_pixels[axis, 3], 0.0
            for other in range(3):
                place[axis] += to_pixels[axis, other] * points[row, column, other]
                along += to_pixels[axis, other] * normals[row, column, other]
            facing, most = (axis, abs(along)) if abs(along) > most else (facing, most)
        x = abs(place[1 if facing == 0 else 0] % (2 * last) - last)
        y = abs(place[1 if facing == 2 else 2] % (2 * last) - last)
        left, top = int(x), int(y)
        for channel in range(3):
            corners = rgb[top : top + 2, left : left + 2, channel]
            upper = corners[0, 0] * (left + 1 - x) + corners[0, 1] * (x - left)
            lower = corners[1, 0] * (left + 1 - x) + corners[1, 1] * (x - left)
            colours[row, column, channel] = upper * (top + 1 - y) + lower * (y - top)
