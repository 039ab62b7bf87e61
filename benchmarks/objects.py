"""Object distances against NYU's labelled objects, and DETR's boxes against KITTI's labels."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, samples
from benchmarks.rooms import TRUSTED, Room, nyu_rooms
from depth_perception import Estimate, Pipeline, classes, load_backend
from depth_perception.objects.instances import find_instances
from depth_perception.utils.arrays import Mask

_SMALLEST_SHARE, _LEAST_OVERLAP = 0.005, 0.3
_COCO_NAMES = {
    "Car": ("car", "truck"),
    "Van": ("car", "truck"),
    "Truck": ("truck", "bus"),
    "Pedestrian": ("person",),
}


def run(data: Path) -> Iterator[Figure]:
    yield from on_nyu(nyu_rooms(data))
    yield from _on_kitti(data / "kitti_object")


def on_nyu(rooms: Iterable[Room]) -> Iterator[Figure]:
    """A true object is a connected region of one named class; it is found at an IoU of 0.3 in that class."""
    mono, total = load_backend("mono"), 0
    errors: dict[str, list[float]] = {"colour alone": [], "true depth": []}
    for room in rooms:
        guess, objects = mono(room.colour), list(_true_objects(room))
        total += len(objects)
        for name, estimate in (
            ("colour alone", guess),
            ("true depth", guess.updated(depth=room.truth.depth)),
        ):
            errors[name] += _distance_errors(estimate, objects)
    for (name, values), bar in zip(errors.items(), (10, 2), strict=True):
        yield Figure(
            f"NYU, {name}: median error of distance",
            100 * float(np.median(values)),
            "%",
            at_most=bar,
        )
        yield Figure(f"NYU, {name}: recall of {total} objects", 100 * len(values) / total, "%")


def _true_objects(room: Room) -> Iterator[tuple[str, Mask, float]]:
    kinds = np.where(TRUSTED, classes.AS_OBJECT[room.labels], 0)
    for kind in set(np.unique(kinds)) - {0, classes.UNNAMED}:
        _, regions, stats, _ = cv2.connectedComponentsWithStats(
            (kinds == kind).view(np.uint8), connectivity=4
        )
        for region in (
            np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > _SMALLEST_SHARE * kinds.size) + 1
        ):
            yield (
                classes.NAMES[kind],
                regions == region,
                float(np.nanmedian(room.truth.depth[regions == region])),
            )


def _distance_errors(estimate: Estimate, objects: list[tuple[str, Mask, float]]) -> Iterator[float]:
    instances = find_instances(estimate, np.zeros(TRUSTED.shape, bool), None)
    grid, count = np.s_[:: instances.stride, :: instances.stride], len(instances.objects) + 1
    cells = np.where(TRUSTED[grid], instances.cells, -1) + 1
    sizes = np.bincount(cells.ravel(), minlength=count)[1:]
    for label, mask, distance in objects:
        shared = np.bincount(cells[mask[grid]], minlength=count)[1:]
        overlap = (
            shared
            / np.maximum(sizes + mask[grid].sum() - shared, 1)
            * [found.label == label for found in instances.objects]
        )
        if overlap.max(initial=0) >= _LEAST_OVERLAP:
            yield abs(instances.objects[overlap.argmax()].distance_m / distance - 1)


def _on_kitti(folder: Path) -> Iterator[Figure]:
    """A label gives its box's centre; a lidar sees the near side, so the error is taken to the box."""
    pipeline = Pipeline(load_backend("passthrough"), **{"objects.source": "detector"})
    outside, to_centre, total = [], [], 0
    for index, sample in samples(folder):
        found = pipeline(sample.frame).objects
        for line in (folder / "objects" / f"{index:04d}.txt").read_text().splitlines():
            kind, *numbers = line.split()
            box, (_, width, length, _, _, z, yaw) = (
                np.array(numbers[3:7], float),
                map(float, numbers[7:14]),
            )
            if kind not in _COCO_NAMES or z > 60:
                continue
            total += 1
            alike = [
                each
                for each in found
                if each.label in _COCO_NAMES[kind]
                and each.distance_m
                and _overlap(each.box, box) > 0.5
            ]
            if alike:
                distance = max(alike, key=lambda each: _overlap(each.box, box)).distance_m
                half_depth = (abs(length * np.sin(yaw)) + abs(width * np.cos(yaw))) / 2
                outside.append(max(abs(distance - z) - half_depth, 0))
                to_centre.append(abs(distance / z - 1))
    yield Figure(
        f"KITTI, DETR with lidar: recall of {total} objects within 60 m",
        100 * len(outside) / total,
        "%",
    )
    yield Figure(
        "KITTI: distances that lie within 0.5 m of the labelled 3D box",
        100 * float(np.mean(np.array(outside) <= 0.5)),
        "%",
    )
    yield Figure(
        "KITTI: median error against the box's centre", 100 * float(np.median(to_centre)), "%"
    )


def _overlap(first: Iterable[float], second: Iterable[float]) -> float:
    boxes = np.array([first, second], float)
    shared = np.prod((boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0)).clip(0))
    return float(shared / (np.prod(boxes[:, 2:] - boxes[:, :2], axis=1).sum() - shared))
