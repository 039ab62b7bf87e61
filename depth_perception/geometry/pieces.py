"""The connected pieces of a mesh."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from depth_perception.geometry.mesh import Mesh
from depth_perception.utils.arrays import Array


def label_pieces(mesh: Mesh) -> Array:
    """(N,) the number of each vertex's piece. Triangles that share a vertex are of one piece."""
    a, b, c = mesh.triangles.T
    edges = (np.ones(2 * len(a), bool), (np.r_[a, a], np.r_[b, c]))
    graph = coo_matrix(edges, shape=(len(mesh.vertices),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def without_crumbs(mesh: Mesh, least_triangles: int) -> Mesh:
    """Without the pieces that have fewer triangles. The largest piece always stays."""
    if not len(mesh.triangles):
        return mesh
    labels = label_pieces(mesh)
    sizes = np.bincount(labels[mesh.triangles[:, 0]], minlength=labels.max() + 1)
    kept = (sizes >= min(least_triangles, sizes.max()))[labels]
    numbers = np.cumsum(kept, dtype=np.int32) - 1
    triangles = numbers[mesh.triangles[kept[mesh.triangles[:, 0]]]]
    return Mesh(
        mesh.vertices[kept], triangles, None if mesh.colours is None else mesh.colours[kept]
    )
