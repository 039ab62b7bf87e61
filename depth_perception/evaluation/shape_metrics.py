"""How alike two shapes are. Lengths are in the units of the points."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree, distance_matrix

from depth_perception.utils.arrays import Floats, Mask

F_SCORE_REACH = 0.02
_MOVED_POINTS = 1024


def iou(found: Mask, truth: Mask) -> float:
    return float((found & truth).sum() / max((found | truth).sum(), 1))


def point_metrics(found: Floats, truth: Floats) -> dict[str, float]:
    """Of two (N, 3) samples in random order.

    chamfer: the distance to the other's nearest point, averaged over both. f_score: of the points
    that have one within `F_SCORE_REACH`. emd: the mean distance in the best pairing of 1,024 each.
    """
    there, back = KDTree(truth).query(found)[0], KDTree(found).query(truth)[0]
    precision, recall = (np.mean(distances < F_SCORE_REACH) for distances in (there, back))
    costs = distance_matrix(found[:_MOVED_POINTS], truth[:_MOVED_POINTS])
    return {
        "chamfer": float(there.mean() + back.mean()) / 2,
        "f_score": float(2 * precision * recall / (precision + recall or 1)),
        "emd": float(costs[linear_sum_assignment(costs)].mean()),
    }
