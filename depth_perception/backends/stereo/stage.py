"""`stereo`: depth measured from a rectified pair."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.backends.base import Stage, StageOptions
from depth_perception.backends.stereo.filling import fill_from_farther_side, grade_pixels
from depth_perception.backends.stereo.matching import MOST_DISPARITIES, match
from depth_perception.backends.stereo.pair_checks import pair_problem
from depth_perception.backends.stereo.refinement import refine
from depth_perception.backends.stereo.verification import check_disparity
from depth_perception.errors import InputError
from depth_perception.frame import Estimate, Frame, Lazy
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask
from depth_perception.utils.options import option

_MATCHED_PIXELS, _SMALLEST_SIDE = 130_000, 16
_RANGE_SHARE = 0.2
# All the disparities below are in pixels of the matched size.
# The search starts beyond infinity, since a minimum at its very end is no match.
_MARGIN = 2
_AT_INFINITY, _BEYOND_INFINITY = 0.05, -0.5
_DEPTH_EDGE = 0.6
# Under these shares of measured pixels, the pair is examined for a fault; and is refused.
_SUSPECT_SHARE, _LEAST_SHARE = 0.3, 0.005
# The deviations of measured and of estimated disparity, and the share of a nearby jump in each.
_MEASURED_NOISE, _MEASURED_EDGE_SHARE = 0.17, 0.2
_ESTIMATED_NOISE, _ESTIMATED_EDGE_SHARE = 0.8, 0.5
_LEAST_SIGMA, _LEAST_ESTIMATED_SIGMA = 0.005, 0.06


@dataclass(frozen=True)
class StereoOptions(StageOptions):
    decimation: int = option(
        0,
        "Match at the image's size divided by this; 0 takes the least that leaves 130,000 pixels or fewer.",
        (0, 16),
    )
    min_depth: float = option(
        0.0,
        "The nearest depth to search for, metres; 0 searches a fifth of the image's width.",
        (0.0, 1000.0),
    )


class Stereo(Stage):
    Options = StereoOptions
    options: StereoOptions
    uses_pair = True

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        assert frame.rgb is not None and frame.right is not None and frame.baseline_m
        camera = frame.camera
        decimation = self.options.decimation or math.ceil(
            math.sqrt(camera.width * camera.height / _MATCHED_PIXELS)
        )
        if min(camera.shape) < _SMALLEST_SIDE * decimation:
            raise InputError(
                f"a {camera.width}x{camera.height} pair is too small to match: stereo needs "
                f"{_SMALLEST_SIDE * decimation} pixels each way"
            )
        left, right = _small_grey(frame.rgb, decimation), _small_grey(frame.right, decimation)
        offset = frame.disparity_offset / decimation
        focal_baseline = camera.fx * frame.baseline_m / decimation
        count = self._disparity_count(left.shape[1], offset, focal_baseline)

        matched = _match_from(left, right, -round(offset) - _MARGIN, count)
        disparity = refine(left, right, fill_from_farther_side(matched))
        evidence = check_disparity(left, right, disparity, count)
        total = disparity + np.float32(offset)
        measured, estimated = grade_pixels(matched, disparity, evidence)
        measured &= total > _BEYOND_INFINITY
        estimated &= total > _AT_INFINITY

        share = int(np.count_nonzero(measured)) / measured.size
        is_suspect = share < _SUSPECT_SHARE
        if problem := pair_problem(left, right, disparity, measured, offset, is_suspect):
            return before.refused(problem)
        if share < _LEAST_SHARE:
            return before.refused(_nothing_matches(focal_baseline / (count - _MARGIN - 2)))

        known = np.where(measured | estimated, np.maximum(total, 0), np.float32(np.nan))

        def upsampled(image: Array, interpolation: int = cv2.INTER_NEAREST) -> Array:
            large = cv2.resize(image, None, None, decimation, decimation, interpolation)
            return large[: camera.height, : camera.width]

        nearest, smooth = upsampled(known), upsampled(known, cv2.INTER_LINEAR)
        np.copyto(nearest, smooth, where=cv2.absdiff(smooth, nearest) < _DEPTH_EDGE / 2)
        with np.errstate(divide="ignore"):
            depth = np.float32(focal_baseline) / nearest
        is_measured = upsampled(measured.view(np.uint8)).view(bool)
        if frame.distrust is not None:
            depth[frame.distrust], is_measured[frame.distrust] = np.nan, False
        return before.updated(
            depth=depth,
            measured=is_measured,
            sigma=Lazy(lambda: upsampled(_sigma(known, disparity, measured))),
        )

    def _disparity_count(self, width: int, offset: float, focal_baseline: float) -> int:
        nearest = self.options.min_depth
        wanted = focal_baseline / nearest + 2 if nearest else _RANGE_SHARE * width + max(offset, 0)
        return min(math.ceil(wanted) + _MARGIN, width, MOST_DISPARITIES)


def _small_grey(rgb: Bytes, decimation: int) -> Bytes:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    below, beside = (-side % decimation for side in grey.shape)
    whole = cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    size = (whole.shape[1] // decimation, whole.shape[0] // decimation)
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def _match_from(left: Bytes, right: Bytes, first: int, count: int) -> Floats:
    """Like `match`, among `count` disparities from `first`, which may be negative."""
    before, after = max(-first, 0), max(first, 0)
    padded_left = cv2.copyMakeBorder(left, 0, 0, before, after, cv2.BORDER_REPLICATE)
    padded_right = cv2.copyMakeBorder(right, 0, 0, after, before, cv2.BORDER_REPLICATE)
    return match(padded_left, padded_right, count)[:, before : before + left.shape[1]] + first


def _sigma(known: Floats, disparity: Floats, measured: Mask) -> Floats:
    """An error in disparity is the same at any range, so that of log depth grows with the range."""
    jump = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    in_pixels = np.where(
        measured,
        _MEASURED_NOISE**2 + (_MEASURED_EDGE_SHARE * jump) ** 2,
        _ESTIMATED_NOISE**2 + (_ESTIMATED_EDGE_SHARE * jump) ** 2,
    )
    least = np.where(measured, np.float32(_LEAST_SIGMA**2), np.float32(_LEAST_ESTIMATED_SIGMA**2))
    return np.sqrt(least + in_pixels / np.maximum(known, _AT_INFINITY) ** 2)


def _nothing_matches(nearest_m: float) -> Problem:
    return Problem(
        Cause.NO_DEPTH,
        "nothing matches between the left and right images: the scene is blank, repeats itself or "
        f"is nearer than {nearest_m:.2f} m, or the two are not of one scene and moment",
    )
