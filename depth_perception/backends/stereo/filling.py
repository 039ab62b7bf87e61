"""Disparity for the pixels that have no match."""

import cv2
import numpy as np

from depth_perception.utils.arrays import Array, Bytes, Floats, bare_kernel

# A hole's ends are on one surface if they differ by less than this, plus so much for each pixel.
_SAME_SURFACE, _GREATEST_SLOPE = 2.5, 0.12
# Grey levels across two pixels.
_FAINTEST_EDGE = 6


def fill_rows(disparity: Floats, grey: Bytes) -> Floats:
    """Fill each run of NaN in a row of (h, w) disparities from its two ends.

    Ends on one surface are joined. Others meet at the clearest edge in `grey`. Failing that the
    farther one takes all, since what only one lens sees lies behind.
    """
    return cv2.medianBlur(_filled_lines(disparity, grey)[0], 3)


def fill_rows_and_columns(disparity: Floats, grey: Bytes) -> Floats:
    """Like `fill_rows`, but a surface that a row cannot join may be joined from above and below."""
    across, widths = _filled_lines(disparity, grey)
    turned = _filled_lines(cv2.transpose(disparity), cv2.transpose(grey))
    down, heights = map(cv2.transpose, turned)
    np.copyto(across, down, where=(heights > 0) & (heights < -2 * widths))
    return cv2.medianBlur(across, 5)


def _filled_lines(disparity: Floats, grey: Bytes) -> tuple[Floats, Array]:
    """Also each hole's length, which is negative unless its ends were joined."""
    filled, lengths = disparity.copy(), np.zeros(disparity.shape, np.int32)
    _fill(filled, lengths, grey)
    return filled, lengths


@bare_kernel
def _fill(disparity: Floats, lengths: Array, grey: Bytes) -> None:
    for y in range(len(disparity)):
        line, start, before = disparity[y], 0, np.float32(np.inf)
        for x in range(len(line)):
            after, length = line[x], x - start
            if after != after:
                continue
            if length and abs(after - before) < _SAME_SURFACE + _GREATEST_SLOPE * length:
                for hole in range(start, x):
                    line[hole] = before + (hole - start + 1) / (length + 1) * (after - before)
                    lengths[y, hole] = length
            elif length:
                # Beside a nearer surface lies a shadow as wide as the jump, and no edge is in that.
                first = start + int(max(after - before, 0)) if start and length > 2 else x
                edge = _clearest_edge(grey[y], first, x)
                for hole in range(start, x):
                    own = before if hole <= edge else after
                    line[hole] = own if edge else min(before, after)
                    lengths[y, hole] = -length
            start, before = x + 1, after
        for hole in range(start, len(line)):
            line[hole], lengths[y, hole] = before if start else 0, start - len(line)


@bare_kernel
def _clearest_edge(grey: Bytes, first: int, end: int) -> int:
    """Its column, or 0 if there is none."""
    edge, clearest = 0, _FAINTEST_EDGE
    for x in range(first, end):
        contrast = abs(np.int64(grey[x + 1]) - np.int64(grey[x - 1]))
        if contrast > clearest:
            edge, clearest = x, int(contrast)
    return edge
