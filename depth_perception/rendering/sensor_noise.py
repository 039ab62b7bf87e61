"""What depth sensors do to true depth."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.geometry.surface import depth_to_boundaries
from depth_perception.utils.arrays import Array, Floats


@dataclass(frozen=True)
class Sensor:
    """Noise has the deviation `sigma_m * z**growth`, and is blurred over `grain_px`."""

    sigma_m: float
    growth: float
    grain_px: float
    inverse_step: float = 0.0
    """Disparity's resolution, in 1/m."""
    edge_holes: float = 0.0
    """The share of pixels on a depth jump that get no reading."""


SENSORS = {
    # A RealSense D400 at 640x480; `make bench ONLY=denoising` compares it with real frames.
    "stereo": Sensor(
        sigma_m=0.0042, growth=2.2, grain_px=4.8, inverse_step=1 / (32 * 19.3), edge_holes=0.5
    ),
    "tof": Sensor(sigma_m=0.002, growth=1.0, grain_px=0.4, edge_holes=0.3),
}


def random_sensor(random: np.random.Generator) -> Sensor:
    """Stereo, structured light or time of flight, from much better than usual to much worse."""

    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    holes = random.uniform(0, 0.8)
    if random.random() < 0.3:
        return Sensor(
            between(0.0005, 0.007), random.uniform(0.5, 1.5), between(0.3, 1.2), 0.0, holes
        )
    sigma = between(0.0006, 0.006)
    if random.random() < 0.5:
        return Sensor(
            sigma,
            random.uniform(2.0, 2.3),
            between(2.0, 5.5),
            sigma * random.uniform(0, 0.7),
            holes,
        )
    return Sensor(sigma, 2.0, between(0.5, 2.0), sigma * random.uniform(0, 2.5), holes)


def add_sensor_noise(depth: Floats, sensor: Sensor, random: np.random.Generator) -> Floats:
    """HxW true metres as the sensor would report them: whole millimetres, NaN for no reading."""
    with np.errstate(invalid="ignore"):
        noisy = depth + sensor.sigma_m * depth**sensor.growth * smooth_noise(
            depth.shape, sensor.grain_px, random
        )
        if sensor.inverse_step:
            noisy = 1 / (
                np.maximum(np.round(1 / noisy / sensor.inverse_step), 1) * sensor.inverse_step
            )
        lost = depth_to_boundaries(depth) & (
            smooth_noise(depth.shape, 1.5, random) < 3 * (sensor.edge_holes - 0.5)
        )
    lost &= sensor.edge_holes > 0
    return np.where(lost, np.nan, np.round(noisy, 3)).astype(np.float32)


def flat_patch_noise(depth: Floats, size: int = 24) -> Floats:
    """Nx3, for each whole, jump-free patch: depth, noise about its plane, and correlation 3 px apart.

    It lets the model be compared with real frames, which have no truth.
    """
    rows, columns = (side // size for side in depth.shape)
    tiles = depth[: rows * size, : columns * size].reshape(rows, size, columns, size).swapaxes(1, 2)
    inverse = 1 / tiles.reshape(-1, size * size).astype(float)
    inverse = inverse[np.isfinite(inverse).all(axis=1)]
    plane = np.c_[np.indices((size, size)).reshape(2, -1).T, np.ones(size * size)]
    residual = (inverse - inverse @ np.linalg.pinv(plane).T @ plane.T).reshape(-1, size, size)
    z, deviation = 1 / inverse.mean(axis=1), residual.std(axis=(1, 2)) + 1e-12
    correlation = (residual[:, :, 3:] * residual[:, :, :-3]).mean(axis=(1, 2)) / deviation**2
    return np.c_[z, deviation * z**2, correlation][deviation * z < 0.03]


def smooth_noise(shape: tuple[int, ...], size_px: float, random: np.random.Generator) -> Floats:
    """Smooth noise of deviation one."""
    field: Array = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), size_px)
    return field / field.std()
