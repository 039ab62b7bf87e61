"""The four ways from a hull and its pictures to a shape."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import ndimage, special

from depth_perception.backends.trained import TrainedOptions
from depth_perception.errors import ConfigError
from depth_perception.geometry.poses import transform_points
from depth_perception.inference.model import Model
from depth_perception.reconstruction.config import MethodConfig
from depth_perception.reconstruction.three_views import inputs
from depth_perception.reconstruction.three_views.hull import FINE, Hull
from depth_perception.reconstruction.three_views.shape import (
    THRESHOLD,
    Shape,
    distance_to_occupancy,
)
from depth_perception.utils.arrays import Floats

Method = Callable[[Hull], Shape]
_SMALLEST_PART = 0.01


def load_method(config: MethodConfig) -> Method:
    name = config.method
    if name == "hull":
        if config.weights:
            raise ConfigError("method hull takes no weights")
        return lambda hull: Shape(hull, distance_to_occupancy(hull.fine))
    options = TrainedOptions(config.device, config.runtime, config.threads, weights=config.weights)
    model = options.load(name, data_command="reconstruct data MESHES --out triplets")
    return lambda hull: (_by_depth if name == "d3net" else _by_volume)(model, hull)


def _by_volume(model: Model, hull: Hull) -> Shape:
    given = inputs.volume_inputs(hull, model.description["shape"]["resolution"])
    logits = model(**{name: part[None] for name, part in given.items()})["logits"][0]
    return Shape(hull, special.expit(logits))


def _by_depth(model: Model, hull: Hull) -> Shape:
    """The hull, less the space before each view's surface, and less the crumbs that this leaves."""
    relief = model(images=inputs.depth_inputs(hull)["images"][None])["relief"][0]
    distances = hull.fine.copy()
    near = np.nonzero(distances > -FINE / 16)
    points = transform_points(hull.cube.world_from_grid(FINE), np.stack(near, 1).astype(np.float32))
    for view, surface in zip(hull.views, relief, strict=True):
        v, u, depth = view.project(points)
        # At an edge the nearer depth stands, so that nothing is cut from the rim.
        surface = cv2.erode(surface, np.ones((3, 3), np.uint8))
        behind = (depth - view.depth_of(hull.cube)) / hull.cube.side - surface[v, u]
        distances[near] = np.minimum(distances[near], behind * FINE)
    return Shape(hull, _without_crumbs(distance_to_occupancy(distances)), relief)


def _without_crumbs(occupancy: Floats) -> Floats:
    parts, _ = ndimage.label(occupancy > THRESHOLD)
    sizes = np.bincount(parts.ravel())
    is_crumb = sizes < _SMALLEST_PART * sizes[1:].sum()
    return np.where(is_crumb[parts], np.float32(0), occupancy)
