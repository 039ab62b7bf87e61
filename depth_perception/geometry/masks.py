"""Boolean images."""

import cv2
import numpy as np

from depth_perception.utils.arrays import Mask


def dilate(mask: Mask, pixels: int = 1) -> Mask:
    """An (H, W) mask grown by so many pixels on every side, and diagonally."""
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)
