"""The same object from frame to frame, and how fast it comes."""

import dataclasses
import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from depth_perception.objects.found import FoundObject
from depth_perception.utils.arrays import Floats

_FORGET_AFTER_S = 1.0
_SPEED_WINDOW_S, _SHORTEST_SPAN_S = 0.6, 0.15
# An object may match a track within these metres, plus a share of its distance, plus its way at
# this speed. Another label, or a box larger by a factor of e, uses up these shares of that gate.
_GATE_M, _GATE_SHARE, _FASTEST_MPS = 0.25, 0.15, 1.5
_OTHER_LABEL_COST, _OTHER_SIZE_COST = 0.5, 0.1


@dataclass
class _Track:
    number: int
    last: FoundObject
    distances: deque[tuple[float, float]] = field(default_factory=deque)

    def closing_speed(self) -> float | None:
        """The slope of a line through the recent distances."""
        if self.distances[-1][0] - self.distances[0][0] < _SHORTEST_SPAN_S:
            return None
        middle = sum(moment for moment, _ in self.distances) / len(self.distances)
        spread = sum((moment - middle) ** 2 for moment, _ in self.distances)
        return -sum((moment - middle) * distance for moment, distance in self.distances) / spread


class ObjectTracker:
    """Matches the nearest pairs first. A class that flickers keeps its track, at a cost."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        """Sharing `numbers` with an earlier tracker keeps an id from being used twice."""
        self._numbers = numbers or itertools.count(1)
        self._tracks: list[_Track] = []
        self._before_s = math.nan

    def update(self, objects: list[FoundObject], now_s: float) -> list[FoundObject]:
        """The objects with their `track_id` and `closing_speed_mps`, at the frame's time."""
        # A slow detector's tracks must outlive the time between its frames.
        patience = max(_FORGET_AFTER_S, 1.5 * (now_s - self._before_s))
        self._before_s = now_s
        self._tracks = [
            track for track in self._tracks if 0 < now_s - track.distances[-1][0] <= patience
        ]
        indices = [index for index, each in enumerate(objects) if each.centre_m is not None]
        placed, tracked = [objects[index] for index in indices], list(objects)
        matches: dict[int, _Track] = {}
        taken = set()
        for index, position in self._candidates(placed, now_s):
            if index not in matches and position not in taken:
                matches[index] = self._tracks[position]
                taken.add(position)
        for index, found in enumerate(placed):
            if (track := matches.get(index)) is None:
                self._tracks.append(track := _Track(next(self._numbers), found))
            track.last = found
            track.distances.append((now_s, found.distance_m or 0.0))
            while len(track.distances) > 2 and now_s - track.distances[0][0] > _SPEED_WINDOW_S:
                track.distances.popleft()
            tracked[indices[index]] = dataclasses.replace(
                found, track_id=track.number, closing_speed_mps=track.closing_speed()
            )
        return tracked

    def _candidates(self, objects: list[FoundObject], now_s: float) -> Iterable[tuple[int, int]]:
        """Each object and track that may be the same, the likeliest first."""
        if not objects or not self._tracks:
            return []
        lasts = [track.last for track in self._tracks]
        new, old = _traits(objects)[:, None], _traits(lasts)
        then_s, distance = np.array([track.distances[-1] for track in self._tracks]).T
        gate = _GATE_M + _GATE_SHARE * distance + _FASTEST_MPS * np.minimum(now_s - then_s, 0.5)
        costs = np.linalg.norm(new[..., :3] - old[:, :3], axis=2) / gate
        costs += _OTHER_SIZE_COST * np.abs(new[..., 3] - old[:, 3])
        costs += _OTHER_LABEL_COST * (new[..., 4] != old[:, 4])
        pairs = np.argwhere(costs < 1)
        return map(tuple, pairs[np.argsort(costs[costs < 1], kind="stable")].tolist())


def _traits(objects: list[FoundObject]) -> Floats:
    """(N, 5): the centre, the log of the box's area, and a number for the label."""
    rows = []
    for found in objects:
        left, top, right, bottom = found.box
        area = max((right - left) * (bottom - top), 1)
        rows.append((*(found.centre_m or ()), math.log(area), hash(found.label) % 2**40))
    return np.array(rows)
