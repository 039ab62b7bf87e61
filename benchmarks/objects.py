"""Objects against NYU's and KITTI's labels, and their speeds against known motions."""

import dataclasses
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks import clips
from benchmarks.course import CAMERA, look, stated
from benchmarks.figures import Figure, samples
from benchmarks.rooms import TRUSTED, Room, nyu_rooms
from depth_perception import Detection, Estimate, Frame, Pipeline, classes, load_backend
from depth_perception.backends import Backend
from depth_perception.objects import FoundObject
from depth_perception.objects.class_map import ClassMap
from depth_perception.objects.instances import find_instances
from depth_perception.rendering.generator import Generator
from depth_perception.rendering.scene import box
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise
from depth_perception.utils.arrays import Mask

_SMALLEST_SHARE, _LEAST_OVERLAP = 0.005, 0.3
_COCO_NAMES = {
    "Car": ("car", "truck"),
    "Van": ("car", "truck"),
    "Truck": ("truck", "bus"),
    "Pedestrian": ("person",),
}
# From half a second after the start.
_CLIP_FRAMES, _SETTLED = 22, 15
_CLIPS = 8


def run(data: Path) -> Iterator[Figure]:
    yield from on_nyu(nyu_rooms(data))
    yield from while_turning(data / "tum_fr1_rpy")
    yield from while_approaching()
    yield from with_many_boxes()
    yield from _on_kitti(data / "kitti_object")


def on_nyu(rooms: Iterable[Room]) -> Iterator[Figure]:
    """A true object is a connected region of one named class. A named object is right if it overlaps
    one of its class with an IoU of 0.3, and no other has taken that one.
    """
    mono, total = load_backend("mono"), 0
    errors: dict[str, list[float]] = {"colour alone": [], "true depth": []}
    named = dict.fromkeys(errors, 0)
    for room in rooms:
        guess, objects = mono(room.colour), list(_true_objects(room))
        total += len(objects)
        for name, estimate in (
            ("colour alone", guess),
            ("true depth", guess.updated(depth=room.truth.depth)),
        ):
            count, found = _distance_errors(estimate, objects)
            named[name] += count
            errors[name] += found
    for (name, values), bar in zip(errors.items(), (8.22, 1.08), strict=True):
        title, right = f"NYU, {name}", 100 * len(values)
        error = 100 * float(np.median(values))
        yield Figure(f"{title}: median error of distance", error, "%", at_most=bar)
        yield Figure(f"{title}: precision of {named[name]} names", right / named[name], "%", 70)
        yield Figure(f"{title}: recall of {total} objects", right / total, "%", at_least=55)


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


def _distance_errors(
    estimate: Estimate, objects: list[tuple[str, Mask, float]]
) -> tuple[int, list[float]]:
    """How many objects are named where NYU has labels, and the errors of those that are right."""
    instances = find_instances(estimate, ClassMap.of(estimate, np.zeros(TRUSTED.shape, bool)))
    grid, count = np.s_[:: instances.stride, :: instances.stride], len(instances.objects) + 1
    cells = np.where(TRUSTED[grid], instances.cells, -1) + 1
    sizes, errors = np.bincount(cells.ravel(), minlength=count)[1:], []
    labels = np.array([found.label for found in instances.objects], object)
    named = np.count_nonzero((sizes > 0) & (labels != classes.NAMES[classes.UNNAMED]))
    for label, mask, distance in objects:
        shared = np.bincount(cells[mask[grid]], minlength=count)[1:]
        overlap = shared / np.maximum(sizes + mask[grid].sum() - shared, 1) * (labels == label)
        if overlap.max(initial=0) >= _LEAST_OVERLAP:
            errors.append(abs(instances.objects[overlap.argmax()].distance_m / distance - 1))
            labels[overlap.argmax()] = None
    return named, errors


def while_turning(folder: Path) -> Iterator[Figure]:
    """The scene is still, and the camera hardly leaves its place. Its poses are not given."""
    frames = [dataclasses.replace(sample.frame, pose=None) for _, sample in samples(folder)]
    for backend in ("mono", "passthrough", "complete"):
        history, title = _follow(load_backend(backend), frames), f"{folder.name}, {backend}"
        speeds, known = _speeds(history)
        slow = 100 * float(np.mean(np.abs(speeds) < 0.3))
        yield Figure(f"{title}: speeds under 0.3 m/s", slow, "%", at_least=90)
        yield Figure("the fastest", float(np.abs(speeds).max()), "m/s")
        yield Figure("objects that have a speed", known, "%")
        yield Figure("objects a frame", float(np.mean([len(each) for each in history])))
        yield Figure("tracks", len({each.track_id for found in history for each in found}))


