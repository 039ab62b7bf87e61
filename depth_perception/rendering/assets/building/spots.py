"""Finding the level places on a model where things can stand."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depth_perception.rendering.assets.storage import Spot
from depth_perception.rendering.casting import load_open3d
from depth_perception.utils.arrays import Floats

_MOST_SPOTS, _PROBES = 48, 800
_RADII_M = (0.035, 0.06, 0.1, 0.15, 0.22, 0.3)
_HOVER_M, _LEAST_HEADROOM_M, _MOST_HEADROOM_M = 0.03, 0.08, 2.0
_DOWN, _UP, _INTO_SHELVES = (0, 0, -1), (0, 0, 1), (0, 0.9, -0.44)


def ray_scene(corners: Floats) -> Any:
    """Open3D's ray caster for Mx3x3 corners."""
    scene, vertices = load_open3d().t.geometry.RaycastingScene(nthreads=1), corners.reshape(-1, 3)
    indices = np.arange(len(vertices), dtype=np.uint32).reshape(-1, 3)
    scene.add_triangles(vertices.astype(np.float32), indices)
    return scene


def find_spots(corners: Floats, size: Floats) -> list[Spot]:
    scene, random = ray_scene(corners), np.random.default_rng(0)

    def reach(origins: Floats, directions: ArrayLike) -> Floats:
        rays = np.concatenate(np.broadcast_arrays(origins, np.asarray(directions, float)), -1)
        return scene.cast_rays(rays.astype(np.float32), nthreads=1)["t_hit"].numpy()

    directions = np.array([_DOWN, _INTO_SHELVES])[random.integers(2, size=_PROBES)]
    origins = (random.random((_PROBES, 3)) - [0.5, 0.5, 0]) * size - directions * 5
    distances = reach(origins, directions)
    seen = np.isfinite(distances)
    if not seen.any():
        return []
    points = origins[seen] + directions[seen] * distances[seen, None] + [0, -0.002, _HOVER_M]
    ring = np.array([[np.cos(a), np.sin(a), 0] for a in np.arange(8) * np.pi / 4])
    clearance = reach(points[:, None], ring).min(1)
    radii, is_level = np.zeros(len(points)), np.ones(len(points), bool)
    for radius in _RADII_M:
        unevenness = abs(reach(points[:, None] + ring * radius, _DOWN) - _HOVER_M).max(1)
        is_level &= (clearance > radius) & (unevenness < 0.006 + 0.07 * radius)
        radii[is_level] = radius
    headroom = np.minimum(reach(points, _UP), _MOST_HEADROOM_M)
    spots = np.c_[points - [0, 0, _HOVER_M], radii, headroom]
    usable = spots[(radii > 0) & (headroom > _LEAST_HEADROOM_M)]
    return [Spot(*spot) for spot in usable[:_MOST_SPOTS].round(3).tolist()]
