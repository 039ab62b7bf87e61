"""Which disparities to search. Time grows with their number, so a pass over tiny images decides."""

import math

import cv2
import numpy as np

from depth_perception.backends.stereo.matching import MOST_DISPARITIES, match
from depth_perception.utils.arrays import Bytes, Floats

# The search reaches at least and at most this share of the image's width.
_NARROWEST, _WIDEST = 0.1, 0.45
_SCOUT_DECIMATION, _SCOUT_SPECK = 4, 20
# A minimum at the very end of the range is no match.
_MARGIN = 2
# A gap that the tiny images do not show may be this much further than the furthest that they do.
_FURTHER = 1.5


def search_range(left: Bytes, right: Bytes, offset: float, greatest: float) -> tuple[int, int]:
    """The first disparity, and how many, for (h, w) grey images.

    Args:
        left: At the size that is matched.
        right: Likewise.
        offset: What the frame adds to a disparity, in those pixels.
        greatest: With the offset, if the user has said how near things come; else 0.
    """
    width, least = left.shape[1], 0.0
    if not greatest:
        found = scout(left, right, offset)
        greatest = max(float(found.max(initial=0)), _NARROWEST * width) + _MARGIN
        least = max(float(found.min()), 0) / _FURTHER if found.size else 0
    first = round(least - offset) - _MARGIN
    return first, min(math.ceil(greatest - offset) + _MARGIN - first, width, MOST_DISPARITIES)


def scout(left: Bytes, right: Bytes, offset: float) -> Floats:
    """(N,) disparities, with the offset, of those pixels of tiny copies that match."""
    scale = 1 / _SCOUT_DECIMATION
    ours, theirs = (
        cv2.resize(each, None, None, scale, scale, cv2.INTER_AREA) for each in (left, right)
    )
    count = min(math.ceil(_WIDEST * ours.shape[1]) + 3, MOST_DISPARITIES)
    found = match(ours, theirs, -round(offset * scale) - 1, count, _SCOUT_SPECK)
    return found[~np.isnan(found)] / scale + offset
