"""Which of a frame's objects is which of the earlier ones."""

from collections.abc import Sequence

import cv2
import numpy as np

from depth_perception.utils.arrays import Floats

_CANDIDATES = 6
_EXACT_KD_TREE = {"algorithm": 4}
# An object's depth may differ from what was expected by these metres and this share of it, and it
# may have gone any way at this speed, for so long.
_GATE_M, _GATE_SHARE, _FASTEST_MPS, _LONGEST_S = 0.15, 0.25, 2.0, 0.5
_LEAST_OVERLAP, _DEPTH_COST, _OTHER_LABEL_COST = 0.15, 0.5, 0.3


def match(
    found: Floats,
    expected: Floats,
    unseen_s: Floats,
    labels: tuple[Sequence[str], Sequence[str]],
) -> dict[int, int]:
    """From indices of `found` to those of `expected`, the likeliest pairs first.

    Each object is compared with a few neighbours only, so the time grows as N log N.

    Args:
        found: (N, 5): a box's middle and half its size, as x/z and y/z, and the depth.
        expected: (M, 5), the same for the earlier objects.
        unseen_s: (M,) seconds since each of those was seen.
        labels: Of both. A class that flickers keeps its object, at a cost.
    """
    if not (len(found) and len(expected)):
        return {}
    earlier = _features(expected)
    neighbours, _ = cv2.flann.Index(earlier, _EXACT_KD_TREE).knnSearch(
        _features(found), min(_CANDIDATES, len(expected)), params={"checks": -1}
    )
    new, old = found[:, None], expected[neighbours]
    way = _FASTEST_MPS * np.minimum(unseen_s[neighbours], _LONGEST_S)
    margin = (way / 2 / old[..., 4])[..., None]
    halves = new[..., 2:4] + margin, old[..., 2:4] + margin
    sides = np.minimum(sum(halves) - np.abs(new[..., :2] - old[..., :2]), 2 * np.minimum(*halves))
    shared = sides.clip(0).prod(axis=2)
    overlap = shared / (4 * halves[0].prod(axis=2) + 4 * halves[1].prod(axis=2) - shared)
    apart = np.abs(new[..., 4] - old[..., 4]) / (_GATE_M + _GATE_SHARE * old[..., 4] + way)
    differs = np.array(labels[0])[:, None] != np.array(labels[1])[neighbours]
    costs = _DEPTH_COST * apart + _OTHER_LABEL_COST * differs - overlap
    allowed = (overlap > _LEAST_OVERLAP) & (apart < 1)
    pairs = np.c_[np.nonzero(allowed)[0], neighbours[allowed]]
    matches: dict[int, int] = {}
    taken = set()
    for index, other in pairs[np.argsort(costs[allowed], kind="stable")].tolist():
        if index not in matches and other not in taken:
            matches[index] = other
            taken.add(other)
    return matches


def _features(objects: Floats) -> Floats:
    return np.c_[objects[:, :4], 0.3 * np.log(objects[:, 4])].astype(np.float32)
