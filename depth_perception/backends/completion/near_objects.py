"""Holes that are an object: a hand inside the sensor's minimum range leaves its own outline.

The depth around such a hole says nothing of it, and filling it in would hide it.
"""

import cv2
import numpy as np

from depth_perception.geometry.masks import dilate
from depth_perception.utils.arrays import Array, Bytes, Mask

# A hand half a metre away fills more of any ordinary view than this.
_SMALLEST_SHARE = 0.035
_OUTLINED_SHARE = 0.7
_UNIFORM_SHARE = 0.7
_OTHER_COLOUR = 0.045
_OTHER_BRIGHTNESS = 2.0


def object_holes(holes: Mask, colours: Bytes, fixtures: Mask) -> Mask:
    """Find the large holes of one colour, in surroundings of another.

    Args:
        holes: (h, w) bool, on a grid some 100 cells wide.
        colours: (h, w, 3) uint8 RGB.
        fixtures: (h, w) bool: what the network knows as part of the room, since dark doors and
            screens are holes too.

    Returns:
        (h, w) bool: the cells to leave unknown.
    """
    found = np.zeros_like(holes)
    # Opening cuts off the thin shadows that would join one hole to the next.
    cores = cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cores)
    for label in range(1, count):
        if stats[label, cv2.CC_STAT_AREA] < _SMALLEST_SHARE * holes.size:
            continue
        core = labels == label
        inside, around = colours[core], colours[dilate(core, 2) & ~holes]
        own = np.median(inside, axis=0)
        if not len(around) or fixtures[core].mean() > 0.5:
            continue
        if (
            _is_like(inside, own).mean() > _UNIFORM_SHARE
            and _is_like(around, own).mean() < 1 - _OUTLINED_SHARE
        ):
            # Fingers are thinner than the core.
            _, pieces = cv2.connectedComponents(
                (core | (holes & _is_like(colours, own))).view(np.uint8)
            )
            found |= dilate(pieces == pieces[core][0], 2)
    return found


def _is_like(colours: Array, own: Array) -> Mask:
    """Of the same hue, and not much brighter or darker: shading changes brightness alone."""
    colours, own = colours + np.float32(10), own + 10
    brightness = colours.sum(-1, keepdims=True)
    hue_change = np.abs(colours / brightness - own / own.sum()).max(-1)
    return (hue_change < _OTHER_COLOUR) & (
        np.abs(np.log(brightness[..., 0] / own.sum())) < np.log(_OTHER_BRIGHTNESS)
    )
