"""Two cameras side by side, and the rectification that puts their images on the same rows."""

from __future__ import annotations

import functools
import math
import os
from dataclasses import dataclass, replace

import cv2
import numpy as np

from depth_perception.camera.calibration import Calibration, RawIntrinsics
from depth_perception.camera.distortion import FISHEYE
from depth_perception.camera.intrinsics import Camera
from depth_perception.camera.stereo_calibration import read_pair
from depth_perception.errors import CalibrationError, InputError
from depth_perception.utils.arrays import Array, Floats, Mask

# The widest rigs, on lorries, are about two metres; the narrowest in millimetres would be more.
_LONGEST_BASELINE_M = 5.0
_UNTURNED = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class RectifiedView:
    """The images of `source`, as the pinhole `camera` sees them once it is turned by `rotation`."""

    source: Camera
    camera: Camera
    rotation: tuple[float, ...] = _UNTURNED
    """A CameraInfo's R: rectified_from_source, by rows."""

    @classmethod
    def from_raw(cls, raw: RawIntrinsics, rectified: bool, size: tuple[int, int]) -> RectifiedView:
        """The view that R and P describe, for images of `size` that may be `rectified` already."""
        camera = Camera.from_raw(raw, True, size).fitted_to(*size)
        if rectified:
            return cls(camera, camera)
        rotation = tuple(map(float, raw.rotation)) if any(raw.rotation) else _UNTURNED
        if len(rotation) != 9 or not abs(np.linalg.det(np.reshape(rotation, (3, 3))) - 1) < 0.01:
            raise CalibrationError("the rectification matrix R is not a rotation: recalibrate")
        return cls(Camera.from_raw(raw, False, size).fitted_to(*size), camera, rotation)

    @property
    def changes_images(self) -> bool:
        return self.source != self.camera or self.rotation != _UNTURNED

    @property
    def rectified_from_source(self) -> Floats:
        """(4, 4)."""
        pose = np.eye(4)
        pose[:3, :3] = np.reshape(self.rotation, (3, 3))
        return pose

    def __call__(self, image: Array) -> Array:
        """A picture or a mask. Where the lens sees nothing, it is 0."""
        if not self.changes_images:
            return image
        if image.dtype == bool:
            return self(image.view(np.uint8)).view(bool)
        return cv2.remap(image, *_source_positions(self), cv2.INTER_LINEAR)


@dataclass(frozen=True)
class StereoRig:
    """The calibration of a pair whose images may not be rectified yet. See `Frame.from_pair`.

    Attributes:
        left: How the left image is rectified. Its `camera` is that of the depth.
        right: The same for the right image.
        baseline_m: Metres from the left lens to the right one.
    """

    left: RectifiedView
    right: RectifiedView
    baseline_m: float

    @classmethod
    def from_files(
        cls, left: str | os.PathLike[str], right: str | os.PathLike[str] | None = None
    ) -> StereoRig:
        """Read camera_calibration's `left.yaml` and `right.yaml`, or one Kalibr camchain."""
        raws = read_pair(Calibration(left), Calibration(right) if right else None)
        return cls.from_raw(*raws, (int(raws[0].width), int(raws[0].height)))

    @classmethod
    def from_raw(
        cls,
        left: RawIntrinsics,
        right: RawIntrinsics,
        size: tuple[int, int],
        rectified: tuple[bool, bool] = (False, False),
        baseline_m: float = 0.0,
        name: str = "the calibration",
    ) -> StereoRig:
        """For images of `size`. A `baseline_m` overrides the projections', and `name` is for errors."""
        across, down = _lens_position(right) - _lens_position(left)
        if abs(down) > abs(across):
            raise CalibrationError(
                f"in {name} one lens is above the other, and stereo needs them side by side: "
                "turn both images by a quarter, and calibrate again"
            )
        baseline_m = baseline_m or float(across)
        check_baseline(baseline_m, f"the baseline in {name}")
        ours, theirs = (
            RectifiedView.from_raw(raw, is_rectified, size)
            for raw, is_rectified in zip((left, right), rectified, strict=True)
        )
        if across:
            # Calibrated as a pair, P holds even where K and D alone would need no rectifying.
            ours, theirs = (
                _projected(view, raw, is_rectified, size)
                for view, raw, is_rectified in zip(
                    (ours, theirs), (left, right), rectified, strict=True
                )
            )
        shared = replace(ours.camera, cx=theirs.camera.cx)
        return cls(ours, replace(theirs, camera=shared), baseline_m)

    @property
    def disparity_offset(self) -> float:
        """The rectified right camera's `cx` less the left one's, in pixels."""
        return self.right.camera.cx - self.left.camera.cx

    @functools.lru_cache(maxsize=4)  # noqa: B019  (rigs are small, and compare by value)
    def blind_pixels(self) -> Mask | None:
        """The rectified pixels that a lens does not see, if any. It is shared: do not write to it."""
        white = np.full(self.left.camera.shape, 255, np.uint8)
        blind: Mask = (self.left(white) & self.right(white)) < 255
        return blind if blind.any() else None


