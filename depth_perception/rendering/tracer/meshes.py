"""Meshes as the arrays that the tracer reads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from depth_perception.rendering.tracer import records
from depth_perception.rendering.tracer.bvh import build_bvh
from depth_perception.utils.arrays import Array, Floats, bare_kernel
from depth_perception.utils.cores import usable_cores

_CREASE_COSINE = 0.8
"""Faces whose normals agree less than this meet in a sharp edge."""
_LEAF_TRIANGLES = 3


class TexturedMesh(NamedTuple):
    """Nx3 vertices, Mx3 indices, Mx3x2 texture coordinates, each face's part, and PART records."""

    vertices: Floats
    triangles: Array
    uv: Floats
    part_of_face: Array
    parts: Array


class MeshArrays(NamedTuple):
    nodes: Array
    triangles: Array
    faces: Array
    parts: Array


def combine_meshes(meshes: Sequence[TexturedMesh]) -> tuple[MeshArrays, list[int]]:
    """All of them in one set of arrays, and the root node of each."""
    first_faces = np.cumsum([0, *(len(mesh.triangles) for mesh in meshes)]).tolist()
    first_parts = np.cumsum([0, *(len(mesh.parts) for mesh in meshes)]).tolist()
    triangles, faces = (
        np.empty(first_faces[-1], kind) for kind in (records.TRIANGLE, records.FACE)
    )

    def add(index: int) -> Array:
        mesh, own = meshes[index], slice(first_faces[index], first_faces[index + 1])
        corners = mesh.vertices.astype(np.float32)[mesh.triangles]
        boxes = np.c_[corners.min(axis=1), corners.max(axis=1)]
        nodes, order = build_bvh(boxes, _LEAF_TRIANGLES, own.start)
        corners[:, 1:] -= corners[:, :1]
        normals = _corner_normals(mesh.triangles, np.cross(corners[:, 1], corners[:, 2]))
        rows = np.c_[normals, mesh.uv.reshape(-1, 6), mesh.part_of_face + first_parts[index]]
        triangles[own] = records.to_records(corners.reshape(-1, 9)[order], records.TRIANGLE)
        faces[own] = records.to_records(rows[order], records.FACE)
        return nodes

    with ThreadPoolExecutor(usable_cores()) as pool:
        trees = list(pool.map(add, range(len(meshes))))
    roots = np.cumsum([0, *map(len, trees[:-1])]).tolist()
    for tree, root in zip(trees, roots, strict=True):
        for children in (tree["left"], tree["right"]):
            children[children >= 0] += root
    nodes = np.concatenate(trees).view(records.NODE)
    parts = np.concatenate([mesh.parts for mesh in meshes]).view(records.PART)
    return MeshArrays(nodes, triangles, faces, parts), roots


def _corner_normals(triangles: Array, area_normals: Floats) -> Floats:
    """Mx9: at each corner, the mean of the faces there that do not meet this one in a crease."""
    areas = np.linalg.norm(area_normals, axis=1) + np.float32(1e-20)
    vertex_of, sums = triangles.ravel().astype(np.int64), np.zeros((triangles.size, 3), np.float32)
    _sum_normals(vertex_of, np.argsort(vertex_of), area_normals / areas[:, None], areas, sums)
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-20)).reshape(-1, 9)


@bare_kernel
def _sum_normals(
    vertex_of: Array, by_vertex: Array, normals: Floats, areas: Floats, sums: Floats
) -> None:
    start = 0
    while start < len(by_vertex):
        end = start
        while end < len(by_vertex) and vertex_of[by_vertex[end]] == vertex_of[by_vertex[start]]:
            end += 1
        for corner in by_vertex[start:end]:
            for other in by_vertex[start:end]:
                a, b = normals[corner // 3], normals[other // 3]
                cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
                if abs(cosine) > _CREASE_COSINE:
                    for axis in range(3):
                        sums[corner, axis] += b[axis] * areas[other // 3] * cosine
        start = end
