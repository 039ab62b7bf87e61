"""Images that hold nothing to judge depth by. A network would still answer, and be wrong."""

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import NetworkView
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Bytes

_PATCHES = 192
"""The limits suit this size, about 224x168 pixels, whatever size the network sees."""
# Grey levels of blocks of 7x7 pixels, and the share of the blocks that must be beyond each.
_DARK_LEVEL, _DARK_SHARE = 24, 0.97
_GLARE_LEVEL, _GLARE_SHARE = 250, 0.9
_DETAIL_LEVEL, _LEAST_DETAIL_SHARE = 6.0, 0.005
# Averaging a block leaves a seventh of the spread of noise, and nearly all of a scene's.
_LEAST_SPREAD_KEPT = 0.4


def image_quality_problem(rgb: Bytes, camera: Camera) -> Problem | None:
    """The cause and the remedy, or None, for the camera's HxWx3 image."""
    grey = cv2.cvtColor(NetworkView.of(camera, _PATCHES).image(rgb), cv2.COLOR_RGB2GRAY)
    blocks = cv2.resize(grey, None, None, 1 / 7, 1 / 7, cv2.INTER_AREA).astype(np.float32)
    if np.mean(blocks < _DARK_LEVEL) > _DARK_SHARE:
        return Problem(
            Cause.BAD_IMAGE, "the image is dark: uncover the lens, add light or raise the exposure"
        )
    if np.mean(blocks > _GLARE_LEVEL) > _GLARE_SHARE:
        return Problem(
            Cause.BAD_IMAGE,
            "the image is washed out: lower the exposure or turn the camera from the light",
        )
    if blocks.std() < _LEAST_SPREAD_KEPT * cv2.meanStdDev(grey)[1].item():
        return Problem(
            Cause.BAD_IMAGE,
            "the image is noise: check the camera, its cable and the image's encoding",
        )
    # A covered lens shows smooth shading at most, which a second difference removes.
    detail = np.abs(cv2.Laplacian(blocks, -1)[1:-1, 1:-1])
    if detail.size and np.mean(detail > _DETAIL_LEVEL) < _LEAST_DETAIL_SHARE:
        return Problem(
            Cause.BAD_IMAGE,
            "the image is blank: uncover the lens or move the camera back from the surface",
        )
    return None
