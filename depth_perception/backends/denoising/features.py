"""A depth image as the denoising networks take it, and their answer applied to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.backends.denoising.bands import (
    noise_level,
    split_into_bands,
)
from depth_perception.backends.denoising.small_holes import fill_small_holes
from depth_perception.backends.denoising.steered_smoothing import smooth
from depth_perception.geometry.units import inverse_depth
from depth_perception.networks.denoiser_interface import BANDS, DEPTH_FEATURES
from depth_perception.utils.arrays import Bytes, Floats, kernel

_STRIDE = 16
_USUAL_RELATIVE_NOISE = 0.004


@dataclass(frozen=True)
class DenoisingInput:
    depth: Floats
    inverse: Floats
    level: Floats
    """From `noise_level`."""
    features: Floats
    """At half size, padded to whole strides: the bands, then 1 where measured and -1 where filled,
    the log of the relative noise, and brightness (0 with no picture)."""

    @classmethod
    def of(
        cls, measured: Floats, rgb: Bytes | None, fill_holes: bool, noise_factor: float = 1.0
    ) -> "DenoisingInput":
        """`noise_factor` misjudges the noise on purpose, in training."""
        depth = fill_small_holes(measured) if fill_holes else measured
        inverse = inverse_depth(depth)
        level = noise_level(inverse) * np.float32(noise_factor)
        height, width = depth.shape
        below, right = -height % _STRIDE, -width % _STRIDE
        half = ((width + right) // 2, (height + below) // 2)
        features = np.zeros((DEPTH_FEATURES + 1, *half[::-1]), np.float32)
        split_into_bands(inverse, level, features)
        _add_known(features[BANDS], measured, inverse)
        _set_relative_noise(features[BANDS + 1], inverse, level)
        np.log(features[BANDS + 1], out=features[BANDS + 1])
        if rgb is not None:
            grey = cv2.copyMakeBorder(
                cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 0, below, 0, right, cv2.BORDER_REPLICATE
            )
            np.multiply(cv2.resize(grey, half), np.float32(4 / 255), out=features[-1])
        return cls(depth, inverse, level, features)

    @property
    def noise(self) -> Floats:
        """The deviation of `inverse` at each pixel."""
        return self.level[0] + self.level[1] * self.inverse

    def corrected(self, strengths: Floats, tightness: Floats, free: Floats) -> Floats:
        """Metres, given a network's maps: two that steer the smoothing, and a term added after it."""
        return smooth(self.depth, self.inverse, self.level, strengths, tightness, free[0])


@kernel
def _add_known(halved: Floats, measured: Floats, inverse: Floats) -> None:
    quarters = np.zeros(inverse.shape[1] + 1, np.float32)
    for row in range(len(inverse)):
        for column in range(inverse.shape[1]):
            is_filled = measured[row, column] != measured[row, column]
            quarters[column] = (-0.25 if is_filled else 0.25) if inverse[row, column] > 0 else 0
        for column in range(len(quarters) // 2):
            halved[row // 2, column] += quarters[2 * column] + quarters[2 * column + 1]


@kernel
def _set_relative_noise(halved: Floats, inverse: Floats, level: Floats) -> None:
    """Over the usual; 1 where depth is unknown."""
    halved[:] = 1
    constant, slope = level / np.float32(_USUAL_RELATIVE_NOISE)
    for row in range((len(inverse) + 1) // 2):
        out, line = halved[row], inverse[2 * row]
        for column in range((len(line) + 1) // 2):
            relative = constant / line[2 * column] + slope
            out[column] = relative if relative == relative else np.float32(1)
