"""Building bounding volume hierarchies, by the binned surface area heuristic."""

import numpy as np

from depth_perception.rendering.tracer.records import LEAF_BITS, NODE
from depth_perception.utils.arrays import Array, Floats, bare_kernel

_BINS = 12
_HEURISTIC_DEPTH = 20
"""Deeper nodes are split in half, which bounds the depth of a tree."""
MOST_DEPTH = _HEURISTIC_DEPTH + 28
_MARGIN_M = 1e-5
_HUGE = 1e30


def build_bvh(boxes: Floats, leaf_size: int, first_item: int = 0) -> tuple[Array, Array]:
    """The nodes over Nx6 boxes (low and high corner), and the order in which leaves hold them."""
    order, nodes = np.arange(len(boxes)), np.zeros((len(boxes), NODE.itemsize // 4), np.float32)
    pending = np.zeros((MOST_DEPTH + 1, 4), np.int64)
    pending[0, 2] = len(boxes)
    bins = np.zeros((_BINS + 1, 6), np.float32), np.zeros(_BINS, np.int64), np.zeros(_BINS)
    boxes = np.ascontiguousarray(boxes, np.float32)
    used = _fill(boxes, leaf_size, first_item, order, nodes, nodes.view(np.int32), pending, bins)
    return nodes[:used].view(NODE)[:, 0].copy(), order


@bare_kernel
def _fill(
    boxes: Floats,
    leaf_size: int,
    first_item: int,
    order: Array,
    nodes: Floats,
    children: Array,
    pending: Array,
    bins: tuple[Floats, Array, Floats],
) -> int:
    """`children` is `nodes` as integers. A row of `pending` is a node, its items' range and depth."""
    used, waiting = 1, 1
    while waiting:
        waiting -= 1
        task = pending[waiting]
        node, start, end, depth = task[0], task[1], task[2], task[3]
        middle = start + _partition(boxes, order[start:end], bins)
        if depth >= _HEURISTIC_DEPTH or not start < middle < end:
            middle = (start + end) // 2
        for side in range(2):
            first, last = (middle, end) if side else (start, middle)
            box = nodes[node, 6 * side : 6 * side + 6]
            _empty(box)
            for item in order[first:last]:
                _include(box, boxes[item])
            for axis in range(3):
                box[axis] -= _MARGIN_M
                box[axis + 3] += _MARGIN_M
            if last - first <= leaf_size:
                children[node, 12 + side] = ~((first_item + first) << LEAF_BITS | last - first)
            else:
                children[node, 12 + side], task = used, pending[waiting]
                task[0], task[1], task[2], task[3] = used, first, last, depth + 1
                used, waiting = used + 1, waiting + 1
    return used


@bare_kernel
def _partition(boxes: Floats, items: Array, bins: tuple[Floats, Array, Floats]) -> int:
    """Move the items on one side of the cheapest cut to the front, and count them."""
    bin_boxes, counts, costs = bins
    swept = bin_boxes[_BINS]
    best, best_axis, best_cut = _HUGE, 0, -_HUGE
    for axis in range(3):
        low, high = _HUGE, -_HUGE
        for item in items:
            centre = boxes[item, axis] + boxes[item, axis + 3]
            low, high = min(low, centre), max(high, centre)
        if high - low < 1e-6:
            continue
        for index in range(_BINS):
            _empty(bin_boxes[index])
            counts[index] = 0
        for item in items:
            centre = boxes[item, axis] + boxes[item, axis + 3]
            index = min(int((centre - low) / (high - low) * _BINS), _BINS - 1)
            _include(bin_boxes[index], boxes[item])
            counts[index] += 1
        _empty(swept)
        count = 0
        for index in range(_BINS - 1):
            _include(swept, bin_boxes[index])
            count += counts[index]
            costs[index] = _half_area(swept) * count
        _empty(swept)
        count = 0
        for index in range(_BINS - 1, 0, -1):
            _include(swept, bin_boxes[index])
            count += counts[index]
            cost = costs[index - 1] + _half_area(swept) * count
            if cost < best:
                best, best_axis, best_cut = cost, axis, low + (high - low) * index / _BINS
    moved = 0
    for index in range(len(items)):
        if boxes[items[index], best_axis] + boxes[items[index], best_axis + 3] < best_cut:
            items[index], items[moved] = items[moved], items[index]
            moved += 1
    return moved


@bare_kernel
def _empty(box: Floats) -> None:
    for axis in range(3):
        box[axis], box[axis + 3] = _HUGE, -_HUGE


@bare_kernel
def _include(box: Floats, other: Floats) -> None:
    for axis in range(3):
        box[axis], box[axis + 3] = min(box[axis], other[axis]), max(box[axis + 3], other[axis + 3])


@bare_kernel
def _half_area(box: Floats) -> float:
    x, y, z = box[3] - box[0], box[4] - box[1], box[5] - box[2]
    return x * y + y * z + z * x
