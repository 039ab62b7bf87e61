"""Colour augmentation: other sensors, light and focus."""

import math

import cv2
import numpy as np

from depth_perception.utils.arrays import Array, Bytes

_FRAME_SHARE = 0.011


def vary_appearance(rgb: Bytes, random: np.random.Generator) -> Bytes:
    """Random exposure, white balance, saturation, blur and noise on an HxWx3 image."""
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.2))
    gain = np.exp(random.normal(0, 0.18) + random.normal(0, 0.06, 3))
    if random.random() < 0.08:
        gain *= random.uniform(0.25, 0.6)
    table = (255 * (levels * gain + random.normal(0, 0.02))).clip(0, 255).astype(np.uint8)
    image: Array = cv2.LUT(rgb, table[None])
    saturation = 0.0 if random.random() < 0.06 else random.uniform(0.6, 1.4)
    image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) * np.full((3, 3), 1 / 3))
    if random.random() < 0.4:
        blurred = cv2.GaussianBlur(
            image, (0, 0), random.uniform(0.3, 1.4), None, random.uniform(0.3, 1.4)
        )
        sharpen = random.random() < 0.4
        image = cv2.addWeighted(image, 1.8, blurred, -0.8, 0) if sharpen else blurred
    if random.random() < 0.1:
        image = cv2.filter2D(image, -1, _shake(random))
    if random.random() < 0.25:
        noise = random.standard_normal(image.shape, np.float32) * np.float32(random.uniform(1, 6))
        image = (image + noise).clip(0, 255).astype(np.uint8)
    if random.random() < 0.25:
        margin = max(round(_FRAME_SHARE * max(image.shape)), 1)
        image = _with_margin(image, margin, cv2.BORDER_CONSTANT)
    return image


def without_frame(rgb: Bytes) -> Bytes:
    """NYU's pictures have a white frame, which would tell a network that it sees them unzoomed."""
    return _with_margin(rgb, math.ceil(_FRAME_SHARE * max(rgb.shape)), cv2.BORDER_REPLICATE)


def _with_margin(image: Bytes, margin: int, border: int) -> Bytes:
    inner = image[margin:-margin, margin:-margin]
    return cv2.copyMakeBorder(inner, *[margin] * 4, border, value=(255, 255, 255))


def _shake(random: np.random.Generator) -> Array:
    """A short streak, as a turning camera leaves."""
    x, y = random.integers(-2, 3, 2).tolist()
    streak = cv2.line(np.zeros((5, 5), np.float32), (2 - x, 2 - y), (2 + x, 2 + y), 1.0)
    return streak / streak.sum()
