"""What a method finds of an object, and its forms as a mesh, a cloud and voxels."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from skimage.measure import marching_cubes

from depth_perception.errors import InputError
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.voxels import coarsened
from depth_perception.reconstruction.three_views.hull import FINE, Hull
from depth_perception.utils.arrays import Bytes, Floats, Mask

THRESHOLD = 0.5
_RAMP = 10
_SWELLING = 0.2
"""A voxel that the object only touches counts as full, so the surface lies at a higher occupancy."""


@dataclass(frozen=True, eq=False)
class Shape:
    hull: Hull
    occupancy: Floats
    """For each voxel of the hull's cube, the chance that some of the object is in it."""
    relief: Floats | None = None
    """Each view's depth, from a method that gives it."""

    def voxels(self, resolution: int = 32) -> Mask:
        grid = self.occupancy if resolution <= len(self.occupancy) else self._fine()
        return coarsened(grid, resolution) > THRESHOLD

    def mesh(self) -> Mesh:
        """Closed, and coloured from the pictures. Where it meets a silhouette it has all their detail."""
        field = np.pad(self._fine(), 1)
        if not field.max() > THRESHOLD:
            raise InputError("no solid shape is left of these silhouettes: try --method hull")
        vertices, triangles, normals, _ = marching_cubes(
            field, THRESHOLD, gradient_direction="ascent"
        )
        mesh = Mesh(vertices - 1, triangles).moved(self.hull.cube.world_from_grid(FINE))
        return replace(mesh, colours=_colours(mesh.vertices, normals, self.hull))

    def _fine(self) -> Floats:
        if len(self.occupancy) == FINE:
            return self.occupancy
        return np.minimum(
            _enlarged(self.occupancy) - _SWELLING, distance_to_occupancy(self.hull.fine)
        )


def distance_to_occupancy(distances: Floats) -> Floats:
    """From fine voxels inside a surface. Half a voxel outside, the surface still touches it."""
    return (THRESHOLD + (distances + 0.5) / _RAMP).clip(0, 1)


def _enlarged(grid: Floats) -> Floats:
    planes = np.stack([cv2.resize(plane, (FINE, FINE)) for plane in grid])
    return cv2.resize(planes.reshape(len(grid), -1), (FINE * FINE, FINE)).reshape(FINE, FINE, FINE)


def _colours(vertices: Floats, normals: Floats, hull: Hull) -> Bytes:
    """A blend that favours the views which see and face each vertex."""
    total, weights = np.zeros(vertices.shape), np.zeros((len(vertices), 1))
    for view in hull.views:
        v, u, depth = view.project(vertices)
        # The outline's own pixels are mixed with the background.
        core = cv2.erode(view.mask.view(np.uint8), np.ones((3, 3), np.uint8))
        trust = np.where(core[v, u], 1, np.where(view.mask[v, u], 1e-3, 1e-6))
        nearest = np.full(view.mask.shape, np.inf, np.float32)
        np.minimum.at(nearest, (v, u), depth)
        behind = depth - cv2.erode(nearest, np.ones((3, 3), np.uint8))[v, u]
        trust *= np.exp(-(behind / hull.cube.side * 25).clip(0, 8))
        weight = (trust * np.exp(-4 * normals @ view.pose[:3, 2]))[:, None]
        total, weights = total + weight * view.rgb[v, u], weights + weight
    return np.rint(total / weights).astype(np.uint8)
