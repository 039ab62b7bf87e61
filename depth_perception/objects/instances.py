"""Objects from per-pixel classes, split where depth jumps."""

from dataclasses import dataclass

import numpy as np

from depth_perception import classes
from depth_perception.frame import MEASURED_SIGMA, Estimate
from depth_perception.navigation.rays.level_rays import sample_stride
from depth_perception.navigation.rays.ray_classification import OBSTACLE, ROBOT, RayClassification
from depth_perception.objects.found import FoundObject, measure_instances
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask, kernel

_JUMP = 1.1
_SMALLEST_NAMED_SHARE = 0.003
_FEWEST_MEASURED_CELLS = 3


@dataclass(frozen=True)
class Instances:
    objects: list[FoundObject]
    cells: Array
    """For every `stride`th pixel, the index of its object, or -1."""
    stride: int


def find_instances(
    estimate: Estimate, robot: Mask, classification: RayClassification | None
) -> Instances:
    """With a `classification` of measured depth, whatever stands on the floor is an object, named or not."""
    stride = 2 * sample_stride(estimate.camera)
    grid = np.s_[::stride, ::stride]
    depth = np.ascontiguousarray(estimate.depth[grid])
    labels = np.zeros(depth.shape, np.uint8) if estimate.labels is None else estimate.labels[grid]
    kinds = np.where(robot[grid], 0, classes.AS_OBJECT.take(labels)).astype(np.uint8)
    # NYU's frames have an unlabelled rim, which the network learnt to call "other".
    rim = np.ones(kinds.shape, bool)
    rim[2:-2, 2:-2] = False
    kinds[rim & (kinds == classes.UNNAMED)] = 0
    fewest = np.full(len(classes.NAMES), max(_SMALLEST_NAMED_SHARE * depth.size, 4))
    if classification is not None:
        state = classification.state[::2, ::2]
        kinds[(state == OBSTACLE) & ((labels == 0) | classes.FLOORS.take(labels))] = classes.UNNAMED
        kinds[state == ROBOT] = 0
        if estimate.labels is None:
            fewest[classes.UNNAMED] = _FEWEST_MEASURED_CELLS
    cells, found_kinds = _split(kinds, depth, fewest)
    measures = measure_instances(
        cells,
        len(found_kinds),
        depth,
        sigma_on(estimate, grid),
        *estimate.camera.decimated(stride).slopes(),
    )
    objects = []
    for kind, row, score in zip(
        found_kinds,
        measures.tolist(),
        _scores(estimate, cells, stride, len(found_kinds)),
        strict=True,
    ):
        left, top, right, bottom = (stride * edge for edge in row[8:])
        size = estimate.camera
        box = (
            max(left - stride / 2, 0),
            max(top - stride / 2, 0),
            min(right + stride / 2, size.width),
            min(bottom + stride / 2, size.height),
        )
        objects.append(FoundObject.from_measures(classes.NAMES[kind], box, score, row))
    return Instances(objects, cells, stride)


def sigma_on(estimate: Estimate, grid: tuple[slice, slice]) -> Floats:
    if estimate.sigma is None:
        return np.full(estimate.depth[grid].shape, MEASURED_SIGMA, np.float32)
    return np.ascontiguousarray(estimate.sigma[grid])


def _scores(estimate: Estimate, cells: Array, stride: int, count: int) -> list[float]:
    """The network's mean chance for each object's class; 1 for what was measured and not named."""
    if (maps := estimate.network_maps) is None:
        return [1.0] * count
    chances = maps.grid(maps.label_chances).coarsened(stride).upsample(maps.label_chances)
    numbers = cells.ravel() + 1
    return (np.bincount(numbers, chances.ravel())[1:] / np.bincount(numbers)[1:]).tolist()


@kernel
def _split(kinds: Bytes, depth: Floats, fewest: Floats) -> tuple[Array, Bytes]:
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
                    if depth[i, j] < _JUMP * depth[m, n] and depth[m, n] < _JUMP * depth[i, j]:
                        queue[size, 0], queue[size, 1], seen[m, n] = m, n, True
                        size += 1
            if size >= fewest[kind]:
                for index in range(size):
                    cells[queue[index, 0], queue[index, 1]] = count
                found[count] = kind
                count += 1
    return cells, found[:count]
