"""The distance of what a 2D box holds, and not of the background around it."""

import math

import numpy as np

from depth_perception.frame import Detection, Estimate
from depth_perception.objects.found import FoundObject, measure_instances
from depth_perception.objects.instances import sigma_on
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats, Mask

_SAMPLES = 4000
_FEWEST_PIXELS = 4
# In log depth: the histogram's bins, and how far an object reaches on each side of its peak.
_BIN, _OBJECT_DEPTH = 0.04, 0.16
# The ring around a box that shows its background, as a share of the box's size.
_MARGIN = 0.2
# The weight of a pixel on the box's rim, where one in its middle has one more.
_RIM_WEIGHT = 0.05
# What a layer gains for filling the box, even if it goes on outside it.
_FILL_BONUS = 0.2


def object_in_box(detection: Detection, estimate: Estimate, robot: Mask) -> FoundObject:
    """Measure the layer of depth that fills a box's middle and is missing from just outside it.

    Args:
        detection: With its box in pixels of the rectified image.
        estimate: The depth to measure in.
        robot: (H, W) bool, true where the camera sees the robot itself.
    """

    def without_distance(problem: Problem) -> FoundObject:
        return FoundObject(detection.label, detection.box, detection.score, problem=problem)

    camera = estimate.camera
    left, top, right, bottom = detection.box
    is_box = all(map(math.isfinite, detection.box))
    if not (
        is_box
        and max(left, 0) < min(right, camera.width)
        and max(top, 0) < min(bottom, camera.height)
    ):
        return without_distance(Problem(Cause.NO_DEPTH, "its box is empty or outside the image"))
    left, top, right, bottom = (
        max(left, 0),
        max(top, 0),
        min(right, camera.width),
        min(bottom, camera.height),
    )
    width, height = right - left, bottom - top
    around = np.s_[
        max(int(top - _MARGIN * height), 0) : math.ceil(bottom),
        max(int(left - _MARGIN * width), 0) : math.ceil(right + _MARGIN * width),
    ]
    # Sparse depth, as from a lidar, is taken whole.
    stride = max(
        int(math.sqrt(np.count_nonzero(np.isfinite(estimate.depth[around])) / _SAMPLES)), 1
    )
    grid = (
        slice(around[0].start, around[0].stop, stride),
        slice(around[1].start, around[1].stop, stride),
    )
    depth = np.ascontiguousarray(estimate.depth[grid])
    across = ((np.arange(camera.width)[grid[1]] + 0.5 - left) / width)[None]
    down = ((np.arange(camera.height)[grid[0]] + 0.5 - top) / height)[:, None]
    known = np.isfinite(depth) & ~robot[grid]
    inside = (across >= 0) & (across <= 1) & (down >= 0) & (down <= 1)
    if np.count_nonzero(np.isneginf(depth) & inside) > np.count_nonzero(known & inside):
        return without_distance(Problem(Cause.TOO_CLOSE, "it is too close to measure"))
    if np.count_nonzero(known & inside) < _FEWEST_PIXELS:
        return without_distance(
            estimate.problem or Problem(Cause.NO_DEPTH, "its box holds no valid depth")
        )
    centrality = _RIM_WEIGHT + np.sin(np.pi * across.clip(0, 1)) * np.sin(np.pi * down.clip(0, 1))
    own = known & inside & _object_layer(depth, known & inside, known & ~inside, centrality)
    x, y = camera.slopes()
    cells = np.where(own, 0, -1).astype(np.int32)
    (measures,) = measure_instances(
        cells, 1, depth, sigma_on(estimate, grid), x[grid[1]].copy(), y[grid[0]].copy()
    ).tolist()
    return FoundObject.from_measures(detection.label, detection.box, detection.score, measures)


def _object_layer(depth: Floats, inside: Mask, outside: Mask, centrality: Floats) -> Mask:
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = np.log(depth)
    edges = np.arange(logs[inside].min() - _BIN / 2, logs[inside].max() + _BIN, _BIN)
    within = (
        np.histogram(logs[inside], edges, weights=centrality[inside])[0] / centrality[inside].sum()
    )
    beside = np.histogram(logs[outside], edges)[0] / max(np.count_nonzero(outside), 1)
    window = np.array([1, 2, 3, 2, 1])
    evidence = (
        np.convolve(within - beside, window)[2:-2] + _FILL_BONUS * np.convolve(within, window)[2:-2]
    )
    peak = int(np.argmax(np.where(within > 0, evidence, -np.inf)))
    return np.abs(logs - (edges[peak] + _BIN / 2)) < _OBJECT_DEPTH
