"""A recording's TF and odometry, to be sent on beside its frames."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from depth_perception.io.messages.standard import TF_MESSAGE, Message

ODOMETRY = "nav_msgs/msg/Odometry"
# Localisers date their transforms ahead, so the recorded order is not that of the stamps.
_REORDERED = 2000


class Motion(NamedTuple):
    """One TransformStamped or Odometry, and its topic."""

    stamp_ns: int
    topic: str
    message: Message

    def as_sent(self) -> Message:
        if self.message.msgtype == ODOMETRY:
            return self.message
        return Message(TF_MESSAGE, transforms=[self.message])


class MotionFeed:
    """Hands out a recording's motion in the order of its stamps, as the frames advance."""

    def __init__(self, motion: Iterable[Motion]) -> None:
        self._coming = enumerate(motion)
        self._heap: list[tuple[int, int, Motion]] = []

    def until(self, stamp_ns: int) -> Iterator[Motion]:
        while True:
            for index, each in itertools.islice(self._coming, _REORDERED - len(self._heap)):
                heapq.heappush(self._heap, (each.stamp_ns, index, each))
            if not self._heap or self._heap[0][0] > stamp_ns:
                return
            yield heapq.heappop(self._heap)[2]


def static_messages(transforms: Iterable[Motion]) -> dict[str, Message]:
    """One message for each topic, since a late subscriber gets only the last."""
    messages: dict[str, Message] = {}
    for each in transforms:
        message = messages.setdefault(each.topic, Message(TF_MESSAGE, transforms=[]))
        message.fields["transforms"].append(each.message)
    return messages
