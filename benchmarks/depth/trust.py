"""Whether `mono` says when it cannot judge a frame, and how still it keeps a still scene."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.depth.accuracy import CLOSE_RANGE, LOW_CAMERAS, OTHER_CAMERAS
from benchmarks.figures import Figure, samples, scores, side_by_side
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.backends import Backend
from depth_perception.evaluation.metrics import flicker
from depth_perception.filters.temporal import TemporalFilter
from depth_perception.utils.arrays import Array, Bytes

_Spoiler = Callable[[Bytes, np.random.Generator], Array]
SPOILERS: dict[str, _Spoiler] = {
    "dark": lambda rgb, random: rgb * random.uniform(0, 0.06),
    "glaring": lambda rgb, random: (rgb + 60.0) * random.uniform(4, 8),
    # A finger or a cloth passes a tinted glow.
    "covered": lambda rgb, random: (
        cv2.resize(cv2.resize(rgb, (2, 2), interpolation=cv2.INTER_AREA), rgb.shape[1::-1])
        * random.uniform(0.2, 1, 3)
    ),
    "noise": lambda rgb, random: random.normal(128, random.uniform(15, 80), rgb.shape),
}
_SENSOR_NOISE = 4.0
_STILL_FRAMES, _FRAME_NS = 30, 33_333_333


def run(data: Path) -> Iterator[Figure]:
    mono, random = load_backend("mono"), np.random.default_rng(0)
    rooms = list(_frames(data / "nyu", every=22))
    sizes = [mono.with_patches(patches) for patches in mono.patch_choices]
    for name, spoil in SPOILERS.items():
        spoilt = [Frame(room.camera, _noisy(spoil(room.rgb, random), random)) for room in rooms]
        flagged = min(_flagged(each, spoilt) for each in sizes)
        yield Figure(f"{name} frames flagged, at the worst size", flagged, "%", at_least=100)
    for name in ("nyu", *OTHER_CAMERAS, CLOSE_RANGE, LOW_CAMERAS):
        frames = list(_frames(data / name))
        for each in (sizes[0], mono):
            title = f"{name}: flagged wrongly at {each.patches} patches"
            yield Figure(title, _flagged(each, frames), "%", at_most=2)

    alone, steadied = (
        float(
            np.mean(
                [_flicker(Pipeline(mono, outputs=(), steady=steady), room) for room in rooms[::5]]
            )
        )
        for steady in (False, True)
    )
    yield Figure("flicker on a still, noisy scene, frame by frame", 100 * alone, "%")
    yield Figure("steadied, that is lower by", alone / steadied, "x", at_least=2)
    steady, depth = TemporalFilter(), mono(rooms[0]).depth
    times = side_by_side({"steadying": lambda: steady.update(depth, rooms[0].rgb)})
    yield Figure("steadying a 640x480 frame", times["steadying"], "ms")
    yield Figure("flicker in motion", 100 * scores(data / "tum_fr1_rpy", "mono")["flicker"], "%")


def _frames(folder: Path, every: int = 1) -> Iterator[Frame]:
    return (Frame(sample.frame.camera, sample.frame.rgb) for _, sample in samples(folder, every))


def _noisy(image: Array, random: np.random.Generator) -> Bytes:
    noise = _SENSOR_NOISE * random.standard_normal(image.shape, np.float32)
    return (image + noise).clip(0, 255).astype(np.uint8)


def _flagged(backend: Backend, frames: Iterable[Frame]) -> float:
    return 100 * float(np.mean([backend(frame).problem is not None for frame in frames]))


def _flicker(pipeline: Pipeline, room: Frame) -> float:
    random = np.random.default_rng(0)
    frames = (
        Frame(room.camera, _noisy(room.rgb, random), stamp_ns=number * _FRAME_NS)
        for number in range(1, _STILL_FRAMES + 1)
    )
    logs = (np.log(pipeline(frame).estimate.depth) for frame in frames)
    return float(np.mean([flicker(*pair) for pair in itertools.pairwise(logs)]))
