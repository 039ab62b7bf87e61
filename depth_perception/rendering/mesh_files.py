"""Reading meshes."""

from pathlib import Path

import numpy as np

from depth_perception.errors import InputError, needs_extra
from depth_perception.geometry.mesh import Mesh

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb")


def find_meshes(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("[!.]*") if path.suffix.lower() in MESH_SUFFIXES)


def read_mesh(path: Path) -> Mesh:
    """The file's triangles as one mesh, without colour."""
    with needs_extra("meshes"):
        import trimesh
    try:
        loaded = trimesh.load(path, force="mesh", skip_materials=True, process=False)
        mesh = Mesh(np.array(loaded.vertices, float), np.array(loaded.faces, np.int32))
        area = np.abs(mesh.area_normals()).sum()
    except Exception as error:  # Each of its parsers fails in its own way.
        raise InputError(f"{path}: the mesh is damaged or cut short") from error
    if not 0 < area < np.inf:
        raise InputError(f"{path}: the mesh has no triangles, or corners that are not finite")
    loaded.merge_vertices(merge_tex=True, merge_norm=True, digits_vertex=12)
    return Mesh(np.array(loaded.vertices, float), np.array(loaded.faces, np.int32))
