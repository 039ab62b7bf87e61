"""One source model to its stored form: at true size, simplified and quantised."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from depth_perception.rendering.assets.building.model_files import Soup, read_model
from depth_perception.rendering.assets.building.simplification import (
    cut_out,
    decimate,
    thin_foliage,
    weld,
)
from depth_perception.rendering.assets.building.sources import SourceModel
from depth_perception.rendering.assets.building.spots import find_spots
from depth_perception.rendering.assets.groups import classify
from depth_perception.rendering.assets.storage import (
    UV_STEPS,
    VERTEX_STEPS,
    Description,
    PackedModel,
)
from depth_perception.utils.arrays import Floats

_TRIANGLES_A_METRE, _TRIANGLE_BOUNDS, _FEWEST_PART_TRIANGLES = 9000, (2500, 10000), 300
_SMALLEST_SUPPORT_M = 0.35
_BASE = np.array([0.5, 0.5, 0])


def pack_model(source: SourceModel) -> tuple[PackedModel, list[Path | None]]:
    """The model, and each part's texture file, which has no number yet."""
    if not (soups := read_model(source)):
        raise ValueError("it has no triangles")
    points = np.concatenate([soup.corners for soup in soups]).reshape(-1, 3)
    if not np.isfinite(points).all():
        raise ValueError("it has corners that are not finite")
    low, extent = points.min(0), np.maximum(np.ptp(points, axis=0), 1e-4)
    size = np.array(source.description.size or extent)
    about = replace(source.description, size=tuple(size.round(4).tolist()))
    soups = [replace(s, corners=((s.corners - low) / extent - _BASE) * size) for s in soups]
    soups = [soup for soup in map(cut_out, _simplified(soups, about)) if len(soup.corners)]

    corners = np.concatenate([soup.corners for soup in soups])
    vertices, triangles = weld(np.round(np.clip(corners / size + _BASE, 0, 1) * VERTEX_STEPS), 1)
    # Vertices in the order of their first use make the indices' differences small.
    order = np.argsort(np.unique(triangles, return_index=True)[1])
    textured = [np.zeros((0, 3, 2)), *(soup.uv for soup in soups if soup.material.texture)]
    uv = np.concatenate(textured)
    uv = np.clip((uv - np.floor(uv.mean(1, keepdims=True))) * UV_STEPS, -32000, 32000)
    model = PackedModel(
        about,
        [replace(s.material.part, area=_area(s.corners), faces=len(s.corners)) for s in soups],
        find_spots(corners, size) if size.max() > _SMALLEST_SUPPORT_M else [],
        vertices[order].astype(np.int16),
        np.argsort(order)[triangles].astype(np.int32),
        uv.round().astype(np.int16),
    )
    return model, [soup.material.texture for soup in soups]


def _simplified(soups: list[Soup], about: Description) -> list[Soup]:
    group, _ = classify(about.category, about.name, about.size, about.elevation)
    is_leafy, longest = group in ("tree", "bush", "plant"), max(about.size)
    budget = float(np.clip(_TRIANGLES_A_METRE * longest, *_TRIANGLE_BOUNDS))
    budget *= (2 if about.category in ("Exterior", "Characters") else 1) * (2 if is_leafy else 1)
    share = budget / sum(len(soup.corners) for soup in soups)

    def simplify(soup: Soup) -> Soup:
        if share >= 0.85 or len(soup.corners) <= _FEWEST_PART_TRIANGLES:
            return soup
        target, step = max(_FEWEST_PART_TRIANGLES, int(share * len(soup.corners))), longest / 3e4
        thinned = thin_foliage(soup, target, step) if is_leafy else None
        return thinned or decimate(soup, target, step)

    return list(map(simplify, soups))


def _area(corners: Floats) -> float:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return float(np.linalg.norm(normals, axis=1).sum() / 2)