def while_approaching() -> Iterator[Figure]:
    """At 1 m/s and 30 Hz, from half a second on. A sensor's depth has a D400's noise."""
    generator, random = Generator(), np.random.default_rng(0)

    def noisy(frames: Iterable[Frame]) -> list[Frame]:
        depths = (
            (each, add_sensor_noise(each.depth, SENSORS["stereo"], random)) for each in frames
        )
        return [dataclasses.replace(each, depth=depth, pose=None) for each, depth in depths]

    def coming(start: float) -> Iterator[Frame]:
        for index in range(_CLIP_FRAMES):
            seconds = index / clips.RATE_HZ
            thing = box((start - seconds, 0.2, 0.4), (0.4, 0.4, 0.8))
            solids = [box((0, 0, 1.3), (20, 20, 2.6)), thing]
            yield look(solids, (clips.HEIGHT_M, 0, 0), stamp_ns=round((1 + seconds) * 1e9)).frame

    rooms = [clips.film(generator, seed, clips.approaching, _CLIP_FRAMES) for seed in range(_CLIPS)]
    unposed = [[dataclasses.replace(each, pose=None) for each in room] for room in rooms]
    boxes = [noisy(coming(start)) for start in (2, 2.5, 3, 3.5)]
    mount = stated((clips.HEIGHT_M, clips.PITCH_DEG, 0))
    for title, backend, videos, options in (
        ("a box comes, sensor", "passthrough", boxes, stated((clips.HEIGHT_M, 0, 0))),
        ("the camera drives, sensor", "passthrough", map(noisy, rooms), mount),
        ("the camera drives, mono with odometry", "mono", rooms, mount),
        ("the camera drives, mono with its height", "mono", unposed, mount),
        ("the camera drives, mono with no anchor", "mono", unposed, {}),
    ):
        loaded = load_backend(backend)
        histories = (_follow(loaded, video, **options)[_SETTLED:] for video in videos)
        speeds, known = _speeds(list(itertools.chain(*histories)))
        errors = 100 * np.abs(speeds - 1)
        yield Figure(f"{title}: median error of speed", float(np.median(errors)), "%", at_most=15)
        yield Figure("speeds within 15%", 100 * float(np.mean(errors <= 15)), "%")
        yield Figure("objects that have a speed", known, "%")


def with_many_boxes() -> Iterator[Figure]:
    """Processor time to measure and track a frame's boxes."""
    passthrough, random, costs = load_backend("passthrough"), np.random.default_rng(0), []
    depth = np.full(CAMERA.shape, 3, np.float32)
    for count in (200, 2000):
        corners = random.uniform(0, (620, 460), (count, 2)).tolist()
        boxes = [Detection("box", (x, y, x + 20, y + 20)) for x, y in corners]
        pipeline, marks = Pipeline(passthrough, outputs=["objects"]), []
        for tenth in range(1, 7):
            pipeline(Frame(CAMERA, depth=depth, stamp_ns=tenth * 10**8, detections=boxes))
            marks.append(time.thread_time())
        costs.append(1000 * float(np.median(np.diff(marks))) / count)
        yield Figure(f"time for each of {count} boxes", costs[-1], "ms")
    yield Figure("the second over the first", costs[1] / costs[0], at_most=1.5)


def _follow(backend: Backend, frames: Sequence[Frame], **options: float) -> list[list[FoundObject]]:
    if not backend.measures:
        frames = [dataclasses.replace(each, depth=None) for each in frames]
    pipeline = Pipeline(backend, outputs=["objects"], **options)
    return [pipeline(frame).objects for frame in frames]


def _speeds(history: list[list[FoundObject]]) -> tuple[np.ndarray, float]:
    """The known speeds, and their percentage of all objects in all frames."""
    speeds = np.array([each.closing_speed_mps for found in history for each in found], float)
    return speeds[~np.isnan(speeds)], 100 * float(np.mean(~np.isnan(speeds)))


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
