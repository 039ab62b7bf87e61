"""Wheels that slip count too many metres, which would put everything too far away."""

import math
from collections import deque

import numpy as np

# Over the good scale by this ratio, and by so many deviations, a scale is taken for a slip.
_SLIP, _SLIP_SIGMAS = math.log(1.25), 3.0
# Once a slip has been seen this is enough, for so many seconds. What lasts longer is believed.
_GOING_ON, _LONGEST_SLIP_S = math.log(1.15), 10.0
# A slip shows only when it has gone on for a while, so the good scale is a median over some frames.
_REMEMBERED_S, _FEWEST_REMEMBERED = 3.0, 3


class SlipGuard:
    """A steady slip looks like good odometry, but for the scale that came before it."""

    def __init__(self) -> None:
        self._slipped_s, self._drift = -math.inf, 0.0
        self._good: deque[tuple[float, float, float]] = deque()

    def follow(self, drift: float) -> None:
        """Take in how much the log of the right factor has changed since the last frame."""
        self._drift += drift

    def suspect(self, now_s: float) -> None:
        """Note that the wheels were seen to slip."""
        self._slipped_s = now_s

    def allows(self, log_factor: float, sigma: float, now_s: float) -> bool:
        """Whether odometry's factor on the depth may be used."""
        is_suspect = now_s - self._slipped_s < _LONGEST_SLIP_S
        if len(self._good) >= _FEWEST_REMEMBERED:
            times_s, factors, drifts = np.transpose(self._good)
            # The network's scale may have stayed, or changed as the corners say.
            excess = log_factor - np.median(factors + np.maximum(self._drift - drifts, 0))
            if is_suspect and excess > _GOING_ON:
                return False
            if excess > max(_SLIP, _SLIP_SIGMAS * sigma) and self._slipped_s < times_s[-1]:
                self.suspect(now_s)
                return False
        if not is_suspect:
            self._good.append((now_s, log_factor, self._drift))
            while self._good[0][0] < now_s - _REMEMBERED_S:
                self._good.popleft()
        return True
