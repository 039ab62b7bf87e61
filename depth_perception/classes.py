"""NYU Depth V2's forty classes, as `Estimate.labels` numbers them from 1."""

import numpy as np

from depth_perception.utils.arrays import Mask

NAMES = (
    *(
        "",
        "wall",
        "floor",
        "cabinet",
        "bed",
        "chair",
        "sofa",
        "table",
        "door",
        "window",
        "bookshelf",
    ),
    *(
        "picture",
        "counter",
        "blinds",
        "desk",
        "shelves",
        "curtain",
        "dresser",
        "pillow",
        "mirror",
        "floor mat",
    ),
    *(
        "clothes",
        "ceiling",
        "books",
        "refrigerator",
        "television",
        "paper",
        "towel",
        "shower curtain",
        "box",
    ),
    *("whiteboard", "person", "night stand", "toilet", "sink", "lamp", "bathtub", "bag"),
    # NYU's three classes of "other".
    *("obstacle", "obstacle", "obstacle"),
)


def _table(*names: str) -> Mask:
    """Indexed by label: whether it is one of these."""
    return np.isin(NAMES, names)


FLOORS = _table("floor", "floor mat")
RAISED_SURFACES = _table("table", "desk", "counter", "bed", "sofa", "dresser", "night stand")
FIXTURES = (
    RAISED_SURFACES
    | FLOORS
    | _table(
        *("window", "blinds", "curtain", "mirror", "television", "picture", "whiteboard", "door"),
        *("cabinet", "bookshelf", "shelves", "refrigerator"),
    )
)
"""Parts of a room that a sensor may not see. Not chairs: a hand's outline can pass for one."""
UNNAMED = len(NAMES) - 1
AS_OBJECT = np.where(_table("obstacle"), UNNAMED, np.arange(len(NAMES))).astype(np.uint8)
"""Indexed by label: the kind of object that it is part of; 0 for the room itself."""
AS_OBJECT[_table("wall", "floor", "floor mat", "ceiling")] = 0
