"""Holes that are the end of a sensor's range, such as the far end of a corridor."""

import cv2
import numpy as np

from depth_perception.navigation.rays.ray_classification import ROBOT, RayClassification
from depth_perception.utils.arrays import Mask

_NEAREST_BORDER_M = 3.0
# Readings fade out raggedly, so such a hole fills less than this share of its convex hull.
_LARGEST_SOLIDITY = 0.85


def far_holes(classification: RayClassification) -> Mask:
    """(h, w) bool, true in ragged holes that have only far readings around them.

    A near thing must be held up, so its hole reaches the view's rim or a near reading.
    """
    is_hole = np.isnan(classification.free) & (classification.state != ROBOT)
    is_near = ~is_hole & ~(classification.depth > _NEAREST_BORDER_M)
    supports = np.pad(is_near | (classification.state == ROBOT), 1, constant_values=True)
    is_supported = cv2.dilate(supports.view(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1]
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(is_hole.view(np.uint8))
    is_far = np.ones(count, bool)
    is_far[0] = is_far[labels[is_supported.view(bool)]] = False
    for label in np.flatnonzero(is_far):
        left, top, width, height, area = boxes[label]
        hole = (labels[top : top + height, left : left + width] == label).astype(np.uint8)
        cv2.fillConvexPoly(hole, cv2.convexHull(cv2.findNonZero(hole)), 1)
        is_far[label] = area < _LARGEST_SOLIDITY * np.count_nonzero(hole)
    return is_far[labels]
