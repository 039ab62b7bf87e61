"""Two streams paired by stamp, for live topics and recordings alike."""

from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")
_QUEUE_LENGTH = 30


class ApproximateTimeSync(Generic[Item]):
    """Hands out every item of the leading stream, in order, with its companion or with None.

    A lead waits up to `patience_ns` of its own stream's time. With `hurry`, once one has waited
    in vain the next ones do not wait at all, until a companion fits again.
    """

    def __init__(self, max_gap_ns: int, patience_ns: int = 10**9, hurry: bool = False) -> None:
        self._max_gap_ns, self._patience_ns, self._hurry = max_gap_ns, patience_ns, hurry
        self._leads: deque[tuple[int, Item]] = deque()
        self._companions: deque[tuple[int, Item]] = deque(maxlen=_QUEUE_LENGTH)
        self._sent_alone: deque[int] = deque(maxlen=_QUEUE_LENGTH)
        self._given_up = False
        self.last_gap_ns: int | None = None
        """From the last lead that went alone to the companion nearest to it, if there was one."""

    def add_lead(self, stamp_ns: int, item: Item) -> list[tuple[Item, Item | None]]:
        ready = self.flush() if self._leads and stamp_ns < self._leads[-1][0] else []
        self._leads.append((stamp_ns, item))
        if (index := self._nearest(self._companions, stamp_ns)) is not None:
            for _ in range(index):
                self._companions.popleft()
            return ready + self._pair(len(self._leads) - 1, self._companions.popleft()[1])
        while self._leads and (
            self._given_up
            or len(self._leads) > _QUEUE_LENGTH
            or stamp_ns - self._leads[0][0] > self._patience_ns
        ):
            ready.append(self._alone())
            self._given_up = self._hurry
        return ready

    def add_companion(self, stamp_ns: int, item: Item) -> list[tuple[Item, Item | None]]:
        if self._companions and stamp_ns < self._companions[-1][0]:
            self._companions.clear()
        if (index := self._nearest(self._leads, stamp_ns)) is not None:
            self._companions.clear()
            return self._pair(index, item)
        if any(abs(stamp_ns - sent) <= self._max_gap_ns for sent in self._sent_alone):
            self._given_up = False
        self._companions.append((stamp_ns, item))
        return []

    def flush(self) -> list[tuple[Item, Item | None]]:
        """The leads that are still waiting."""
        return [self._alone() for _ in range(len(self._leads))]

    def why_unpaired(self, lead: str, companion: str) -> str:
        """For the user, given the two streams' names."""
        if self.last_gap_ns is None:
            return f"{lead} has no image on {companion} to pair with"
        return (
            f"{lead} and {companion} do not pair: their stamps are {self.last_gap_ns / 1e6:.0f} ms "
            f"apart, and max_stamp_gap allows {self._max_gap_ns / 1e6:.0f} ms; "
            f"synchronise the streams or raise it"
        )

    def _nearest(self, queue: deque[tuple[int, Item]], stamp_ns: int) -> int | None:
        """Of equals the newest, so that streams whose stamps stand still do not slip apart."""
        gaps = [abs(stamp - stamp_ns) for stamp, _ in reversed(queue)]
        is_near = gaps and min(gaps) <= self._max_gap_ns
        return len(gaps) - 1 - gaps.index(min(gaps)) if is_near else None

    def _pair(self, index: int, companion: Item) -> list[tuple[Item, Item | None]]:
        passed_over = [self._alone() for _ in range(index)]
        self._given_up, self.last_gap_ns = False, None
        return [*passed_over, (self._leads.popleft()[1], companion)]

    def _alone(self) -> tuple[Item, None]:
        stamp_ns, item = self._leads.popleft()
        self._sent_alone.append(stamp_ns)
        self.last_gap_ns = min(
            (abs(stamp - stamp_ns) for stamp, _ in self._companions), default=None
        )
        return item, None
