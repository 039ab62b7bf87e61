"""Fewer triangles for a model's parts, and geometry in place of their transparency."""

from dataclasses import replace

import numpy as np
from PIL import Image

from depth_perception.errors import needs_extra
from depth_perception.rendering.assets.building.model_files import Soup
from depth_perception.rendering.assets.building.spots import ray_scene
from depth_perception.utils.arrays import Array, Floats

_FEWEST_LEAVES, _MOST_LEAF_TRIANGLES, _MOST_LEAF_GROWTH = 300, 200, 4
_OPAQUE = 100
_CUT_OUT_TRIANGLES = 5000


def weld(corners: Floats, step: float) -> tuple[Floats, Array]:
    """Shared vertices and Mx3 indices for Mx3x3 corners, of which those within `step` are one."""
    points = corners.reshape(-1, 3)
    keys = np.round((points - points.min(0)) / step).astype(np.int64) @ [1, 1 << 20, 1 << 40]
    _, first, indices = np.unique(keys, return_index=True, return_inverse=True)
    return points[first], indices.reshape(-1, 3)


def decimate(soup: Soup, target: int, step: float) -> Soup:
    """Each new triangle takes the texture mapping of the nearest old one."""
    with needs_extra("assets"):
        import fast_simplification
    vertices, faces = weld(soup.corners, step)
    faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    faces = faces[np.unique(np.sort(faces, 1), axis=0, return_index=True)[1]]
    if len(faces) <= target:
        return soup
    vertices, faces = fast_simplification.simplify(vertices, faces, target_count=target, agg=5)
    if not len(faces):
        return soup
    corners = vertices[faces]
    centres = corners.mean(1).astype(np.float32)
    nearest = ray_scene(soup.corners).compute_closest_points(centres, nthreads=1)["primitive_ids"]
    old, uv = soup.corners[nearest.numpy()], soup.uv[nearest.numpy()]
    weights = (corners - old[:, :1]) @ np.linalg.pinv(old[:, 1:] - old[:, :1], rcond=1e-3)
    return replace(soup, corners=corners, uv=uv[:, :1] + weights @ (uv[:, 1:] - uv[:, :1]))


def thin_foliage(soup: Soup, target: int, step: float) -> Soup | None:
    """Some of the leaves, enlarged; None unless the part is many small pieces."""
    with needs_extra("assets"):
        from scipy.sparse import coo_matrix, csgraph
    vertices, faces = weld(soup.corners, step)
    ends = faces.ravel(), np.roll(faces, 1, 1).ravel()
    edges = coo_matrix((np.ones(faces.size), ends), (len(vertices), len(vertices)))
    count, leaf_of_vertex = csgraph.connected_components(edges, directed=False)
    leaf, share = leaf_of_vertex[faces[:, 0]], target / len(faces)
    if count < _FEWEST_LEAVES or np.bincount(leaf).max() > _MOST_LEAF_TRIANGLES:
        return None
    sums = np.stack([np.bincount(leaf, axis) for axis in soup.corners.mean(1).T], 1)
    kept = (np.random.default_rng(0).random(count) < share)[leaf]
    centres = (sums / np.bincount(leaf).clip(1)[:, None])[leaf[kept], None]
    corners = centres + (soup.corners[kept] - centres) * min(share**-0.5, _MOST_LEAF_GROWTH)
    return replace(soup, corners=corners, uv=soup.uv[kept])


def cut_out(soup: Soup) -> Soup:
    """Subdivide, and drop the triangles where the texture is clear, so that depth has its holes."""
    if soup.material.texture is None or not len(soup.corners):
        return soup
    with Image.open(soup.material.texture) as image:
        alpha = np.asarray(image.convert("RGBA"))[..., 3]
    if (alpha < _OPAQUE).mean() < 0.05:
        return soup
    both = np.concatenate([soup.corners, soup.uv], 2)
    while len(both) < _CUT_OUT_TRIANGLES:
        a, b, c = both.transpose(1, 0, 2)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        quarters = (a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)
        both = np.concatenate([np.stack(quarter, 1) for quarter in quarters])
    (u, v), (height, width) = (both[..., 3:].mean(1) % 1).T, alpha.shape
    both = both[
        alpha[((1 - v) * (height - 1)).astype(int), (u * (width - 1)).astype(int)] > _OPAQUE
    ]
    return replace(soup, corners=both[..., :3], uv=both[..., 3:])
