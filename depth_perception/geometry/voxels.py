"""Cubic grids, indexed x, y, z. A voxel is solid if any part of the object lies in it."""

import math
from dataclasses import dataclass

import numpy as np

from depth_perception.geometry.mesh import Mesh
from depth_perception.utils.arrays import Array, Floats, Mask, kernel


@dataclass(frozen=True)
class Cube:
    """The space that a grid covers."""

    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)
    side: float = 1.0

    @classmethod
    def around(cls, low: Floats, high: Floats) -> "Cube":
        x, y, z = map(float, (low + high) / 2)
        return cls((x, y, z), float((high - low).max()))

    def world_from_grid(self, resolution: int) -> Floats:
        """(4, 4); whole indices are the voxels' centres."""
        pose = np.diag([*[self.side / resolution] * 3, 1.0])
        pose[:3, 3] = np.add(self.centre, self.side * (0.5 / resolution - 0.5))
        return pose


def mesh_to_voxels(mesh: Mesh, cube: Cube, resolution: int) -> Mask:
    """The surface and what it encloses. Lines along the three axes vote, so small holes do not leak."""
    corners = mesh.moved(np.linalg.inv(cube.world_from_grid(resolution))).vertices[mesh.triangles]
    corners, solid = corners.astype(float), np.zeros((resolution,) * 3, bool)
    votes = np.zeros(solid.shape, np.int8)
    for order in ([0, 1, 2], [1, 2, 0], [2, 0, 1]):
        votes += _vote(corners[..., order].copy(), resolution).transpose(np.argsort(order))
    _mark_surface(solid, corners)
    return solid | (votes > 0)


def coarsened(grid: Array, resolution: int) -> Array:
    """Each voxel takes the largest of those inside it."""
    step = len(grid) // resolution
    for _ in range(3):
        grid = grid.reshape(resolution, step, *grid.shape[1:]).max(1).transpose(1, 2, 0)
    return np.ascontiguousarray(grid)


def in_other_cube(grid: Array, cube: Cube, other: Cube) -> Array:
    """By nearest voxel; zero outside the first cube."""
    size = len(grid)
    change = np.linalg.inv(cube.world_from_grid(size)) @ other.world_from_grid(size)
    grid = np.pad(grid, 1)
    for axis in range(3):
        indices = np.rint(np.arange(size) * change[axis, axis] + change[axis, 3]).astype(int)
        grid = grid.take(indices + 1, axis, mode="clip")
    return grid


def shell(solid: Mask) -> Mask:
    """The voxels with a face in the open."""
    padded, inner = np.pad(solid, 1), np.s_[1:-1, 1:-1, 1:-1]
    sides = [np.roll(padded, step, axis)[inner] for axis in range(3) for step in (-1, 1)]
    return solid & ~np.logical_and.reduce(sides)


@kernel
def _vote(corners: Floats, size: int) -> Array:
    """Along the last axis: 1 inside and -1 outside; 0 on a line that leaves through a hole."""
    crossings = np.zeros((size, size, size + 1), np.uint8)
    for triangle in corners:
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = triangle[0], triangle[1], triangle[2]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 2, size)):
            for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 2, size)):
                # Off centre, or a line would meet both triangles of an edge in a symmetric mesh.
                across, up = x + 1.7e-4 - ax, y + 3.1e-4 - ay
                b = (across * (cy - ay) - (cx - ax) * up) / area
                c = ((bx - ax) * up - across * (by - ay)) / area
                if b >= 0 and c >= 0 and b + c <= 1:
                    z = math.ceil(az + b * (bz - az) + c * (cz - az))
                    crossings[x, y, min(max(z, 0), size)] ^= 1
    votes = np.zeros((size, size, size), np.int8)
    for x, y in np.ndindex(size, size):
        if crossings[x, y].sum() % 2 == 0:
            inside = 0
            for z in range(size):
                inside ^= crossings[x, y, z]
                votes[x, y, z] = 2 * inside - 1
    return votes


@kernel
def _mark_surface(solid: Mask, corners: Floats) -> None:
    last = len(solid) - 1
    index = np.empty(3, np.int64)
    for triangle in corners:
        first, second = triangle[1] - triangle[0], triangle[2] - triangle[0]
        steps = int(3 * max(np.abs(first).max(), np.abs(second).max())) + 1
        for along in range(steps + 1):
            for across in range(steps + 1 - along):
                for axis in range(3):
                    place = (
                        triangle[0, axis] + (along * first[axis] + across * second[axis]) / steps
                    )
                    index[axis] = min(max(int(place + 0.5), 0), last)
                solid[index[0], index[1], index[2]] = True
