"""Motion from how the picture shifts and grows. Depth gives only its scale."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import downsample
from depth_perception.filters.odometry.corners import (
    TRACKING_SIDE,
    find_corners,
    tracking_image,
    whitening,
)
from depth_perception.filters.odometry.tracking import build_pyramid, track
from depth_perception.geometry.poses import rotation_pose, transform_points
from depth_perception.objects.motion.base import Motion, improved_pose
from depth_perception.utils.arrays import Bytes, Floats, bare_kernel

# For each step, the error in standard deviations beyond which a corner counts for less and less.
_TOLERANCES = (100.0, 10.0, 3.0, 1.5, 1.5)
_OWN_TOLERANCES = (100.0, 3.0, 1.5)
_AGREEING, _FEWEST_CORNERS, _LEAST_AGREEING_SHARE = 3.0, 10, 0.4
_FEWEST_OWN_CORNERS, _NEAREST_M = 4, 0.01
# In pixels of the tracked image. A corner moves with the nearest thing within this reach.
_REACH = 4
# Across this ratio of depths, a corner's patch holds background that moves otherwise.
_OUTLINE, _OUTLINE_TRUST = 1.15, 0.15
# A network's scale differs by about this share from one keyframe to the next, and so do the metres.
_SCALE_JITTER = 0.1
_THUMBNAIL_STEP, _SEARCH_LEVELS = 4, 4


class ColourView:
    """A small grey image, which `camera` describes, and the frame's depth, which may be sparse."""

    def __init__(self, camera: Camera, rgb: Bytes, depth: Floats) -> None:
        self.camera, self._depth = camera.reduced_to(TRACKING_SIDE), depth
        self.shrinkage = self.camera.width / camera.width
        image = tracking_image(rgb, self.camera)
        self.pyramid = build_pyramid(image)
        size = (self.camera.width // _THUMBNAIL_STEP, self.camera.height // _THUMBNAIL_STEP)
        thumbnail = downsample(image, *size).astype(np.float32)
        self.thumbnail = (thumbnail - thumbnail.mean()) * cv2.createHanningWindow(size, cv2.CV_32F)

    @cached_property
    def corners(self) -> tuple[Floats, Floats, Floats]:
        """(N, 2) pixels, their (N,) depths, and how far each can be trusted, from 0 to 1."""
        pixels, _ = find_corners(self.pyramid[0], np.zeros((0, 2)))
        reach, (height, width) = round(_REACH / self.shrinkage), self._depth.shape
        columns, rows = (pixels / self.shrinkage).astype(int).T[..., None]
        steps = np.arange(-reach, reach + 1)
        around = self._depth[
            (rows + steps).clip(0, height - 1)[:, :, None],
            (columns + steps).clip(0, width - 1)[:, None],
        ]
        depths = np.where(around > 0, around, np.inf).min(axis=(1, 2))
        is_outline = np.where(around > 0, around, 0).max(axis=(1, 2)) > _OUTLINE * depths
        known = np.isfinite(depths)
        return pixels[known], depths[known], np.where(is_outline[known], _OUTLINE_TRUST, 1)


@dataclass(frozen=True)
class ColourMotion(Motion):
    """For each corner: its earlier place in the whole image with its depth, where it is now as x/z and
    y/z, how far that is from where a still one would be, and the whitening of that error.
    """

    places: Floats
    slopes: Floats
    errors: Floats
    whitenings: Floats
    reach: float

    def approaches(self, before: Floats, now: Floats) -> Floats:
        """An object's corners may shift together, and spread as it comes nearer."""
        margin = [self.reach, self.reach, 0]
        least, most = before[:, None, [0, 1, 4]] - margin, before[:, None, [2, 3, 5]] + margin
        own = ((least <= self.places) & (self.places <= most)).all(axis=2)
        rows = np.concatenate([self.whitenings, self.whitenings @ self.slopes[..., None]], axis=2)
        errors = (self.whitenings @ self.errors[..., None])[..., 0]
        hessians = (rows.swapaxes(1, 2) @ rows).reshape(-1, 9)
        gradients = (errors[:, None] @ rows)[:, 0]
        misfits = np.zeros(own.shape)
        for tolerance in _OWN_TOLERANCES:
            weights = own / (1 + misfits / tolerance**2)
            covariances = np.linalg.inv((weights @ hessians).reshape(-1, 3, 3) + np.eye(3))
            fits = (covariances @ (weights @ gradients)[..., None])[..., 0]
            fitted = (fits @ rows.reshape(-1, 3).T).reshape(*own.shape, 2)
            misfits = ((errors - fitted) ** 2).sum(axis=2)
        counts = own.sum(axis=1)
        scatter = (weights * misfits).sum(axis=1) / (counts - 2).clip(1)
        sigmas = np.sqrt(covariances[:, 2, 2] * scatter.clip(0.5))
        depths = np.where(counts, own @ self.places[:, 2], 1) / counts.clip(1)
        sigmas = np.where(counts < _FEWEST_OWN_CORNERS, np.inf, sigmas)
        growth = fits[:, 2]
        return np.c_[growth, np.hypot(sigmas, _SCALE_JITTER * growth)] * depths[:, None]


def turn_between(before: ColourView, now: ColourView) -> Floats:
    """(4, 4): roughly how the camera turned, from the shift of the whole picture."""
    # Phase correlation proper would let the noise of a bare wall outvote the outlines.
    first, second = (np.fft.rfft2(view.thumbnail) for view in (before, now))
    cross = second * first.conj()
    likeness = np.fft.irfft2(cross / np.sqrt(np.abs(cross) + 1), now.thumbnail.shape)
    shape = np.array(likeness.shape)
    peak = np.unravel_index(likeness.argmax(), likeness.shape)
    down, across = _THUMBNAIL_STEP * ((peak + shape // 2) % shape - shape // 2)
    return rotation_pose([-down / now.camera.fy, across / now.camera.fx, 0])


def align_colour(before: ColourView, now: ColourView, pose: Floats) -> ColourMotion | None:
    """Start from `pose`. None if too few corners are found where one motion would put them."""
    camera, (pixels, depths, trust) = now.camera, before.corners
    points = np.c_[camera.slopes_at(pixels), np.ones(len(pixels))] * depths[:, None]
    moved = transform_points(pose, points)
    guesses = _project(moved) * [camera.fx, camera.fy] + [camera.cx, camera.cy]
    warps = pose[:2, :2].T * (moved[:, 2] / depths)[:, None, None]
    tracks = track(
        before.pyramid, now.pyramid, pixels, guesses, np.ascontiguousarray(warps), _SEARCH_LEVELS
    )
    found = tracks.found
    pixels, depths, points = pixels[found], depths[found], points[found]
    slopes = camera.slopes_at(tracks.pixels[found])
    whitenings = whitening(tracks.gradients[found]) * [camera.fx, camera.fy]
    whitenings *= trust[found, None, None]
    for tolerance in _TOLERANCES:
        sums = np.zeros((6, 7))
        moved = transform_points(pose, points)
        agreeing = _add_equations(moved, slopes, whitenings, tolerance, sums)
        pose, sigma, _ = improved_pose(pose, sums[:, :6], sums[:, 6])
    if agreeing < max(_FEWEST_CORNERS, _LEAST_AGREEING_SHARE * len(points)):
        return None
    left = slopes - _project(transform_points(pose, points))
    places = np.c_[pixels / now.shrinkage, depths]
    sigma = float(np.hypot(sigma, _SCALE_JITTER * pose[2, 3]))
    return ColourMotion(pose, sigma, places, slopes, left, whitenings, _REACH / now.shrinkage)


def _project(points: Floats) -> Floats:
    """(N, 3) points to (N, 2) of x/z and y/z."""
    return points[:, :2] / np.maximum(points[:, 2:], _NEAREST_M)


@bare_kernel
def _add_equations(
    points: Floats, slopes: Floats, whitenings: Floats, tolerance: float, sums: Floats
) -> int:
    """`sums` gets the Hessian, with the gradient beside it. Counts the corners that agree."""
    agreeing = 0
    for index in range(len(points)):
        inverse, whiten = 1 / max(points[index, 2], _NEAREST_M), whitenings[index]
        x, y = points[index, 0] * inverse, points[index, 1] * inverse
        # The derivatives by a small motion, and then the error.
        across = (-x * y, 1 + x * x, -y, inverse, 0.0, -x * inverse, slopes[index, 0] - x)
        down = (-1 - y * y, x * y, x, 0.0, inverse, -y * inverse, slopes[index, 1] - y)
        xx = whiten[0, 0] ** 2 + whiten[1, 0] ** 2
        xy = whiten[0, 0] * whiten[0, 1] + whiten[1, 0] * whiten[1, 1]
        yy = whiten[0, 1] ** 2 + whiten[1, 1] ** 2
        misfit = xx * across[6] ** 2 + 2 * xy * across[6] * down[6] + yy * down[6] ** 2
        agreeing += misfit < _AGREEING**2
        weight = 1 / (1 + misfit / tolerance**2)
        for m in range(6):
            first, second = xx * across[m] + xy * down[m], xy * across[m] + yy * down[m]
            for n in range(7):
                sums[m, n] += weight * (first * across[n] + second * down[n])
    return agreeing
