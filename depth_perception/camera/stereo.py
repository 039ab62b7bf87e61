"""Two cameras side by side."""

import math

from depth_perception.camera.intrinsics import Camera
from depth_perception.errors import CalibrationError, InputError

# The widest rigs, on lorries, are about two metres; the narrowest in millimetres would be more.
_LONGEST_BASELINE_M = 5.0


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
            "the pair's camera has distortion, so the pair is not rectified: rectify it with StereoRig"
        )


def check_equal_sizes(left_shape: tuple[int, ...], right_shape: tuple[int, ...]) -> None:
    if left_shape[:2] != right_shape[:2]:
        left, right = ("x".join(map(str, shape[1::-1])) for shape in (left_shape, right_shape))
        raise InputError(
            f"the left image is {left} and the right one is {right}: set both cameras to one size"
        )
