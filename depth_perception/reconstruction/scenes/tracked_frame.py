"""A small copy of a frame, with the corners by which another frame can be matched to it."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import downsample, resize_nearest
from depth_perception.geometry.poses import transform_points
from depth_perception.utils.arrays import Array, Bytes, Floats

_FEATURE_SIDE, _DENSE_SIDE = 640, 160
_CORNERS = 700
_CLEAR_MATCH = 0.8
_BLANK_VARIANCE = 25


@dataclass(frozen=True)
class Overlap:
    """The pixels of one sight that another has depth for."""

    share: float
    ratios: Floats
    """The first one's depth over the other's, as the other sees it."""
    greens: tuple[Bytes, Bytes]

    @property
    def likeness(self) -> float:
        """The two pictures' correlation, which exposure does not change; 1 if both are blank."""
        (first, shared), (_, second) = np.cov(*self.greens) + _BLANK_VARIANCE
        return float(shared / np.sqrt(first * second))


class TrackedFrame:
    def __init__(self, camera: Camera, rgb: Bytes, depth: Floats, pose: Floats) -> None:
        """`depth` is 0 where it is unknown."""
        sharp, self.camera = camera.reduced_to(_FEATURE_SIDE), camera.reduced_to(_DENSE_SIDE)
        self._sharp = (
            sharp,
            downsample(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), sharp.width, sharp.height),
        )
        self.rgb = downsample(rgb, self.camera.width, self.camera.height)
        self.depth = resize_nearest(depth, self.camera).copy()
        self.pose = pose

    @functools.cached_property
    def _corners(self) -> tuple[Floats, Array | None]:
        camera, grey = self._sharp
        corners, descriptors = cv2.ORB.create(
            _CORNERS, nlevels=4, fastThreshold=8
        ).detectAndCompute(grey, None)
        pixels = np.array([corner.pt for corner in corners]).reshape(-1, 2)
        return camera.slopes_at(pixels), descriptors

    def matches(self, other: "TrackedFrame") -> tuple[Floats, Floats]:
        """x/z and y/z of the same corners here and there."""
        (ours, our_codes), (theirs, their_codes) = self._corners, other._corners
        if min(len(ours), len(theirs)) < 2:
            return ours[:0], theirs[:0]
        candidates = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(our_codes, their_codes, 2)
        clear = [
            best for best, second in candidates if best.distance < _CLEAR_MATCH * second.distance
        ]
        return ours[[m.queryIdx for m in clear]], theirs[[m.trainIdx for m in clear]]

    def depth_along(self, slopes: Floats) -> Floats:
        """0 outside the image."""
        rows, columns, inside = self.camera.pixels_along(slopes)
        return self.depth[rows, columns] * inside

    def overlap(self, other: "TrackedFrame", other_from_self: Floats) -> Overlap:
        rows, columns = np.nonzero(self.depth)
        (x, y), z = self.camera.slopes(), self.depth[rows, columns]
        points = transform_points(
            other_from_self, np.stack([x[columns] * z, y[rows] * z, z], axis=1)
        )
        depth = points[:, 2].clip(1e-3)
        there = other.camera.pixels_along(points[:, :2] / depth[:, None])
        both = there[2] & (other.depth[there[:2]] > 0)
        ours, theirs = (rows[both], columns[both]), (there[0][both], there[1][both])
        greens = self.rgb[..., 1][ours], other.rgb[..., 1][theirs]
        return Overlap(both.sum() / max(len(z), 1), depth[both] / other.depth[theirs], greens)
