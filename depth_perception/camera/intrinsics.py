"""The camera model and its arithmetic. Pixel centres lie on whole coordinates, as in OpenCV."""

from __future__ import annotations

import functools
import math
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from depth_perception.camera.calibration import Calibration, RawIntrinsics, Region
from depth_perception.camera.distortion import FISHEYE, canonical_distortion
from depth_perception.errors import CalibrationError
from depth_perception.utils.arrays import Array, Floats, Mask

HOW_TO_CALIBRATE = "give a calibration file (calibration) or the field of view (hfov_deg)"


@dataclass(frozen=True)
class Camera:
    """A camera's intrinsics. Its optical frame has x right, y down and z forward.

    Attributes:
        width: Columns of its image.
        height: Rows of its image.
        fx: The horizontal focal length, in pixels.
        fy: The vertical focal length, in pixels.
        cx: The principal point's column. The first pixel's centre is 0.
        cy: The principal point's row.
        distortion_model: "plumb_bob", "rational_polynomial" or "equidistant".
        distortion: The model's coefficients, in the order of ROS and OpenCV; none for a pinhole.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("width", "height"):
            size = float(getattr(self, name))
            if not (size >= 1 and size.is_integer()):
                raise CalibrationError(f"the calibration's {name} is {size:g}: {HOW_TO_CALIBRATE}")
            object.__setattr__(self, name, int(size))
        for name in ("fx", "fy", "cx", "cy"):
            object.__setattr__(self, name, float(getattr(self, name)))
        finite = all(map(math.isfinite, (self.fx, self.fy, self.cx, self.cy)))
        if not (finite and self.fx > 0 and self.fy > 0):
            raise CalibrationError(
                f"K has fx={self.fx:g}, fy={self.fy:g}, cx={self.cx:g}, cy={self.cy:g}, "
                f"so the camera is not calibrated: {HOW_TO_CALIBRATE}"
            )
        model, coefficients = canonical_distortion(self.distortion_model, self.distortion)
        object.__setattr__(self, "distortion_model", model)
        object.__setattr__(self, "distortion", coefficients)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Camera:
        """Read ROS YAML or INI, OpenCV YAML, Kalibr, Open3D JSON or `camera.json`."""
        return cls.from_calibration(Calibration(path))

    @classmethod
    def from_calibration(
        cls,
        calibration: Calibration,
        frame: str = "",
        rectified: bool = False,
        image_size: tuple[int, int] | None = None,
    ) -> Camera:
        """`frame` picks from a `per_frame` table. The other arguments are those of `from_raw`."""
        with calibration.naming_the_file():
            return cls.from_raw(calibration.intrinsics(frame, rectified), rectified, image_size)

    @classmethod
    def from_raw(
        cls, raw: RawIntrinsics, rectified: bool, image_size: tuple[int, int] | None
    ) -> Camera:
        """The camera of the region of interest; with `rectified`, that of its undistorted image.

        `image_size`, as width and height, shows whether the region was in fact cut out.
        """
        size = raw.width, raw.height
        if not rectified:
            camera = cls.from_matrix(*size, raw.matrix, raw.distortion_model, raw.distortion)
        else:
            camera = cls.from_matrix(
                *size, raw.projection if _needs_projection(raw) else raw.matrix
            )
        return camera._in_region(raw.region, image_size)

    def _in_region(self, region: Region, image_size: tuple[int, int] | None) -> Camera:
        left, top = region.x_offset, region.y_offset
        width, height = region.width or self.width, region.height or self.height
        if (height, width) == self.shape:
            # Some drivers give the region's size for the sensor's, and only some of them move the
            # principal point too. It lies near the middle of the sensor, which reaches this far.
            is_of_sensor = math.hypot(
                self.cx - left - width / 2, self.cy - top - height / 2
            ) < math.hypot(self.cx - width / 2, self.cy - height / 2)
            left, top = (left, top) if is_of_sensor else (0, 0)
        elif image_size == (self.width, self.height):
            return self
        window = self.cropped(left, top, width, height)
        bin_x, bin_y = max(region.binning_x, 1), max(region.binning_y, 1)
        if bin_x * bin_y == 1 or image_size == (width, height):
            return window
        columns, rows = width // bin_x, height // bin_y
        return window.cropped(0, 0, columns * bin_x, rows * bin_y).resized(columns, rows)

    @classmethod
    def from_matrix(
        cls, width: Any, height: Any, matrix: Any, model: str = "", distortion: Any = ()
    ) -> Camera:
        """From a row-major (3, 3) camera matrix K or (3, 4) projection matrix P, flat or not."""
        values = np.asarray(matrix, float).ravel()
        if values.size not in (9, 12):
            raise CalibrationError(f"the camera matrix has {values.size} numbers, not 9")
        rows = values.reshape(3, -1)
        if rows[2, :2].any() and rows[0, 0] > 0:
            raise CalibrationError("the camera matrix's last row is not 0 0 1: is it transposed?")
        return cls(
            width, height, rows[0, 0], rows[1, 1], rows[0, 2], rows[1, 2], model, tuple(distortion)
        )

    @classmethod
    def from_hfov(cls, width: int, height: int, hfov_deg: float) -> Camera:
        """A centred pinhole with square pixels and this horizontal field of view."""
        if not 1 <= hfov_deg < 180:
            raise CalibrationError(f"hfov_deg is {hfov_deg:g}: give 1 to 179 degrees")
        focal = width / 2 / math.tan(math.radians(hfov_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width), as NumPy orders them."""
        return self.height, self.width

    @property
    def matrix(self) -> Floats:
        """The (3, 3) camera matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def is_distorted(self) -> bool:
        return bool(self.distortion)

    @property
    def hfov_deg(self) -> float:
        """The horizontal field of view in degrees, ignoring distortion."""
        left, right = self.cx + 0.5, self.width - 0.5 - self.cx
        return math.degrees(math.atan(left / self.fx) + math.atan(right / self.fx))

    @property
    def warning(self) -> str | None:
        """Why these intrinsics look wrong though they can be used, or None."""
        if abs(self.cx / self.width - 0.5) < 0.2 and abs(self.cy / self.height - 0.5) < 0.2:
            return None
        return (
            f"the principal point ({self.cx:.0f}, {self.cy:.0f}) is far from the centre of a "
            f"{self.width}x{self.height} image: unless the image is a crop, the calibration was "
            "made at another resolution; recalibrate"
        )

    @functools.lru_cache(maxsize=32)  # noqa: B019  (cameras are small, and compare by value)
    def slopes(self) -> tuple[Floats, Floats]:
        """x/z of each column and y/z of each row, float32. They are shared: do not write to them."""
        x = (np.arange(self.width) - self.cx) / self.fx
        y = (np.arange(self.height) - self.cy) / self.fy
        return x.astype(np.float32), y.astype(np.float32)

    def slopes_at(self, pixels: Array) -> Floats:
        """(N, 2) columns and rows to x/z and y/z."""
        return (pixels - [self.cx, self.cy]) / [self.fx, self.fy]

    def pixels_along(self, slopes: Floats) -> tuple[Array, Array, Mask]:
        """(N, 2) of x/z and y/z to the nearest rows and columns, and which are in view; 0 for others."""
        u, v = np.rint(slopes * [self.fx, self.fy] + [self.cx, self.cy]).T
        inside = (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height)
        return np.where(inside, v, 0).astype(int), np.where(inside, u, 0).astype(int), inside

    def resized(self, width: int, height: int) -> Camera:
        """The camera of this one's image after `cv2.resize`."""
        scale_x, scale_y = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * scale_x,
            fy=self.fy * scale_y,
            cx=(self.cx + 0.5) * scale_x - 0.5,
            cy=(self.cy + 0.5) * scale_y - 0.5,
        )

    def reduced_to(self, longest_side: int) -> Camera:
        """The camera scaled down so that neither side has more pixels than `longest_side`."""
        scale = min(longest_side / max(self.shape), 1)
        return self.resized(max(round(self.width * scale), 1), max(round(self.height * scale), 1))

    def cropped(self, left: int, top: int, width: int, height: int) -> Camera:
        """The camera of a window of the image; a window that overhangs it means padding."""
        return replace(self, width=width, height=height, cx=self.cx - left, cy=self.cy - top)

    @functools.lru_cache(maxsize=32)  # noqa: B019
    def decimated(self, stride: int) -> Camera:
        """The camera of `image[::stride, ::stride]`."""
        return replace(
            self,
            width=math.ceil(self.width / stride),
            height=math.ceil(self.height / stride),
            **{name: getattr(self, name) / stride for name in ("fx", "fy", "cx", "cy")},
        )

    def turned_clockwise(self) -> Camera:
        """The camera of the image after a quarter turn."""
        distortion = self.distortion
        if distortion and self.distortion_model != FISHEYE:
            distortion = (*distortion[:2], distortion[3], -distortion[2], *distortion[4:8])
        pinhole = (self.fy, self.fx, self.height - 1 - self.cy, self.cx)
        return Camera(self.height, self.width, *pinhole, self.distortion_model, distortion)

    def has_aspect_of(self, width: int, height: int) -> bool:
        return abs(width / self.width * self.height - height) <= 1 + 0.005 * height

    def fitted_to(self, width: int, height: int) -> Camera:
        """Like `resized`, but it raises `CalibrationError` for another aspect ratio."""
        if (height, width) == self.shape:
            return self
        # Another aspect ratio may be a crop or a squeeze, and the two give different metres.
        if not self.has_aspect_of(width, height):
            raise CalibrationError(
                f"the calibration is for {self.width}x{self.height} but the image is "
                f"{width}x{height}, another aspect ratio: calibrate at this size, or give hfov_deg"
            )
        return self.resized(width, height)


def _needs_projection(raw: RawIntrinsics) -> bool:
    """With no distortion and no rotation nothing is rectified, and simulators leave P stale."""
    if not (raw.projection and raw.projection[0] > 0):
        return False
    is_turned = any(raw.rotation) and not np.allclose(raw.rotation, np.eye(3).ravel())
    is_fisheye = canonical_distortion(raw.distortion_model, ())[0] == FISHEYE
    return any(raw.distortion) or is_fisheye or is_turned or not raw.matrix[0] > 0


def camera_fields(camera: Camera) -> dict[str, object]:
    """A rectified camera with millimetre depth, as `camera.json` has it."""
    pinhole = {name: getattr(camera, name) for name in ("width", "height", "fx", "fy", "cx", "cy")}
    return {**pinhole, "depth_unit": "mm"}
