"""The denoisers against bilateral filters and librealsense's, each at its best on the scored frames."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, samples, scores, side_by_side
from benchmarks.peers.fillers import software_camera
from depth_perception import Frame, load_backend
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import depth_metrics
from depth_perception.evaluation.protocols import Protocol
from depth_perception.io.recordings import Sample
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise, flat_patch_noise
from depth_perception.utils.arrays import Floats

_SETS = (
    ("real pairs", "ddrnet", "none", 1.0),
    ("Middlebury, stereo noise", "middlebury", "stereo", 0.75),
    ("Middlebury, ToF noise", "middlebury", "tof", 0.75),
)


def run(data: Path) -> Iterator[Figure]:
    for title, folder, noise, bar in _SETS:
        scoring = {"protocol": "denoising", "noise": noise, "detail_frames": 0}
        protocol = Protocol(ScoringConfig(**scoring), "peer", uses_depth=True)
        tasks = [protocol(index, sample) for index, sample in samples(data / folder)]
        peers = {
            name: min(_mean_error(each, tasks) for each in filters)
            for name, filters in _filters().items()
        }
        yield from (
            Figure(f"{title}: MAE of the best {name}", 1000 * error, "mm")
            for name, error in peers.items()
        )
        for backend in ("passthrough", "ddrnet", "lapden"):
            found = scores(data / folder, backend, **scoring)
            within = "/".join(
                f"{100 * found[f'normal_within_{limit}']:.0f}" for limit in (3, 5, 10)
            )
            yield Figure(
                f"{title}: MAE of {backend} (RMSE {1000 * found['rmse']:.2f} mm; "
                f"{within}% of normals within 3/5/10 degrees)",
                1000 * found["mae"],
                "mm",
            )
            if backend != "passthrough":
                yield Figure(
                    f"{title}: {backend} over the best peer",
                    found["mae"] / min(peers.values()),
                    "x",
                    at_most=bar,
                )
    frame = next(samples(data / "ddrnet"))[1].frame
    times = side_by_side(
        {
            name: functools.partial(load_backend(name), frame)
            for name in ("mono", "ddrnet", "lapden")
        }
    )
    yield from (Figure(f"{name} at 640x480", time, "ms") for name, time in times.items())
    yield Figure("ddrnet against mono", times["ddrnet"] / times["mono"], "x", at_most=1)
    yield from _noise_model(data)


def _mean_error(denoise: Callable[[Frame], Floats], tasks: list[Sample]) -> float:
    return float(
        np.mean([depth_metrics(denoise(task.frame), task.reference)["mae"] for task in tasks])
    )


def _filters() -> dict[str, list[Callable[[Frame], Floats]]]:
    bilateral = itertools.product((1, -1), (0.002, 0.005, 0.01, 0.02, 0.04), (1, 2, 3, 5, 8))
    spatial = itertools.product((0.25, 0.4, 0.6), (4, 10, 20, 50), (1, 2, 5))
    return {
        "bilateral filter": [functools.partial(_bilateral, *settings) for settings in bilateral],
        "librealsense spatial filter": [
            functools.partial(_spatial, *settings) for settings in spatial
        ],
    }


def _bilateral(power: int, range_sigma: float, space_sigma: float, frame: Frame) -> Floats:
    """On depth, or on its inverse. Holes are put out of the filter's range."""
    filtered = cv2.bilateralFilter(
        np.nan_to_num(frame.depth**power, nan=-1), -1, range_sigma, space_sigma
    )
    return filtered**power


def _spatial(alpha: float, delta: float, passes: int, frame: Frame) -> Floats:
    """On disparity, without which it is biased."""
    device = software_camera(frame.camera, 0.0001)
    rs = device.rs
    return device.filtered(
        frame.depth,
        rs.disparity_transform(True),
        rs.spatial_filter(alpha, delta, passes, 0),
        rs.disparity_transform(False),
    )


def _noise_model(data: Path) -> Iterator[Figure]:
    frames = samples(data / "d400_unaligned", hfov_deg=80.0, depth_scale=0.001)
    real = np.concatenate([flat_patch_noise(sample.frame.depth) for _, sample in frames])
    for near, far in ((0.5, 1), (1, 1.5), (1.5, 2.5), (2.5, 4)):
        z, noise, correlation = np.median(real[(real[:, 0] > near) & (real[:, 0] < far)], axis=0)
        wall = (z / np.linspace(0.9, 1.1, 480)[:, None] * np.ones(640)).astype(np.float32)
        _, modelled, grain = np.median(
            flat_patch_noise(add_sensor_noise(wall, SENSORS["stereo"], np.random.default_rng(0))),
            axis=0,
        )
        yield Figure(
            f"stereo model at {z:.1f} m (a D400 has {1000 * noise:.1f} mm; "
            f"correlation {correlation:.2f} against {grain:.2f})",
            1000 * modelled,
            "mm",
        )
