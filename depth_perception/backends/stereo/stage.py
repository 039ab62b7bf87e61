"""`stereo`: depth measured from a rectified pair."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.backends.base import Stage, StageOptions
from depth_perception.backends.stereo.filling import fill_rows
from depth_perception.backends.stereo.grading import grade_pixels
from depth_perception.backends.stereo.matching import match
from depth_perception.backends.stereo.pair_checks import pair_problem
from depth_perception.backends.stereo.refinement import refine
from depth_perception.backends.stereo.search_range import search_range
from depth_perception.backends.stereo.verification import check_disparity
from depth_perception.errors import InputError
from depth_perception.frame import Estimate, Frame, Lazy
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask
from depth_perception.utils.options import option

_MATCHED_PIXELS, _SMALLEST_SIDE = 130_000, 16
# The longest period that a pattern is tested for, as a share of the width.
_LONGEST_PERIOD = 0.2
_SPECK = 50
# All the disparities below are in pixels of the matched size.
_AT_INFINITY, _BEYOND_INFINITY = 0.05, -0.5
_DEPTH_EDGE = 0.6
# Under these shares of measured pixels, the pair is examined for a fault; and is refused.
_SUSPECT_SHARE, _LEAST_SHARE = 0.3, 0.005
# With more than this many for each match, as in images of two moments, the matches are chance's.
_MOST_MISMATCHES = 1.5
# The deviations of measured and of estimated disparity, and the share of a nearby jump in each.
_MEASURED_NOISE, _MEASURED_EDGE_SHARE = 0.22, 0.2
_ESTIMATED_NOISE, _ESTIMATED_EDGE_SHARE = 0.8, 0.5
_LEAST_SIGMA, _LEAST_ESTIMATED_SIGMA, _DOUBTFUL_SIGMA = 0.005, 0.06, 0.3

_NOTHING_MATCHES = Problem(
    Cause.NO_DEPTH,
    "next to nothing matches between the left and right images: the scene is blank, repeats itself "
    "or is too near, or the two were not taken at one moment",
)


@dataclass(frozen=True)
class StereoOptions(StageOptions):
    decimation: int = option(
        0,
        "Match at the image's size divided by this; 0 takes the least that leaves 130,000 pixels or fewer.",
        (0, 16),
    )
    min_depth: float = option(
        0.0,
        "The nearest depth to search for, metres; 0 finds it for each frame.",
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
        rgb = _shrunk(frame.rgb, decimation)
        left = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        right = cv2.cvtColor(_shrunk(frame.right, decimation), cv2.COLOR_RGB2GRAY)
        offset = frame.disparity_offset / decimation
        focal_baseline = camera.fx * frame.baseline_m / decimation
        nearest_m = self.options.min_depth
        first, count = search_range(left, right, offset, nearest_m and focal_baseline / nearest_m)

        matched = match(left, right, first, count, _SPECK)
        disparity = refine(left, right, fill_rows(matched, left))
        evidence = check_disparity(
            left, right, disparity, max(count, int(_LONGEST_PERIOD * left.shape[1]))
        )
        graded, measured, doubtful = grade_pixels(rgb, left, matched, disparity, evidence)
        total = graded + np.float32(offset)
        measured &= total > _BEYOND_INFINITY

        share = int(np.count_nonzero(measured)) / measured.size
        is_suspect = share < _SUSPECT_SHARE
        if problem := pair_problem(left, right, disparity, measured, offset, is_suspect):
            return before.refused(problem)
        if share < _LEAST_SHARE or evidence.mismatches.mean() > _MOST_MISMATCHES * share:
            return before.refused(_NOTHING_MATCHES)

        known = np.where(
            measured | (total > _AT_INFINITY), np.maximum(total, 0), np.float32(np.nan)
        )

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
            sigma=Lazy(lambda: upsampled(_sigma(known, measured, doubtful))),
        )


def _shrunk(image: Bytes, decimation: int) -> Bytes:
    below, beside = (-side % decimation for side in image.shape[:2])
    whole = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    size = (whole.shape[1] // decimation, whole.shape[0] // decimation)
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def _sigma(known: Floats, measured: Mask, doubtful: Mask) -> Floats:
    """An error in disparity is the same at any range, so that of log depth grows with the range."""
    # Only the step to a nearer surface counts, or an obstacle's own rim would be marked too near.
    jump = cv2.dilate(np.fmax(known, 0), np.ones((7, 7), np.uint8)) - known
    in_pixels = np.where(
        measured,
        _MEASURED_NOISE**2 + (_MEASURED_EDGE_SHARE * jump) ** 2,
        _ESTIMATED_NOISE**2 + (_ESTIMATED_EDGE_SHARE * jump) ** 2,
    )
    least = np.where(measured, np.float32(_LEAST_SIGMA**2), np.float32(_LEAST_ESTIMATED_SIGMA**2))
    least[doubtful] = _DOUBTFUL_SIGMA**2
    return np.sqrt(least + in_pixels / np.maximum(known, _AT_INFINITY) ** 2)
