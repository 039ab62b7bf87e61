"""Stereo pairs of flat panels that face the camera, whose disparities are known exactly."""

import cv2
import numpy as np

from depth_perception import Camera, Frame

CAMERA = Camera(640, 480, 400.0, 400.0, 319.5, 239.5)
BASELINE_M = 0.1
FOCAL_BASELINE = CAMERA.fx * BASELINE_M
EVERYWHERE = (-640, 0, 1280, 480)
_WIDTH, _ORIGIN = 1920, 640


def mottled(seed, grain=1.5, contrast=35):
    noise = np.random.default_rng(seed).standard_normal((CAMERA.height, _WIDTH), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), grain)
    return 120 + smooth * (contrast / smooth.std())


def striped(period, contrast=50):
    line = 120 + contrast * np.tanh(3 * np.sin(2 * np.pi * np.arange(_WIDTH) / period))
    return np.tile(line.astype(np.float32), (CAMERA.height, 1))


def tiled(period):
    return np.tile(mottled(9)[:, :period], (1, _WIDTH // period + 1))[:, :_WIDTH]


def blank(level=150):
    return np.tile(level + np.linspace(-20, 20, _WIDTH, dtype=np.float32), (CAMERA.height, 1))


def pair(*panels, noise=2.0, seed=0):
    """Grey left and right images. A panel is (texture, disparity, box in the left image), far first."""
    random, images = np.random.default_rng(seed), []
    for side, gain in enumerate((1.0, 0.85)):
        image = np.zeros(CAMERA.shape, np.float32)
        for texture, disparity, (left, top, right, bottom) in panels:
            shift = np.array([[1, 0, -_ORIGIN - side * disparity], [0, 1, 0]], float)
            seen = cv2.warpAffine(texture, shift, CAMERA.shape[::-1])
            start, end = (max(round(edge - side * disparity), 0) for edge in (left, right))
            image[top:bottom, start:end] = seen[top:bottom, start:end]
        noisy = gain * image + noise * random.standard_normal(image.shape, np.float32)
        images.append(noisy.clip(0, 255).round().astype(np.uint8))
    return images


def frame_of(left, right, **fields):
    return Frame(CAMERA, left, right=right, **{"baseline_m": BASELINE_M, **fields})
