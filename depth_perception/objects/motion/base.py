"""What both ways of measuring motion give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from depth_perception.geometry.poses import rotation_pose
from depth_perception.utils.arrays import Floats

# It holds still whatever the view does not show, such as sliding along a bare wall.
_DAMPING = np.diag([100.0] * 3 + [25.0] * 3)
_SETTLED = 2e-4


@dataclass(frozen=True)
class Motion(ABC):
    """The camera's motion against most of what it sees.

    Attributes:
        now_from_before: (4, 4) from the earlier optical frame into the later one.
        advance_sigma_m: The standard deviation of `advance_m`.
    """

    now_from_before: Floats
    advance_sigma_m: float

    @property
    def advance_m(self) -> float:
        """How far the camera went along its view. Turning has no part in it."""
        return -float(self.now_from_before[2, 3])

    @abstractmethod
    def approaches(self, before: Floats, now: Floats) -> Floats:
        """(N, 2): the metres that each object came nearer by its own motion, and their sigma.

        `before` and `now` are (N, 6): each object's box in pixels, and its least and greatest depth.
        The sigma is infinite where the frames do not tell.
        """


def improved_pose(pose: Floats, hessian: Floats, gradient: Floats) -> tuple[Floats, float, bool]:
    """A Gauss-Newton step, for a rotation vector and then a translation.

    Returns:
        The pose, the sigma of its translation along z, and whether it has settled.
    """
    covariance = np.linalg.inv(hessian + _DAMPING)
    step = covariance @ gradient
    change = rotation_pose(step[:3])
    change[:3, 3] = step[3:]
    return change @ pose, float(np.sqrt(covariance[5, 5])), bool(np.abs(step).max() < _SETTLED)
