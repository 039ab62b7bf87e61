"""The visual hull: the space that falls inside every silhouette."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from depth_perception.errors import InputError
from depth_perception.geometry.poses import transform_points
from depth_perception.geometry.voxels import Cube
from depth_perception.reconstruction.three_views.views import View
from depth_perception.utils.arrays import Array, Floats, Mask, kernel

FINE = 128
"""Voxels along the finest grid. Distances are counted in them."""
_SEARCH = 64


class Hull:
    def __init__(self, views: Sequence[View], cube: Cube) -> None:
        self.cube = cube
        self.views = [view.close_up(cube) for view in views]
        self._to_pixels = np.stack([v.projection @ cube.world_from_grid(FINE) for v in self.views])
        self.margins = np.stack([_margin(view, cube) for view in self.views])
        """For each view, how far each pixel's ray lies inside the silhouette, at a depth of one."""

    @classmethod
    def tight(cls, views: Sequence[View]) -> "Hull":
        """In the least cube that holds it. The object is taken to be near the origin."""
        reach = max(_reach(view) for view in views)
        cube = Cube(side=2.3 * reach)
        for spare in (1.15, 1.0):
            inside = np.argwhere(cls(views, cube).distances(_SEARCH) > -FINE / _SEARCH / 2)
            if not len(inside):
                raise InputError(
                    "the three silhouettes share no space: they must show one object, turned by "
                    "120 degrees at a time"
                )
            ends = np.array([inside.min(0) - 0.5, inside.max(0) + 0.5])
            found = Cube.around(*transform_points(cube.world_from_grid(_SEARCH), ends))
            cube = Cube(found.centre, found.side * spare)
        return cls(views, cube)

    @functools.cached_property
    def fine(self) -> Floats:
        return self.distances(FINE)

    def distances(self, resolution: int) -> Floats:
        """How far each voxel's centre is inside; negative outside."""
        return _distances(self.margins, self._to_pixels, resolution)

    def shares(self, distances: Floats) -> Floats:
        """How much of each voxel of that grid is inside."""
        return _shares(self.margins, self._to_pixels, distances)

    def front_depths(self) -> Floats:
        """For each view, the depth at which each ray enters; NaN where it misses."""
        return np.stack(
            [
                _entries(
                    self.margins,
                    self._to_pixels,
                    index,
                    self._from_pixels(index),
                    view.depth_of(self.cube),
                    self.cube.side,
                )
                for index, view in enumerate(self.views)
            ]
        )

    def _from_pixels(self, index: int) -> Floats:
        return np.linalg.inv(np.vstack([self._to_pixels[index], [0, 0, 0, 1]]))


def _reach(view: View) -> float:
    """The radius of a ball about the origin that would cover the silhouette."""
    left, top, width, height = cv2.boundingRect(view.mask.view(np.uint8))
    *middle, depth = view.projection[:, 3]
    offsets = np.array([[left, top], [left + width, top + height]]) - np.divide(middle, depth)
    return float(np.abs(offsets).max() / view.camera.fx * depth)


def _margin(view: View, cube: Cube) -> Floats:
    def distance(mask: Mask) -> Array:
        return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)

    pixels = np.where(view.mask, distance(view.mask) - 0.5, 0.5 - distance(~view.mask))
    return pixels.clip(-999, 999) * np.float32(FINE / cube.side / view.camera.fx)


@kernel
def _distance(margins: Floats, to_pixels: Floats, x: float, y: float, z: float) -> float:
    least, last = 1e9, margins.shape[1] - 1.001
    for view in range(len(margins)):
        p = to_pixels[view]
        depth = p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3]
        if depth <= 0:
            return -float(FINE)
        u = min(max((p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) / depth, 0), last)
        v = min(max((p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) / depth, 0), last)
        left, top = int(u), int(v)
        right_share = u - left
        upper = (
            margins[view, top, left] * (1 - right_share)
            + margins[view, top, left + 1] * right_share
        )
        lower = (
            margins[view, top + 1, left] * (1 - right_share)
            + margins[view, top + 1, left + 1] * right_share
        )
        least = min(least, (upper + (lower - upper) * (v - top)) * depth)
    return least


@kernel
def _distances(margins: Floats, to_pixels: Floats, size: int) -> Floats:
    distances, step = np.empty((size, size, size), np.float32), FINE / size
    middle = (step - 1) / 2
    for x, y, z in np.ndindex(size, size, size):
        distances[x, y, z] = _distance(
            margins, to_pixels, x * step + middle, y * step + middle, z * step + middle
        )
    return distances


@kernel
def _shares(margins: Floats, to_pixels: Floats, distances: Floats) -> Floats:
    shares, step = np.empty_like(distances), FINE // len(distances)
    for x, y, z in np.ndindex(distances.shape):
        if abs(distances[x, y, z]) > step:
            shares[x, y, z] = distances[x, y, z] > 0
            continue
        count = 0
        for i, j, k in np.ndindex(step, step, step):
            count += _distance(margins, to_pixels, x * step + i, y * step + j, z * step + k) > -0.5
        shares[x, y, z] = count / step**3
    return shares


@kernel
def _entries(
    margins: Floats, to_pixels: Floats, view: int, back: Floats, middle: float, side: float
) -> Floats:
    """Each ray advances by its distance from the hull, which is a safe step."""
    depths = np.full(margins.shape[1:], np.nan, np.float32)
    for row, column in np.ndindex(depths.shape):
        depth = max(middle - 0.87 * side, 0.01 * side)
        while margins[view, row, column] > 0 and depth < middle + 0.87 * side:
            x = (back[0, 0] * column + back[0, 1] * row + back[0, 2]) * depth + back[0, 3]
            y = (back[1, 0] * column + back[1, 1] * row + back[1, 2]) * depth + back[1, 3]
            z = (back[2, 0] * column + back[2, 1] * row + back[2, 2]) * depth + back[2, 3]
            distance = _distance(margins, to_pixels, x, y, z)
            if distance > -0.25:
                depths[row, column] = depth
                break
            depth += max(-distance, 0.5) * side / FINE
    return depths
