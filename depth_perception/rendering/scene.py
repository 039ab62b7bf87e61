"""Scenes of boxes and meshes, ray-cast to exact depth. The world has z up and the floor at z = 0."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from depth_perception.camera import Camera
from depth_perception.geometry.mesh import Mesh
from depth_perception.rendering.casting import MeshCaster, load_open3d
from depth_perception.rendering.mesh_files import read_mesh
from depth_perception.utils.arrays import Array, Floats, kernel


@dataclass(frozen=True)
class Solid:
    """A mesh scaled into the cube of side one about the origin, or that cube itself."""

    world_from_unit: Floats
    mesh: Path | None = None


def box(centre: ArrayLike, size: ArrayLike, yaw: float = 0.0) -> Solid:
    cos, sin = math.cos(yaw), math.sin(yaw)
    pose = np.eye(4)
    pose[:3, :3] = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * np.asarray(size)
    pose[:3, 3] = centre
    return Solid(pose)


def render(
    solids: Sequence[Solid], camera: Camera, world_from_camera: Floats
) -> tuple[Floats, Array]:
    """HxW metres, +inf where nothing is hit, and the index of the solid seen, or -1."""
    depth, seen = np.full(camera.shape, np.inf, np.float32), np.full(camera.shape, -1, np.int32)
    camera_from_world = np.linalg.inv(world_from_camera)
    meshes = {}
    for index, solid in enumerate(solids):
        camera_from_unit = camera_from_world @ solid.world_from_unit
        if solid.mesh is None:
            _cast_cube(depth, seen, index, np.linalg.inv(camera_from_unit), *camera.slopes())
        else:
            meshes[index] = _unit_mesh(solid.mesh).moved(camera_from_unit)
    if meshes:
        _cast_meshes(depth, seen, meshes, camera)
    return depth, seen


@kernel
def _cast_cube(
    depth: Floats, seen: Array, index: int, unit_from_camera: Floats, x: Floats, y: Floats
) -> None:
    """The slab test. Rays have z = 1, so their parameter is the depth."""
    for row in range(len(y)):
        for column in range(len(x)):
            enter, leave = -1e30, 1e30
            for axis in range(3):
                along = unit_from_camera[axis, 0] * x[column] + unit_from_camera[axis, 1] * y[row]
                along += unit_from_camera[axis, 2] + 1e-30
                first, second = (
                    (-0.5 - unit_from_camera[axis, 3]) / along,
                    (0.5 - unit_from_camera[axis, 3]) / along,
                )
                enter, leave = max(enter, min(first, second)), min(leave, max(first, second))
            hit = enter if enter > 0 else leave
            if enter <= leave and 0 < hit < depth[row, column]:
                depth[row, column], seen[row, column] = hit, index


def _cast_meshes(depth: Floats, seen: Array, meshes: dict[int, Mesh], camera: Camera) -> None:
    hits = MeshCaster(meshes.values())(camera, np.eye(4))
    nearer = hits.depth < depth
    depth[nearer] = hits.depth[nearer]
    seen[nearer] = np.array(list(meshes))[hits.mesh[nearer]]


@functools.lru_cache(maxsize=512)
def _unit_mesh(path: Path) -> Mesh:
    given, open3d = read_mesh(path), load_open3d()
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(given.vertices),
        open3d.utility.Vector3iVector(given.triangles),
    )
    # Rounded a little, or coarse meshes would teach that everything has facets.
    if len(mesh.triangles) < 5000 and mesh.is_edge_manifold():
        mesh = mesh.subdivide_loop(1)
    return Mesh(np.array(mesh.vertices, np.float32), np.array(mesh.triangles)).normalised()
