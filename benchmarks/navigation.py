"""Outputs for Nav2 on rendered courses and on NYU from colour alone; anchors; and their cost."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks import course
from benchmarks.figures import Figure, samples, side_by_side
from benchmarks.rooms import Room, nyu_rooms
from depth_perception import Pipeline, load_backend
from depth_perception.evaluation.beams import count_beams, true_result
from depth_perception.evaluation.metrics import depth_metrics
from depth_perception.geometry.poses import transform_points
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.navigation.scan import Scan
from depth_perception.result import OutputGroup, Result

_NYU_BARS = (9.2, 8.5)
_TRIALS = (
    "box_found",
    "pole_found",
    "box_cleared",
    "pole_cleared",
    "step_marked",
    "step_not_cleared",
    "covered_stops",
)


def run(data: Path) -> Iterator[Figure]:
    for noise in (None, "tof", "stereo"):
        yield from _courses(noise)
    yield from _rendered_anchors()
    yield from from_colour(nyu_rooms(data))
    yield from _robot_views(data / "robot_views")
    yield from _cost(data)


def _courses(noise: str | None) -> Iterator[Figure]:
    runs, title = (
        [course.run_course(mount, noise) for mount in course.MOUNTS],
        f"{noise or 'no'} noise",
    )
    yield Figure(
        f"{title}: floor points marked, in {len(runs)} mounts",
        sum(run["floor_marks"] for run in runs),
        at_most=0,
    )
    yield Figure(
        f"{title}: worst scan error",
        100 * max(run.get("scan_error_m", 0) for run in runs),
        "cm",
        at_most=2,
    )
    yield Figure(
        f"{title}: median scan error",
        100 * np.median([run["scan_median_error_m"] for run in runs if "scan_error_m" in run]),
        "cm",
    )
    for trial in _TRIALS:
        outcomes = [run[trial] for run in runs if trial in run]
        yield Figure(
            f"{title}: {trial.replace('_', ' ')}, of {len(outcomes)} mounts",
            100 * np.mean(outcomes),
            "%",
            at_least=100,
        )


def _rendered_anchors() -> Iterator[Figure]:
    errors: dict[str, list[float]] = {"camera height": [], "a scan": []}
    for mount, noise, factor in itertools.product(course.MOUNTS[9::2], (None, "stereo"), (0.5, 2)):
        view = course.look([course.ROOM, course.BOX], mount, noise)
        ranges = course.lidar(view)
        cases = {"camera height": ({"camera_height": mount[0]}, None), "a scan": ({}, ranges)}
        for name, (options, points) in cases.items():
            is_in_view = (
                len(ranges) > 50
                if points is not None
                else np.mean(np.abs(view.points[..., 2]) < 0.001) > 0.05
            )
            if is_in_view:
                scale = Pipeline(course.misjudging(factor), **options)(
                    course.as_monocular(view, anchor_points=points)
                ).scale
                errors[name].append(
                    100 * abs(scale.factor * factor - 1) if scale.source else np.nan
                )
    for name, values in errors.items():
        yield Figure(
            f"depth scaled by 0.5 or 2: anchored by {name}, of {len(values)} views",
            100 * np.isfinite(values).mean(),
            "%",
        )
        yield Figure("worst error of those", float(np.nanmax(values)), "%", at_most=3)


def from_colour(rooms: Iterable[Room]) -> Iterator[Figure]:
    """The frames whose floor shows, since only those have a true pose, and so a true scan."""
    mono, sensor = load_backend("mono"), load_backend("passthrough")
    counts: dict[str, Counter[str]] = {"pose known": Counter(), "nothing known": Counter()}
    errors: dict[str, list[float]] = {"no anchor": [], "camera height": [], "a scan": []}
    for room in rooms:
        if room.pose is None:
            continue
        mounted = {"base_frame": "base", "lookup": lambda *_, pose=room.pose: pose}
        estimate = mono(room.colour)
        # NYU's floors are not flat to 3 cm.
        truth = Pipeline(
            sensor, **mounted, **{"obstacles.min_height": 0.1, "obstacles.drop_depth": 9}
        )(room.truth)
        posed, bare = (
            Pipeline(mono, **options)(room.colour, estimate) for options in (mounted, {})
        )
        counts["pose known"] += _judge_beams(posed.scan, truth.scan)
        counts["nothing known"] += _judge_beams(bare.scan, truth.scan)
        points = _true_scan_points(truth)
        ranged = Pipeline(mono)(dataclasses.replace(room.colour, anchor_points=points), estimate)
        for name, result in (("no anchor", bare), ("camera height", posed), ("a scan", ranged)):
            errors[name].append(depth_metrics(result.estimate.depth, room.truth.depth)["abs_rel"])
    for name, count in counts.items():
        bars = _NYU_BARS if name == "pose known" else (None, None)
        yield Figure(
            f"NYU, {name}: missed, of {count['near']} beams with an obstacle within 2 m",
            100 * count["missed"] / count["near"],
            "%",
            at_most=bars[0],
        )
        yield Figure(
            f"NYU, {name}: invented, of all {count['beams']} beams",
            100 * count["invented"] / count["beams"],
            "%",
            at_most=bars[1],
        )
        yield Figure(
            f"NYU, {name}: invented, of the {count['marked']} that report one",
            100 * count["invented"] / count["marked"],
            "%",
        )
    for name, values in errors.items():
        yield Figure(
            f"NYU, {len(values)} frames with a floor: AbsRel with {name}", float(np.mean(values))
        )


def _judge_beams(scan: Scan, truth: Scan) -> Counter[str]:
    """The truth is cropped, so only bearings well inside the crop are judged. It has no holes there."""
    judged = np.abs(truth.angles) < 0.47
    true = np.nan_to_num(truth.ranges[judged], nan=np.inf, posinf=np.inf)
    return count_beams(scan.ranges[judged], true)


def _robot_views(folder: Path) -> Iterator[Figure]:
    mono, count = load_backend("mono"), Counter[str]()
    mounts = np.loadtxt(folder / "mounts.txt")[:, 1:].tolist()
    for (_, sample), mount in zip(samples(folder), mounts, strict=True):
        colour = dataclasses.replace(sample.frame, depth=None)
        result = Pipeline(mono, **course.stated(mount))(colour)
        count += count_beams(
            result.scan.ranges, true_result(result, sample.frame.depth).scan.ranges
        )
    for part, whole, title, bar in (
        ("missed", "near", "with an obstacle within 2 m", 10),
        ("invented", "marked", "that report one", 10),
        ("invented", "beams", "with a known truth", None),
    ):
        name = f"robot_views: {part}, of {count[whole]} beams {title}"
        yield Figure(name, 100 * count[part] / count[whole], "%", at_most=bar)


def _true_scan_points(truth: Result) -> np.ndarray:
    cloud = truth.points
    points = np.stack([cloud[axis].ravel() for axis in "xyz"], axis=1)
    heights = transform_points(truth.surroundings.ground.floor_from_optical, points)[:, 2]
    return points[np.abs(heights - 0.25) < 0.005]


def _cost(data: Path) -> Iterator[Figure]:
    rooms = [room for room in nyu_rooms(data, only=set(range(0, 654, 40))) if room.pose is not None]
    mono, ticks = load_backend("mono"), itertools.count(1)
    pipelines = [
        Pipeline(mono, camera_height=room.pose[2, 3], steady=False, frozen_after=0)
        for room in rooms
    ]
    plain = Pipeline(mono, outputs=(), steady=False)

    def lap(use: str) -> None:
        stamp_ns = next(ticks) * 33_000_000
        for room, pipeline in zip(rooms, pipelines, strict=True):
            frame = dataclasses.replace(room.colour, stamp_ns=stamp_ns % 10**9 + 1)
            estimate = mono(frame)
            if use == "unsubscribed":
                plain(frame, estimate)
            elif use == "all":
                result = pipeline(frame, estimate)
                for output in OUTPUTS:
                    if output.group is not OutputGroup.DEPTH:
                        output.build(result)

    times = side_by_side(
        {use: lambda use=use: lap(use) for use in ("bare", "unsubscribed", "all")},
        rounds=15,
        seconds=0.1,
    )
    yield Figure(
        "added to mono's time by floor fit, anchor, and every navigation and object message",
        100 * (times["all"] / times["bare"] - 1),
        "%",
        at_most=25,
    )
    yield Figure(
        "added with no subscriber and no anchor",
        100 * (times["unsubscribed"] / times["bare"] - 1),
        "%",
    )
