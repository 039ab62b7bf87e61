"""What a network sees of a camera: the image at a fixed budget of patches, and its rays."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.camera.intrinsics import Camera
from depth_perception.utils.arrays import Array, Bytes, Floats

PATCH = 14
RAY_CHANNELS = 4
_USUAL_SIZES = (48, 63, 108, 192, 300, 432)
"""Grids that a 4:3 image fills, or nearly."""


@dataclass(frozen=True)
class NetworkView:
    """The image scaled to square pixels (`content`), then padded to whole patches (`padded`).

    Padding is on the right and below, and is less than one patch.
    """

    content: Camera
    padded: Camera

    @classmethod
    def of(cls, camera: Camera, patches: int, patch: int = PATCH) -> "NetworkView":
        """The largest unstretched view of `camera` that takes at most `patches` patches."""
        aspect = (camera.width / camera.fx) / (camera.height / camera.fy)
        height = patch * _most_rows(patches, aspect)
        content = camera.resized(max(round(height * aspect), 1), max(round(height), 1))
        width, height = (
            patch * math.ceil(side / patch) for side in (content.width, content.height)
        )
        return cls(content, content.cropped(0, 0, width, height))

    def image(self, rgb: Bytes) -> Bytes:
        """The camera's HxWx3 image as the network takes it."""
        small = downsample(rgb, self.content.width, self.content.height)
        below, right = np.subtract(self.padded.shape, self.content.shape)
        padded: Array = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_REPLICATE)
        return padded


@functools.lru_cache
def _most_rows(patches: int, aspect: float) -> float:
    """The tallest image of that aspect that fits, in patches. Each frame asks this twice."""
    return max(min(rows, patches // rows / aspect) for rows in range(1, patches + 1))


def patch_choices(shape: Mapping[str, int]) -> tuple[int, ...]:
    """The numbers of patches worth running a network of this recorded shape at, ascending."""
    fewest, most = shape.get("fewest_patches", 0), shape.get("most_patches", 0)
    return tuple(sorted({shape["patches"], *(n for n in _USUAL_SIZES if fewest <= n <= most)}))


def downsample(image: Array, width: int, height: int) -> Array:
    """Resize without aliasing, through OpenCV's fast path for halving."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def resize_nearest(image: Array, camera: Camera) -> Array:
    """Depth or a mask at the camera's size, with no value mixed with another."""
    if image.shape[:2] == camera.shape:
        return image
    size = (camera.width, camera.height)
    if image.dtype == bool:
        return cv2.resize(image.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(
            bool
        )
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)


def patch_rays(camera: Camera, patch: int = PATCH) -> Floats:
    """4 x rows x columns: each patch's unit ray, and the log of the focal length over 13 patches.

    13 patches is a 63 degree lens on a 4:3 image of 192 patches, where the last channel is zero.
    """
    grid = camera.resized(camera.width // patch, camera.height // patch)
    x, y = np.meshgrid(*grid.slopes())
    length = np.sqrt(x * x + y * y + 1)
    zoom = np.full_like(x, math.log(math.sqrt(grid.fx * grid.fy) / 13))
    return np.stack([x / length, y / length, 1 / length, zoom])
