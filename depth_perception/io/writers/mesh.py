"""Meshes and clouds as PLY, GLB, OBJ or STL."""

from pathlib import Path

import numpy as np

from depth_perception.errors import OutputError, needs_extra
from depth_perception.geometry.mesh import Mesh
from depth_perception.utils.arrays import Floats
from depth_perception.utils.atomic import write_file

with needs_extra("meshes"):
    import trimesh

_SUFFIXES = {
    "mesh": (".ply", ".glb", ".obj", ".stl"),
    "cloud": (".ply", ".glb"),
    "voxels": (".npy", ".ply", ".glb"),
}
_LINEAR = np.rint(255 * np.linspace(0, 1, 256) ** 2.2).astype(np.uint8)


def check_suffix(path: Path, kind: str) -> None:
    if path.suffix.lower() not in _SUFFIXES[kind]:
        raise OutputError(
            f"{path}: for {kind}, the name must end in {' or '.join(_SUFFIXES[kind])}"
        )


def save_mesh(path: Path, mesh: Mesh, up: Floats | None = None) -> None:
    """GLB has y up and linear colours. It gets the axis nearest `up`, by default z, as its y."""
    check_suffix(path, "mesh" if len(mesh.triangles) else "cloud")
    kind, colours = path.suffix.lower()[1:], mesh.colours
    if kind == "glb":
        mesh = mesh.moved(_y_up(np.eye(3)[2] if up is None else up))
        colours = None if colours is None else _LINEAR[colours]
    geometry = (
        trimesh.Trimesh(mesh.vertices, mesh.triangles, vertex_colors=colours, process=False)
        if len(mesh.triangles)
        else trimesh.PointCloud(mesh.vertices, colours)
    )
    content = geometry.export(file_type=kind)
    write_file(path, content.encode() if isinstance(content, str) else content)


def _y_up(up: Floats) -> Floats:
    axis, pose = int(np.abs(up).argmax()), np.eye(4)
    x, y = np.eye(3)[int(axis == 0)], np.eye(3)[axis] * np.sign(up[axis])
    pose[:3, :3] = x, y, np.cross(x, y)
    return pose
