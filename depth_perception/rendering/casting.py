"""Meshes as a camera sees them, by Open3D's ray caster, which needs no display."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from depth_perception.camera import Camera
from depth_perception.errors import needs_extra
from depth_perception.geometry.mesh import Mesh
from depth_perception.utils.arrays import Array, Floats


@dataclass(frozen=True)
class Hits:
    """HxW images; all but `depth` mean nothing where that is +inf."""

    depth: Floats
    mesh: Array
    triangle: Array


class MeshCaster:
    def __init__(self, meshes: Iterable[Mesh]) -> None:
        self._tensor = load_open3d().core.Tensor
        self._scene = load_open3d().t.geometry.RaycastingScene()
        for mesh in meshes:
            parts = (mesh.vertices.astype(np.float32), mesh.triangles.astype(np.uint32))
            self._scene.add_triangles(*map(self._tensor, parts))

    def __call__(self, camera: Camera, world_from_camera: Floats) -> Hits:
        # Open3D's own pinhole rays are half a pixel off. Ours have z = 1, so they measure depth.
        (x, y), pose = camera.slopes(), world_from_camera.astype(np.float32)
        rays = np.empty((*camera.shape, 6), np.float32)
        rays[..., :3] = pose[:3, 3]
        rays[..., 3:] = x[:, None] * pose[:3, 0] + (y[:, None] * pose[:3, 1] + pose[:3, 2])[:, None]
        hits = self._scene.cast_rays(self._tensor.from_numpy(rays))
        return Hits(*(hits[name].numpy() for name in ("t_hit", "geometry_ids", "primitive_ids")))


def load_open3d() -> Any:
    with needs_extra("open3d"):
        import open3d
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    return open3d
