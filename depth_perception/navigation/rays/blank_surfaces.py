"""How near a surface can be that a stereo pair did not match, given the matches around it.

A blank surface looks the same at any disparity. What bounds it is a *witness*: a match that is sure
to lie on it, as one along a level edge is not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from depth_perception.navigation.rays.ray_classification import FLOOR, RayClassification
from depth_perception.navigation.rays.sampled_pair import contrast
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask, kernel

# Grey levels. A blank patch ends at more contrast than this, unless it is only shading.
_FAINTEST_EDGE = 6
# Windows, in rows and columns of samples.
_SHADING, _EDGE, _DETAIL, _SLANT = (9, 9), (3, 3), (1, 15), (1, 5)
# A match spills over a level edge by up to this share of the image's width.
_SPILL_SHARE = 0.016
# A blank surface may turn towards the camera as fast as a wall that passes it by this many metres.
_CLOSEST_WALL_M = 0.25
# A patch may leak into another of its colour. So a witness off the floor speaks only for its own
# band of columns, and for the two beside it.
_BANDS = 8


class Bounds(NamedTuple):
    """Each is (h, w) metres along z, and 0 where nothing is known."""

    nearest: Floats
    to_the_left: Floats
    """The depth of the row's next witness."""
    to_the_right: Floats


def bound_surfaces(
    found: RayClassification, image: Bytes, depth: Floats, measured: Mask, at_floor: Floats
) -> Bounds:
    """Bound each ray by the witnesses in its row, or by those of its patch and what is below it.

    Args:
        found: The rays.
        image: (h, w, 3), their colours.
        depth: (h, w), finite, and read where `measured`.
        measured: Where the match is sure.
        at_floor: (h, w), finite: the depth at which each ray would meet the floor.
    """
    rays, spill = found.rays, 2 * round(_SPILL_SHARE * depth.shape[1]) + 1
    widened = cv2.dilate(measured.view(np.uint8), np.ones(_SLANT, np.uint8))
    is_witness = measured & cv2.erode(widened, np.ones((spill, 1), np.uint8)).view(bool)
    turn = float(rays.x[1] - rays.x[0]) / _CLOSEST_WALL_M
    by_sides, *beside = _from_the_sides(is_witness, depth, turn)

    unshaded = cv2.addWeighted(image, 1, cv2.blur(image, _SHADING), -1, 128)
    is_blank = np.minimum(contrast(image, _EDGE), contrast(unshaded, _EDGE)) <= _FAINTEST_EDGE
    count, patches = cv2.connectedComponents(is_blank.view(np.uint8), connectivity=4)
    _along_columns(by_sides, is_blank, turn)
    forward = np.maximum(rays.forward, np.float32(1e-3))
    ahead = depth * forward * measured
    by_foot = _from_below(
        patches,
        *_furthest_witnesses(patches, count, is_witness, found.state == FLOOR, ahead),
        contrast(unshaded, _DETAIL) > _FAINTEST_EDGE,
        ahead,
        cv2.dilate(np.maximum.accumulate(ahead), np.ones(_DETAIL, np.uint8)),
        np.where(rays.up < 0, at_floor * forward, np.float32(0)),
    )
    return Bounds(np.maximum(by_sides, by_foot / forward), *beside)


@kernel
def _from_the_sides(is_witness: Mask, depth: Floats, turn: float) -> Floats:
    """(3, h, w), as in `Bounds`. Inverse depth grows by at most `turn` for each sample."""
    rows, columns = depth.shape
    bounds = np.zeros((3, rows, columns), np.float32)
    for i in range(rows):
        for side in range(2):
            last, inverse = np.float32(0), np.inf
            for step in range(columns):
                j = columns - 1 - step if side else step
                inverse += turn
                if is_witness[i, j]:
                    last, inverse = depth[i, j], 1 / depth[i, j]
                bounds[0, i, j], bounds[1 + side, i, j] = max(bounds[0, i, j], 1 / inverse), last
    return bounds


@kernel
def _along_columns(nearest: Floats, is_blank: Mask, turn: float) -> None:
    """Carry the bounds down and up in the same way, but over no edge."""
    rows, columns = nearest.shape
    for step in (1, -1):
        for n in range(1, rows):
            i = n if step > 0 else rows - 1 - n
            for j in range(columns):
                if is_blank[i, j] and is_blank[i - step, j]:
                    last = nearest[i - step, j]
                    nearest[i, j] = max(nearest[i, j], last / (1 + turn * last))


@kernel
def _furthest_witnesses(
    patches: Array, count: int, is_witness: Mask, is_floor: Mask, ahead: Floats
) -> tuple[Floats, Floats]:
    """Metres ahead, or 0: for each patch on the floor, and for each patch and band off it."""
    on_floor, off_floor = np.zeros(count, np.float32), np.zeros((count, _BANDS), np.float32)
    rows, columns = patches.shape
    for i in range(rows):
        for j in range(columns):
            patch, band = patches[i, j], j * _BANDS // columns
            if not (patch and is_witness[i, j]):
                continue
            if is_floor[i, j]:
                on_floor[patch] = max(on_floor[patch], ahead[i, j])
            else:
                for k in range(max(band - 1, 0), min(band + 2, _BANDS)):
                    off_floor[patch, k] = max(off_floor[patch, k], ahead[i, j])
    return on_floor, off_floor


@kernel
def _from_below(
    patches: Array,
    on_floor: Floats,
    off_floor: Floats,
    has_detail: Mask,
    matched: Floats,
    furthest_above: Floats,
    floor: Floats,
) -> Floats:
    """A blank patch is floor as far as its witnesses are, or else it stands on its foot.

    All distances are metres ahead, and 0 for none.
    """
    rows, columns = patches.shape
    nearest, foot = np.zeros((rows, columns), np.float32), np.zeros(columns, np.float32)
    for i in range(rows - 1, -1, -1):
        for j in range(columns):
            patch = patches[i, j]
            # A wall has witnesses on the floor too, along its foot. But nothing shows beyond it.
            level = min(on_floor[patch], furthest_above[i, j])
            if matched[i, j]:
                nearest[i, j] = foot[j] = matched[i, j]
            elif 0 < floor[i, j] <= level:
                nearest[i, j] = foot[j] = floor[i, j]
            elif has_detail[i, j]:
                nearest[i, j] = floor[i, j] if floor[i, j] else max(foot[j], level)
            else:
                nearest[i, j] = max(min(foot[j], off_floor[patch, j * _BANDS // columns]), level)
    return nearest
