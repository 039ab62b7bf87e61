"""Depth as colour, on a fixed scale, so that a colour means the same distance in every frame."""

import functools

import cv2
import numpy as np

from depth_perception.utils.arrays import Bytes, Floats, kernel


def depth_to_preview(depth: Floats, near: float, far: float) -> Bytes:
    """(H, W) metres to (H, W, 3) RGB: red at `near`, through green, to blue at `far`; black if unknown."""
    return _paint(depth, near, far, _palette())


@functools.cache
def _palette() -> Bytes:
    # Turbo's ends are left out: they are dark enough to pass for unknown.
    levels = np.linspace(245, 20, 255).astype(np.uint8)
    turbo = cv2.applyColorMap(levels[None], cv2.COLORMAP_TURBO)[0, :, ::-1]
    return np.concatenate([turbo, np.zeros((1, 3), np.uint8)])


@kernel
def _paint(depth: Floats, near: float, far: float, palette: Bytes) -> Bytes:
    image = np.empty((*depth.shape, 3), np.uint8)
    start, per_metre = np.float32(near), np.float32(1 / (far - near))
    levels = np.empty(depth.shape[1], np.uint8)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z = depth[row, column]
            share = min(max((z - start) * per_metre, np.float32(0)), np.float32(1))
            # The root gives near things, which matter most, more of the colours.
            levels[column] = np.int32(
                np.float32(255) if z != z else np.sqrt(share) * np.float32(254)
            )
        for column in range(depth.shape[1]):
            for channel in range(3):
                image[row, column, channel] = palette[levels[column], channel]
    return image
