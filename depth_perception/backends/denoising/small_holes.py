"""A first value for narrow holes."""

import numpy as np

from depth_perception.utils.arrays import Array, Floats, bare_kernel, kernel

WIDEST_HOLE = 10
_JUMP = 1.08


@kernel
def fill_small_holes(depth: Floats) -> Floats:
    """Bridge each NaN's shorter gap in (H, W) metres, along its row or its column, if that is narrow.

    Across a jump nothing is blended: a stereo shadow lies on the far side, so that is taken.
    """
    filled, gaps = depth.copy(), np.empty(depth.shape, np.uint8)
    last_rows = np.full(depth.shape[1], -WIDEST_HOLE - 2)
    for row in range(depth.shape[0]):
        line, last = depth[row], -WIDEST_HOLE - 2
        for column in range(len(line)):
            if line[column] != line[column]:
                gaps[row, column] = WIDEST_HOLE + 1
                continue
            if 1 < column - last <= WIDEST_HOLE + 1:
                _bridge(line, filled[row], gaps[row], last, column)
            above = last_rows[column]
            if 1 < row - above <= WIDEST_HOLE + 1:
                _bridge(depth[:, column], filled[:, column], gaps[:, column], above, row)
            last, last_rows[column] = column, row
    return filled


@bare_kernel
def _bridge(depth: Floats, filled: Floats, gaps: Array, first: int, last: int) -> None:
    start, end, gap = depth[first], depth[last], last - first - 1
    is_jump = max(start, end) > _JUMP * min(start, end)
    for step in range(1, gap + 1 if np.isfinite(start + end) else 0):
        if gap < gaps[first + step]:
            between = 1 / (1 / start + (1 / end - 1 / start) * step / (gap + 1))
            filled[first + step], gaps[first + step] = max(start, end) if is_jump else between, gap
