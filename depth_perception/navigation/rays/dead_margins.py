"""The strips along an image's sides in which a sensor never measures. They are outside its view."""

import numpy as np

from depth_perception.utils.arrays import Mask

_WIDEST_SHARE = 0.12
# A door's edge looks the same in one frame.
_LEARNING_FRAMES = 10
_MOST_READINGS = 0.02


class DeadMargins:
    """A side is dead if its outermost line has had next to no reading in any frame so far."""

    def __init__(self) -> None:
        self._frames = 0
        self._is_dead = np.ones(4, bool)

    def update(self, measured: Mask) -> None:
        """Learn from one frame's (H, W) mask. One with few readings anywhere says nothing."""
        if measured[::16, ::16].mean() > 0.25:
            lines = measured[0], measured[-1], measured[:, 0], measured[:, -1]
            self._is_dead &= [line.mean() < _MOST_READINGS for line in lines]
            self._frames += 1

    def mask(self, shape: tuple[int, ...]) -> Mask:
        """True in the dead margins of a grid of this shape over the image."""
        mask = np.zeros(shape, bool)
        rows, columns = (max(round(_WIDEST_SHARE * side), 1) for side in shape)
        sides = mask[:rows], mask[-rows:], mask[:, :columns], mask[:, -columns:]
        for side, is_dead in zip(sides, self._is_dead, strict=True):
            side[:] |= is_dead and self._frames >= _LEARNING_FRAMES
        return mask
