"""A picture of a map."""

import numpy as np

from depth_perception.camera import Camera
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.poses import look_at_pose
from depth_perception.geometry.surface import unit_vectors
from depth_perception.rendering.casting import MeshCaster
from depth_perception.utils.arrays import Bytes, Floats

_CAMERA = Camera.from_hfov(800, 600, 45)


def preview(mesh: Mesh, mean_pose: Floats) -> Bytes:
    """In colour and bare, from behind and above the cameras. Walls that face away are left out."""
    assert mesh.colours is not None
    up, forward = unit_vectors(1e-6 - mean_pose[:3, 1]), mean_pose[:3, 2] + 0.05 * mean_pose[:3, 0]
    # Cameras that looked all round have no mean direction, and the map is seen from above.
    direction = unit_vectors(forward - 0.45 * up)
    some = mesh.vertices[:: len(mesh.vertices) // 20_000 + 1]
    low, high = np.percentile(some, [0.5, 99.5], axis=0)
    pose = look_at_pose((low + high) / 2, direction, up)
    x, y, z = ((some - pose[:3, 3]) @ pose[:3, :3]).T
    needed = np.maximum(np.abs(x) / _CAMERA.cx, np.abs(y) / _CAMERA.cy) * _CAMERA.fx - z
    pose[:3, 3] -= 1.05 * np.percentile(needed, 99.5) * direction

    normals = mesh.area_normals()
    facing = np.einsum("ni,ni->n", normals, pose[:3, 3] - mesh.vertices[mesh.triangles[:, 0]]) > 0
    triangles = mesh.triangles[facing]
    hits = MeshCaster([Mesh(mesh.vertices, triangles)])(_CAMERA, pose)
    is_hit = np.isfinite(hits.depth)
    seen = hits.triangle[is_hit]
    light = unit_vectors(normals[facing][seen]) @ unit_vectors(
        0.6 * up + 0.3 * pose[:3, 0] - direction
    )
    pictures = np.full((2, *_CAMERA.shape, 3), 32, np.uint8)
    pictures[0][is_hit] = mesh.colours[triangles[seen]].mean(axis=1)
    pictures[1][is_hit] = 70 + 170 * np.nan_to_num(light).clip(0, 1)[:, None]
    return np.hstack(list(pictures))
