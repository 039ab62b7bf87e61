"""Distorted images to a pinhole view of the same size, with the same optical axes."""

import functools
import math
from dataclasses import replace

import cv2
import numpy as np

from depth_perception.camera.distortion import FISHEYE
from depth_perception.camera.intrinsics import Camera
from depth_perception.errors import CalibrationError
from depth_perception.utils.arrays import Array, Bytes, Floats

# Wider than this, a pinhole view spends nearly all its pixels on the rim.
_WIDEST_DEG = 120.0


class Rectifier:
    """`camera` is the widest pinhole view in which every pixel has a source pixel."""

    def __init__(self, source: Camera) -> None:
        self.camera = self._source = source
        self._positions: Array | None = None
        if source.is_distorted:
            self.camera = _widest_full_view(source)
            library = cv2.fisheye if source.distortion_model == FISHEYE else cv2
            x, y = library.initUndistortRectifyMap(
                source.matrix,
                np.array(source.distortion),
                np.eye(3),
                self.camera.matrix,
                (source.width, source.height),
                cv2.CV_32FC1,
            )
            self._positions = np.dstack([x, y])

    def colour(self, rgb: Bytes) -> Bytes:
        return self._remap(rgb, cv2.INTER_LINEAR)

    def nearest(self, image: Array) -> Array:
        """For depth, masks and labels, whose values must not be mixed."""
        if image.dtype == bool:
            return self._remap(image.view(np.uint8), cv2.INTER_NEAREST).view(bool)
        return self._remap(image, cv2.INTER_NEAREST)

    def box(self, box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
        """Left, top, right and bottom in the source image, to the same in the rectified one."""
        if self._positions is None:
            return box
        left, top, right, bottom = box
        x, y = (left + right) / 2, (top + bottom) / 2
        sides = np.array([[[left, y], [x, top], [right, y], [x, bottom]]], float)
        library = cv2.fisheye if self._source.distortion_model == FISHEYE else cv2
        moved = library.undistortPoints(
            sides, self._source.matrix, np.array(self._source.distortion), P=self.camera.matrix
        )
        left, _, _, top, right, _, _, bottom = map(float, moved.ravel())
        return left, top, right, bottom

    def _remap(self, image: Array, interpolation: int) -> Array:
        if self._positions is None:
            return image
        return cv2.remap(
            image, self._positions, None, interpolation, borderMode=cv2.BORDER_REPLICATE
        )


@functools.lru_cache(maxsize=4)
def rectifier(source: Camera) -> Rectifier:
    return Rectifier(source)


def _widest_full_view(source: Camera) -> Camera:
    """Widen the view until its outline leaves the image, or the lens model folds back."""
    right, bottom = source.width - 1, source.height - 1
    along, zeros, ones = np.linspace(0, 1, 17), np.zeros(17), np.ones(17)
    outline = np.c_[
        np.r_[along, along, zeros, ones] * right, np.r_[zeros, ones, along, along] * bottom
    ]
    centre = np.array([source.cx, source.cy])
    widest = 2 * source.fx * math.tan(math.radians(_WIDEST_DEG / 2)) / max(source.shape)
    spreads = np.exp(np.arange(-600, 601) * 0.002)
    spreads = spreads[spreads <= widest]
    slopes = spreads[:, None, None] * (outline - centre) / [source.fx, source.fy]
    pixels = _distort(slopes, source)
    inside = ((pixels >= -0.5) & (pixels <= [right + 0.5, bottom + 0.5])).all(axis=(1, 2))
    radii = np.linalg.norm(pixels - centre, axis=2)
    unfolded = (np.diff(radii, axis=0, prepend=0) >= 0).all(axis=1)
    usable = np.logical_and.accumulate(inside & unfolded)
    if not usable.any():
        raise CalibrationError(
            f"the {source.distortion_model} coefficients {source.distortion} leave no usable "
            "view of the image: recalibrate"
        )
    spread = spreads[usable][-1]
    return replace(
        source,
        fx=source.fx / spread,
        fy=source.fy / spread,
        distortion_model="plumb_bob",
        distortion=(),
    )


def _distort(slopes: Floats, camera: Camera) -> Floats:
    """(..., 2) of x/z and y/z to the pixels at which the lens shows them."""
    rays = np.insert(slopes.reshape(-1, 1, 2), 2, 1.0, axis=2)
    library = cv2.fisheye if camera.distortion_model == FISHEYE else cv2
    still = np.zeros((3, 1))
    pixels: Array = library.projectPoints(
        rays, still, still, camera.matrix, np.array(camera.distortion)
    )[0]
    return pixels.reshape(slopes.shape)
