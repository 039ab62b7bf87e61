"""How sharp and how well placed a depth image's edges are."""

import cv2
import numpy as np

from depth_perception.geometry.masks import dilate
from depth_perception.utils.arrays import Floats, Mask

_STEP, _TOLERANCE_PX, _FILL_PX = 0.05, 3, 4


def edge_f1(depth: Floats, truth: Floats) -> float:
    """F1 of the edges of two HxW depth images, matched within three pixels each way.

    The truth's holes, which lie along its edges, first take the farthest depth within four pixels.
    """
    farthest = cv2.dilate(np.nan_to_num(truth), np.ones((2 * _FILL_PX + 1,) * 2, np.uint8))
    filled = np.where(np.isfinite(truth), truth, np.where(farthest > 0, farthest, np.nan))
    found, true = _edges(depth), _edges(filled)
    if not found.any():
        return 0.0
    precision = dilate(true, _TOLERANCE_PX)[found].mean()
    recall = dilate(found, _TOLERANCE_PX)[true].mean()
    return float(2 * precision * recall / (precision + recall or 1))


def _edges(depth: Floats) -> Mask:
    """Where log depth differs by a step between a pixel's two neighbours, across or down."""
    log_depth = np.pad(np.log(depth), 1, mode="edge")
    across = np.abs(log_depth[1:-1, 2:] - log_depth[1:-1, :-2])
    down = np.abs(log_depth[2:, 1:-1] - log_depth[:-2, 1:-1])
    return np.fmax(across, down) > _STEP
