"""Normals and occlusion boundaries of a depth image.

Both rest on one fact: over a plane, inverse depth is linear in pixel coordinates.
"""

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import Array, Floats, Mask


def depth_to_normals(depth: Floats, camera: Camera, smoothing_px: float = 0.0) -> Floats:
    """The surface normal at each pixel.

    Args:
        depth: (H, W) metres along z.
        camera: Its pinhole camera.
        smoothing_px: The standard deviation of an edge-preserving blur before it, in pixels.

    Returns:
        (H, W, 3) unit vectors in the optical frame that face the camera; NaN beside unknown depth.
    """
    known = np.isfinite(depth)
    inverse: Array = np.where(known, 1 / depth, 0).astype(np.float32)
    if smoothing_px:
        # In log depth one range width keeps jumps at every distance.
        log_inverse = np.log(np.maximum(inverse, 1e-3))
        inverse = np.exp(cv2.bilateralFilter(log_inverse, -1, 0.05, smoothing_px))
    inverse = np.where(known, inverse, np.float32(np.nan))
    down, across = np.gradient(inverse)
    x, y = camera.slopes()
    across, down = across * np.float32(camera.fx), down * np.float32(camera.fy)
    return unit_vectors(-np.stack([across, down, inverse - across * x - down * y[:, None]], -1))


def unit_vectors(vectors: Floats) -> Floats:
    """Scale (..., 3) vectors to length one; a zero vector becomes NaN."""
    with np.errstate(invalid="ignore"):
        unit: Floats = vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return unit


def depth_to_boundaries(depth: Floats, jump: float = 0.06) -> Mask:
    """(H, W) pixels on either side of a step of more than `jump` times the depth.

    A slanted plane is no boundary, however steep.
    """
    inverse = np.pad(1 / depth, 1, mode="reflect", reflect_type="odd")
    centre = inverse[1:-1, 1:-1]
    across = np.abs(inverse[1:-1, :-2] + inverse[1:-1, 2:] - 2 * centre)
    down = np.abs(inverse[:-2, 1:-1] + inverse[2:, 1:-1] - 2 * centre)
    boundaries: Mask = np.fmax(across, down) > jump * centre
    return boundaries
