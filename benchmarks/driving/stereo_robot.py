"""Go or stop on a stereo pair alone: in furnished scenes, with the way blocked, and on KITTI's road."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.driving.stereo_scenes import KINDS, blocked, furnished
from benchmarks.figures import Figure
from depth_perception import Pipeline, load_backend
from depth_perception.io.recordings import open_recording
from depth_perception.rendering.generator import Generator

_SEED, _SCENES = 1, 22
_KITTI_HEIGHT_M = 1.65
# The road comes into view 6 m ahead, so the ranges are a car's.
_CAR = {
    "obstacles.max_range": 20,
    "obstacles.min_height": 0.2,
    "obstacles.drop_depth": 0.3,
    "corridor.width": 2,
    "corridor.length": 10,
    "corridor.stop_distance": 8,
    "corridor.smallest_obstacle": 0.3,
}


def run(data: Path) -> Iterator[Figure]:
    views = list(itertools.islice(furnished(Generator(), _SEED), _SCENES))
    gone = [view.safety(seed).go for seed, view in enumerate(views)]
    yield Figure(
        f"go in {_SCENES} scenes where true depth says go",
        100 * float(np.mean(gone)),
        "%",
        at_least=80,
    )
    seeds = itertools.count()
    for kind in KINDS:
        wrong = [
            blocked(view, kind, is_blank, seed := next(seeds)).safety(seed).go
            for view in views
            for is_blank in (True, False)
        ]
        yield Figure(f"go with a {kind}, of {len(wrong)} pairs", sum(wrong), at_most=0)
    yield from _kitti(data)


def _kitti(data: Path) -> Iterator[Figure]:
    with open_recording(data / "stereo_kitti") as recording:
        frames = [
            dataclasses.replace(each.frame(), depth=None)
            for each in recording.pair_entries(with_depth=True)
        ]
    for name, settings in (
        ("the default corridor", {"obstacles.max_range": 20}),
        ("a car's corridor", _CAR),
    ):
        pipeline = Pipeline(load_backend("stereo"), camera_height=_KITTI_HEIGHT_M, **settings)
        yield Figure(
            f"KITTI with {name}: go, of {len(frames)} pairs",
            sum(pipeline(frame).safety.go for frame in frames),
        )