def _lens_position(raw: RawIntrinsics) -> Floats:
    """Metres to the right and down. P's last column is that times minus the focal length."""
    if not _has_projection(raw):
        return np.zeros(2)
    p = raw.projection
    return np.array([-p[3] / p[0], -p[7] / p[5]]) + 0.0


def _has_projection(raw: RawIntrinsics) -> bool:
    return len(raw.projection) == 12 and raw.projection[0] > 0 and raw.projection[5] > 0


def _projected(
    view: RectifiedView, raw: RawIntrinsics, rectified: bool, size: tuple[int, int]
) -> RectifiedView:
    if not _has_projection(raw):
        return view
    camera = Camera.from_raw(raw._replace(matrix=[0.0] * 9), True, size).fitted_to(*size)
    return RectifiedView(camera if rectified else view.source, camera, view.rotation)


@functools.lru_cache(maxsize=4)
def _source_positions(view: RectifiedView) -> tuple[Array, Array]:
    source = view.source
    library = cv2.fisheye if source.distortion_model == FISHEYE else cv2
    x, y = library.initUndistortRectifyMap(
        source.matrix,
        np.array(source.distortion or (0.0,) * 4),
        np.reshape(view.rotation, (3, 3)),
        view.camera.matrix,
        view.camera.shape[::-1],
        cv2.CV_32FC1,
    )
    return x, y


def check_baseline(baseline_m: float | None, name: str = "baseline_m") -> None:
    """Raise `CalibrationError` unless this can be the metres from a left lens to a right one."""
    if not baseline_m or not math.isfinite(baseline_m):
        raise CalibrationError(
            f"{name} is {baseline_m}, so the pair gives no metres: calibrate the two cameras "
            "together, or give baseline_m"
        )
    if baseline_m < 0:
        raise CalibrationError(
            f"{name} is {baseline_m:g} m, so left and right are swapped: exchange them"
        )
    if baseline_m > _LONGEST_BASELINE_M:
        raise CalibrationError(f"{name} is {baseline_m:g}, which is not metres: is it millimetres?")


def check_pair(
    camera: Camera,
    left_shape: tuple[int, ...],
    right_shape: tuple[int, ...],
    baseline_m: float | None,
    disparity_offset: float,
) -> None:
    """Raise unless these describe a rectified pair."""
    check_equal_sizes(left_shape, right_shape)
    check_baseline(baseline_m)
    if not abs(disparity_offset) < camera.width:
        raise CalibrationError(
            f"disparity_offset is {disparity_offset:g}, and the image is {camera.width} pixels wide: "
            "give the right camera's cx less the left one's"
        )
    if camera.is_distorted:
        raise CalibrationError(
            "the pair's camera has distortion, so the pair is not rectified: use Frame.from_pair"
        )


def check_equal_sizes(left_shape: tuple[int, ...], right_shape: tuple[int, ...]) -> None:
    if left_shape[:2] != right_shape[:2]:
        left, right = ("x".join(map(str, shape[1::-1])) for shape in (left_shape, right_shape))
        raise InputError(
            f"the left image is {left} and the right one is {right}: set both cameras to one size"
        )
