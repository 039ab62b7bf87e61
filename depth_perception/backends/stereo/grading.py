"""Which pixels are measured, which take an estimate, and which stay unknown."""

from typing import NamedTuple

import cv2
import numpy as np

from depth_perception.backends.stereo.filling import fill_rows_and_columns
from depth_perception.backends.stereo.verification import Evidence
from depth_perception.backends.stereo.weighted_median import weighted_median
from depth_perception.geometry.masks import dilate
from depth_perception.utils.arrays import Bytes, Floats, Mask, bare_kernel

_SMALLEST_PATCH, _SMALLEST_DOUBTED_PATCH, _SUBPIXELS = 60, 300, 16
# The columns beside an occlusion that a window still straddles.
_OCCLUSION_MARGIN = 4
# A region is doubtful when this share of such a window's pixels mismatch or repeat.
_MISMATCH_WINDOW, _PATTERN_WINDOW, _DOUBT_SHARE = (31, 31), (25, 25), 0.5
_PATTERN_RIM = 10
_DOUBT_REACH = 16
_OUTVOTED, _JUMP, _JUMP_REACH = 1.5, 2.5, 4
_WHITE = 253
_RIM_WINDOW, _RIM = (13, 13), 6
# Pixels from the evidence up to which an estimate is good, and up to which there is one at all.
_SURE_REACH, _REACH = 16, 40
# Faint matches count in gaps this small between sure ones, where disparity varies by less than this.
_GAP, _GAP_RELIEF = np.ones((7, 7), np.uint8), 5


class Grades(NamedTuple):
    """Each is (h, w)."""

    disparity: Floats
    """NaN where it is unknown."""
    measured: Mask
    doubtful: Mask
    """Estimates that may be far off: on a pattern, or deep in a blank surface."""


def grade_pixels(
    rgb: Bytes, left: Bytes, matched: Floats, disparity: Floats, evidence: Evidence
) -> Grades:
    """Keep the matches that the images bear out, and fill the rest from those.

    Args:
        rgb: (h, w, 3), the left image.
        left: The same in grey.
        matched: (h, w) as the matcher gave it, with NaN.
        disparity: (h, w), filled and refined.
        evidence: What the images say of `disparity`.
    """
    # A window that is half on a pattern does not repeat, and may still match a period off.
    patterns = dilate(_mostly(evidence.repeats, _PATTERN_WINDOW), _PATTERN_RIM)
    measured, unexplained = _sure_matches(matched, disparity, evidence, patterns)

    is_likely = ~np.isnan(matched) & (evidence.hints | evidence.matches) & ~evidence.mismatches
    kept = np.where(measured | is_likely, disparity, np.float32(np.nan))
    filled = fill_rows_and_columns(kept, left)
    np.copyto(filled, disparity, where=measured)

    # A window that straddles an edge gives the nearer surface's disparity to some of the farther.
    median = weighted_median(filled, rgb)
    jumps = cv2.morphologyEx(filled, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _JUMP
    measured &= (np.abs(median - filled) < _OUTVOTED) | ~dilate(jumps, _JUMP_REACH)
    np.copyto(filled, median, where=~measured)

    to_mismatch = _distance_to(_mostly(unexplained, _MISMATCH_WINDOW))
    to_support = _distance_to(measured | (is_likely & (to_mismatch > _PATTERN_RIM)))
    filled[~measured & (to_support >= np.minimum(to_mismatch, _REACH))] = np.nan
    is_sky = np.logical_and.accumulate(left >= _WHITE)
    filled[is_sky & ~measured] = np.nan
    return Grades(filled, measured, ~measured & (patterns | (to_support > _SURE_REACH)))


def _sure_matches(
    matched: Floats, disparity: Floats, evidence: Evidence, patterns: Mask
) -> tuple[Mask, Mask]:
    """Also the mismatches that no occlusion explains."""
    agrees = evidence.matches & (np.abs(matched - disparity) < 1) & ~patterns
    in_gap = cv2.morphologyEx(agrees.view(np.uint8), cv2.MORPH_CLOSE, _GAP).view(bool)
    in_gap &= cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, _GAP) < _GAP_RELIEF
    in_gap &= evidence.hints & ~dilate(evidence.mismatches, 2)
    measured = _without_patches(agrees | in_gap, disparity, _SMALLEST_PATCH)

    occluded = np.empty_like(measured)
    _mark_occluded(occluded, disparity, measured)
    unexplained = evidence.mismatches & ~occluded
    # On the rim of something unmatched, a window that is half on the background still correlates.
    measured &= ~dilate(_mostly(unexplained, _RIM_WINDOW), _RIM)
    # Among a great many false matches, a few look true.
    doubted = dilate(_mostly(evidence.mismatches, _MISMATCH_WINDOW) | patterns, _DOUBT_REACH)
    if (measured & doubted).any():
        measured &= ~doubted | _without_patches(measured, disparity, _SMALLEST_DOUBTED_PATCH)
    return measured, unexplained


def _mostly(mask: Mask, window: tuple[int, int]) -> Mask:
    return cv2.blur(mask.view(np.uint8) * np.uint8(255), window) > 255 * _DOUBT_SHARE


def _without_patches(mask: Mask, disparity: Floats, pixels: int) -> Mask:
    """`mask` less its connected surfaces of up to so many pixels."""
    outside = np.iinfo(np.int16).min
    fixed = np.where(mask, (disparity * _SUBPIXELS).astype(np.int16), np.int16(outside))
    cv2.filterSpeckles(fixed, outside, pixels, _SUBPIXELS)
    return fixed != outside


def _distance_to(mask: Mask) -> Floats:
    if not mask.any():
        return np.full(mask.shape, np.inf, np.float32)
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


@bare_kernel
def _mark_occluded(occluded: Mask, disparity: Floats, measured: Mask) -> None:
    """Where the match lies behind something measured, or outside the right image."""
    for y in range(len(disparity)):
        covered_from = np.float32(np.inf)
        for x in range(disparity.shape[1] - 1, -1, -1):
            place = np.float32(x) - disparity[y, x]
            occluded[y, x] = place < _OCCLUSION_MARGIN or place > covered_from - _OCCLUSION_MARGIN
            if measured[y, x]:
                covered_from = min(covered_from, place)
