"""Averaging depth over time, only where the picture shows that nothing has changed."""

import cv2
import numpy as np

from depth_perception.camera.view import downsample
from depth_perception.geometry.masks import dilate
from depth_perception.utils.arrays import Array, Bytes, Floats, bare_kernel

# Changes are looked for on a grid this many cells wide, and depth is averaged over this many frames.
_CELLS, _FRAMES = 80, 6
# A cell has changed by so many times the median change, within these bounds in grey levels.
_CHANGE_OVER_NOISE, _LEAST_CHANGE, _SURE_CHANGE = 4.5, 3.0, 10.0
_CELLS_AROUND_A_CHANGE = 4
# With a larger share of changed cells, the camera is moving.
_MOVING_CAMERA_SHARE = 0.15
# Ratios of depth: the most that the average may lag by, and what counts as another surface.
_LARGEST_LAG, _JUMP = 1.03, 1.1


class TemporalFilter:
    """Where the picture changes, depth is this frame's. Elsewhere it stays within 3% of that."""

    def __init__(self) -> None:
        self._picture: Array | None = None

    def update(self, depth: Floats, rgb: Bytes) -> Floats:
        """(H, W) metres and their (H, W, 3) uint8 image to (H, W) filtered metres."""
        height, width = depth.shape
        size = max(max(height, width) / _CELLS, 1)
        picture = downsample(rgb, max(round(width / size), 1), max(round(height / size), 1))
        picture = picture.astype(np.float32)
        changed = self._changed(picture)
        if changed is None or self._picture is None:
            self._picture, self._depth = picture, depth.copy()
            self._counts = np.ones(picture.shape[:2], np.float32)
            return depth
        self._counts = np.where(changed, np.float32(1), np.minimum(self._counts + 1, _FRAMES))
        weights = 1 / self._counts
        self._picture += weights[..., None] * (picture - self._picture)
        by_column = cv2.resize(weights, (width, len(weights)), interpolation=cv2.INTER_NEAREST)
        _blend(self._depth, depth, by_column, round(size / 2))
        return self._depth.copy()

    def _changed(self, picture: Floats) -> Array | None:
        """The cells in and around a change; None if that is all of them."""
        if self._picture is None:
            return None
        change = cv2.transform(cv2.absdiff(picture, self._picture), np.full((1, 3), 1 / 3))
        noise = float(np.median(change[::2, ::2]))
        changed = change > np.clip(_CHANGE_OVER_NOISE * noise, _LEAST_CHANGE, _SURE_CHANGE)
        # A bare wall looks the same from nearer, so a moving camera is never filtered.
        if np.count_nonzero(changed) > _MOVING_CAMERA_SHARE * changed.size:
            return None
        return dilate(changed, _CELLS_AROUND_A_CHANGE)


@bare_kernel
def _blend(steady: Floats, depth: Floats, weights: Floats, reach: int) -> None:
    """`weights` has the image's columns, and a row for each row of cells."""
    height, width = depth.shape
    lag, jump = np.float32(_LARGEST_LAG), np.float32(_JUMP)
    for row in range(height):
        kept, line, shares = steady[row], depth[row], weights[row * len(weights) // height]
        above, below = depth[max(row - reach, 0)], depth[min(row + reach, height - 1)]
        for column in range(width):
            old, new, weight = kept[column], line[column], shares[column]
            blended = min(max(old + weight * (new - old), new / lag), new * lag)
            is_near = (new < old * jump) & (old < new * jump)
            # A pixel that has gone far back is left for the next loop, so that this one has no branch.
            choice = blended if is_near else (old if new > old else new)
            kept[column] = choice if weight < 1 else new
        for column in range(width):
            if line[column] >= kept[column] * jump:
                # An outline that trembles stays at its nearer side, while that is still beside it.
                left, right = line[max(column - reach, 0)], line[min(column + reach, width - 1)]
                beside, old = min(above[column], below[column], left, right), kept[column]
                if not (beside < old * jump and old < beside * jump):
                    kept[column] = line[column]
