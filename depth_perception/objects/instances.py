"""Objects from per-pixel classes, split where depth jumps."""

import itertools
from dataclasses import dataclass

import numpy as np

from depth_perception import classes
from depth_perception.frame import MEASURED_SIGMA, Estimate
from depth_perception.objects.class_map import ClassMap, cell_stride
from depth_perception.objects.found import FoundObject, measure_instances
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask, kernel

# The ratio of neighbouring depths that parts two objects. A class holds a slanted one together.
_JUMP, _NAMED_JUMP = 1.1, 1.2
# Of the image. A region that the network has no name for is more often a part of something else.
_SMALLEST_NAMED_SHARE, _SMALLEST_UNNAMED_SHARE = 0.003, 0.005
_FEWEST_MEASURED_CELLS = 3
# The log odds that a region's name is right, by logistic regression on NYU's training split. They
# rise with the network's mean chance, with the log of the region's share of the image, and with
# the log of its share of all the cells of its class.
_BY_CHANCE, _BY_AREA, _BY_SHARE_OF_CLASS, _ODDS_OFFSET = 6.8, 0.6, 0.6, -0.8
_LARGE_SHARE = 0.02
# An obstacle is part of a named object with this share of its box in that one's, and its depths
# within this ratio of that one's.
_WITHIN_SHARE, _WITHIN_DEPTH = 0.8, 1.05
# The chance that a name needs, and that it needs to stay.
_SURE, _STILL_SURE = 0.5, 0.2


@dataclass(frozen=True)
class Instances:
    objects: list[FoundObject]
    cells: Array
    """For every `stride`th pixel, the index of its object, or -1."""
    stride: int
    named: Mask
    """Which cells are part of an object with a name of its own."""


def find_instances(estimate: Estimate, classed: ClassMap) -> Instances:
    """Regions whose class is sure are named. The others merge, wherever they touch, into obstacles."""
    stride, size = cell_stride(estimate.camera), classed.depth.size
    kinds = np.where(classed.kinds == classes.UNNAMED, np.uint8(0), classed.kinds)
    regions, region_kinds = _split(
        kinds, classed.depth, max(_SMALLEST_NAMED_SHARE * size, 4.0), _NAMED_JUMP
    )
    chances = _name_chances(classed, regions, region_kinds)
    needed = _SURE + (_STILL_SURE - _SURE) * _means(classed.was_named, regions)
    is_sure = chances >= needed
    named = np.append(is_sure, False)[regions]

    fewest = _FEWEST_MEASURED_CELLS if estimate.labels is None else _SMALLEST_UNNAMED_SHARE * size
    rest = ((classed.kinds > 0) & ~named).view(np.uint8)
    others, _ = _split(rest, classed.depth, float(max(fewest, _FEWEST_MEASURED_CELLS)), _JUMP)
    labels = [classes.NAMES[kind] for kind in region_kinds[is_sure]]
    cells = np.where(others < 0, others, others + len(labels))
    cells[named] = (np.cumsum(is_sure) - 1)[regions[named]]
    scores = [*chances[is_sure].tolist(), *_means(classed.chances, others).tolist()]
    labels += [classes.NAMES[classes.UNNAMED]] * (len(scores) - len(labels))

    sigma = sigma_on(estimate, np.s_[::stride, ::stride])
    measures = measure_instances(cells, len(labels), classed.depth, sigma, *classed.camera.slopes())
    corners = stride * (measures[:, 8:] + [-0.5, -0.5, 0.5, 0.5])
    boxes = corners.clip(0, estimate.camera.shape[::-1] * 2).tolist()
    objects = [
        FoundObject.from_measures(label, tuple(box), score, row)
        for label, box, score, row in zip(labels, boxes, scores, measures.tolist(), strict=True)
    ]
    kept = ~_are_parts(measures, int(is_sure.sum()))
    cells = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[cells]
    return Instances(list(itertools.compress(objects, kept)), cells, stride, named)


def sigma_on(estimate: Estimate, grid: tuple[slice, slice]) -> Floats:
    if estimate.sigma is None:
        return np.full(estimate.depth[grid].shape, MEASURED_SIGMA, np.float32)
    return np.ascontiguousarray(estimate.sigma[grid])


def _name_chances(classed: ClassMap, regions: Array, kinds: Bytes) -> Floats:
    areas = np.bincount(regions.ravel() + 1)[1:]
    log_odds = (
        _BY_CHANCE * _means(classed.chances, regions)
        + _BY_AREA * np.log(np.minimum(areas / regions.size, _LARGE_SHARE))
        + _BY_SHARE_OF_CLASS * np.log(areas / np.bincount(classed.kinds.ravel())[kinds])
        + _ODDS_OFFSET
    )
    return 1 / (1 + np.exp(-log_odds))


def _are_parts(measures: Floats, named: int) -> Mask:
    """Which obstacles lie within one of the first `named` objects, such as the magnets on a fridge."""
    parts, wholes = measures[named:, None], measures[:named]
    starts = np.maximum(parts[..., 8:10], wholes[:, 8:10])
    ends = np.minimum(parts[..., 10:], wholes[:, 10:])
    areas = (parts[..., 10:] - parts[..., 8:10] + 1).prod(axis=2)
    is_within = (ends - starts + 1).clip(0).prod(axis=2) >= _WITHIN_SHARE * areas
    is_within &= parts[..., 4] * _WITHIN_DEPTH >= wholes[:, 4]
    is_within &= parts[..., 0] <= wholes[:, 7] * _WITHIN_DEPTH
    return np.append(np.zeros(named, bool), is_within.any(axis=1))


def _means(values: Array, regions: Array) -> Floats:
    numbers = regions.ravel() + 1
    return np.bincount(numbers, values.ravel())[1:] / np.bincount(numbers)[1:]


@kernel
def _split(kinds: Bytes, depth: Floats, fewest: float, jump: float) -> tuple[Array, Bytes]:
    """Flood each run of one kind that has no jump in it. Gives the cells' numbers, and each one's kind."""
    rows, columns = kinds.shape
    cells, seen = np.full(kinds.shape, -1, np.int32), np.zeros(kinds.shape, np.bool_)
    queue, found, count = np.empty((kinds.size, 2), np.int32), np.empty(kinds.size, np.uint8), 0
    for row in range(rows):
        for column in range(columns):
            kind = kinds[row, column]
            if not kind or seen[row, column] or not 0 < depth[row, column] < np.inf:
                continue
            queue[0, 0], queue[0, 1], seen[row, column] = row, column, True
            done, size = 0, 1
            while done < size:
                i, j = queue[done, 0], queue[done, 1]
                done += 1
                for m, n in ((i - 1, j + 0), (i + 1, j + 0), (i + 0, j - 1), (i + 0, j + 1)):
                    if (
                        not (0 <= m < rows and 0 <= n < columns)
                        or kinds[m, n] != kind
                        or seen[m, n]
                    ):
                        continue
                    if depth[i, j] < jump * depth[m, n] and depth[m, n] < jump * depth[i, j]:
                        queue[size, 0], queue[size, 1], seen[m, n] = m, n, True
                        size += 1
            if size >= fewest:
                for index in range(size):
                    cells[queue[index, 0], queue[index, 1]] = count
                found[count] = kind
                count += 1
    return cells, found[:count]
