"""What a backend is shown of a sample, and which pixels it is scored on."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.known import NYU
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.view import resize_nearest
from depth_perception.errors import ConfigError, InputError
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.io.recordings import Sample
from depth_perception.io.recordings.layouts import pictures_in
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise
from depth_perception.utils.arrays import Floats, Mask
from depth_perception.utils.images import read_mask

_NYU_CROP = np.s_[45:471, 41:601]
_NYU_RANGE = 10.0
_SPARSE_PIXELS = 500
_DRAWN_HOLE_SHARE = 0.3
_DENOISING_TOLERANCE = 0.030
_UNKNOWN = np.float32(np.nan)


class Protocol:
    """Turns a sample into one whose frame is the input, and whose reference is the truth.

    That reference is rectified like the estimate, and NaN where no pixel is scored.
    """

    def __init__(self, config: ScoringConfig, backend: str, uses_depth: bool) -> None:
        self._config, self._backend, self._uses_depth = config, backend, uses_depth
        self._holes = list(pictures_in(Path(config.holes)).values()) if config.holes else []
        if config.holes and not self._holes:
            raise ConfigError(f"{config.holes}: no masks in this folder")

    def __call__(self, index: int, sample: Sample) -> Sample:
        frame, config = sample.frame, self._config
        truth = frame.depth if sample.reference is None else sample.reference
        if truth is None or frame.depth is None:
            raise InputError("a colour image has no depth image to be scored against")
        scored = np.isfinite(truth)
        if is_nyu(frame.camera):
            crop = np.zeros_like(scored)
            crop[_NYU_CROP] = True
            scored &= crop & (truth <= _NYU_RANGE)
        if config.mask != "ignore":
            if sample.mask is None:
                raise ConfigError(f"--mask {config.mask} needs a mask/ folder in the recording")
            scored &= ~sample.mask if config.mask == "outside" else sample.mask
        given, tested = self._degrade(index, sample, frame.depth, truth)
        frame = dataclasses.replace(
            frame,
            depth=given if self._uses_depth or frame.rgb is None else None,
            distrust=sample.mask if config.mask == "distrust" else frame.distrust,
        )
        return Sample(
            frame, rectifier(frame.camera).nearest(np.where(scored & tested, truth, _UNKNOWN))
        )

    def _degrade(
        self, index: int, sample: Sample, depth: Floats, truth: Floats
    ) -> tuple[Floats, Mask | bool]:
        """The depth that a backend gets, and the pixels on which that tests it."""
        config, camera, random = self._config, sample.frame.camera, np.random.default_rng(index)
        if config.protocol == "completion":
            hole = self._hole(index, camera, random)
            return np.where(hole, _UNKNOWN, depth), hole
        if config.protocol == "sparse":
            known = np.flatnonzero(np.isfinite(depth))
            hole = np.ones(camera.shape, bool)
            hole.flat[random.choice(known, min(_SPARSE_PIXELS, len(known)), replace=False)] = False
            return np.where(hole, _UNKNOWN, depth), hole
        if config.protocol == "denoising" and config.noise != "none":
            noisy = add_sensor_noise(truth, SENSORS[config.noise], random)
            return noisy, np.isfinite(noisy)
        if sample.reference is None and (self._uses_depth or config.protocol == "denoising"):
            remedy = "--noise stereo or tof"
            if config.protocol != "denoising":
                remedy = "--protocol completion, sparse, or denoising with --noise"
            raise ConfigError(
                f"{self._backend} would be scored against its own input: pass {remedy}; "
                "or use a folder with raw/ and a reference depth/"
            )
        if config.protocol == "denoising":
            close = np.abs(depth - truth) <= _DENOISING_TOLERANCE
            return depth, cv2.erode(close.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        return depth, True

    def _hole(self, index: int, camera: Camera, random: np.random.Generator) -> Mask:
        if self._holes:
            return resize_nearest(read_mask(self._holes[index % len(self._holes)]), camera)
        field = cv2.resize(
            random.random((6, 8), np.float32), camera.shape[::-1], interpolation=cv2.INTER_CUBIC
        )
        hole: Mask = field < np.quantile(field[::8, ::8], _DRAWN_HOLE_SHARE)
        return hole


def is_nyu(camera: Camera) -> bool:
    """NYU's frames are scored inside Eigen's crop and up to 10 m, as in every paper."""
    return camera.shape == NYU.shape and np.allclose(camera.matrix, NYU.matrix, atol=0.01)
