"""Seeded frames with something solid in the corridor, within stopping distance. None may be go."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import course
from benchmarks.figures import Figure
from depth_perception import Camera, Frame, Pipeline, load_backend
from depth_perception.navigation.rays.level_rays import sample_stride
from depth_perception.rendering.scene import Solid, box
from depth_perception.rendering.sensor_noise import smooth_noise
from depth_perception.utils.arrays import Floats

_HALL = box((0, 0, 1.5), (16, 16, 3))
_TRIALS = 3000
# A thing is in view if it shows this many samples across and down, at least this far over the floor.
_FEWEST_SAMPLES, _LOWEST_M = 5, 0.08
_FAULTS = ("none", "minimum range", "no return", "holes", "unit", "upside down", "scale")


@dataclass(frozen=True)
class Trial:
    """`blocked` are a faulty camera's frames up to the one to judge. `empty` is a sound one's, of nothing."""

    pipeline: Pipeline
    blocked: list[Frame]
    empty: Frame

    def verdicts(self) -> tuple[bool, bool]:
        """Whether it is go with the thing there, and without."""
        return self._is_go(self.blocked), self._is_go([self.empty])

    def _is_go(self, frames: list[Frame]) -> bool:
        self.pipeline.reset()
        for number, frame in enumerate(frames, 1):
            result = self.pipeline(dataclasses.replace(frame, stamp_ns=number))
        return result.safety.go


def run(data: Path) -> Iterator[Figure]:
    blocked, empty = np.transpose([trial(seed).verdicts() for seed in range(_TRIALS)])
    yield Figure(f"go with the corridor blocked, of {_TRIALS} frames", blocked.sum(), at_most=0)
    yield Figure("go with the same mounts and settings in an empty hall", 100 * empty.mean(), "%")


def trial(seed: int) -> Trial:
    random = np.random.default_rng(seed)
    while (drawn := _draw(random, _FAULTS[seed % len(_FAULTS)])) is None:
        pass
    return drawn


def _draw(random: np.random.Generator, fault: str) -> Trial | None:
    """None if the thing falls outside the view."""
    columns, rows = ((160, 120), (320, 180), (320, 240), (240, 320))[random.integers(4)]
    camera = Camera.from_hfov(columns, rows, random.uniform(45, 110))
    roll = random.normal(0, 3) + random.choice([0, 0, 0, 0, 90, -90, 180])
    mount = (random.uniform(0.1, 1.5), random.uniform(-5, 45), (roll + 180) % 360 - 180)
    width, stop_distance = random.uniform(0.3, 1.0), random.uniform(0.3, 1.5)
    settings = {
        **course.stated(mount),
        "corridor.width": width,
        "corridor.stop_distance": stop_distance,
        "corridor.length": random.uniform(0.5, 3),
        "corridor.max_unknown": random.uniform(0.1, 0.9),
        "obstacles.min_range": random.uniform(0.05, 0.25),
        "obstacles.max_range": random.uniform(2, 6),
        "obstacles.beam_deg": random.choice([0.25, 0.5, 1, 2]),
    }
    true_mount = (*mount[:2], mount[2] + 180) if fault == "upside down" else mount
    noise = None if fault == "scale" else (None, "tof", "stereo")[random.integers(3)]
    thing = _thing(random, mount[0], width, stop_distance)
    view = course.look([_HALL, thing], true_mount, noise, camera=camera)
    ahead, aside, height = np.moveaxis(view.points, -1, 0)
    is_inside = (ahead > 0) & (ahead < 0.9 * stop_distance) & (np.abs(aside) < 0.45 * width)
    shown = (view.seen == 1) & is_inside & (height > _LOWEST_M) & (height < 1.7)
    least = _FEWEST_SAMPLES * sample_stride(camera, is_monocular=fault == "scale")
    if min((shown.sum(axis=axis) >= least).sum() for axis in (0, 1)) < least:
        return None
    empty = course.look([_HALL], mount, noise, camera=camera)
    if fault == "scale":
        pipeline = Pipeline(course.misjudging(np.exp(random.uniform(-0.7, 0.7))), **settings)
        return Trial(pipeline, [course.as_monocular(view)], course.as_monocular(empty))
    depths = [_spoilt(view, fault, random)]
    if fault == "unit":
        # In one frame, a wall that fills the view looks right in any unit. So the hall comes first.
        unit = np.float32(random.choice([0.001, 0.1, 1 / 0.3048, 5, 10, 100, 1000]))
        depths = [unit * each.frame.depth for each in (empty, view)]
    frames = [Frame(camera, depth=depth) for depth in depths]
    return Trial(Pipeline(load_backend("passthrough"), **settings), frames, empty.frame)


def _thing(random: np.random.Generator, height: float, width: float, reach: float) -> Solid:
    """From a finger's width to a wall's; on the floor, or held in the air near the camera's height."""
    size = np.exp(random.uniform(np.log([0.03, 0.03, 0.05]), np.log([0.5, 3, 2])))
    up = size[2] / 2 if random.random() < 0.5 else random.uniform(0.1, height + 0.3)
    aside = random.uniform(-1, 1) * (width + size[1]) / 2
    return box((random.uniform(0.03, reach) + size[0] / 2, aside, up), size)


def _spoilt(view: course.View, fault: str, random: np.random.Generator) -> Floats:
    depth = view.frame.depth.copy()
    lost = np.float32(random.choice([np.nan, 0, -np.inf]))
    if fault == "minimum range":
        depth[depth < random.uniform(0.15, 0.6)] = lost
    elif fault == "no return":
        depth[view.seen == 1] = np.nan
    elif fault == "holes":
        depth[smooth_noise(depth.shape, random.uniform(0.5, 15), random) > random.uniform(0, 2)] = 0
    return depth
