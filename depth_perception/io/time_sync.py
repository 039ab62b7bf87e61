"""Two streams paired by stamp, for live topics and recordings alike."""

import statistics
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")
_QUEUE_LENGTH = 30
# A little over half a frame, so that jitter leaves no frame alone when the streams interleave.
_SAME_FRAME_SHARE = 0.55
_CLEARLY_SLOWER = 1.4


class _Stream(Generic[Item]):
    """The items that wait, and the stream's recent pace."""

    def __init__(self, longest: int | None) -> None:
        self.waiting: deque[tuple[int, Item]] = deque(maxlen=longest)
        self.last_ns: int | None = None
        self.intervals_ns: deque[int] = deque(maxlen=5)

    def add(self, stamp_ns: int, item: Item) -> None:
        if self.last_ns is not None and stamp_ns >= self.last_ns:
            self.intervals_ns.append(stamp_ns - self.last_ns)
        self.last_ns = stamp_ns
        self.waiting.append((stamp_ns, item))

    @property
    def period_ns(self) -> int:
        """0 if unknown, or if the stamps stand still."""
        return statistics.median_low(self.intervals_ns or [0])

    def nearest(self, stamp_ns: int, within_ns: float) -> int | None:
        """Of equals the newest, so that streams whose stamps stand still do not slip apart."""
        gaps = [abs(stamp - stamp_ns) for stamp, _ in reversed(self.waiting)]
        return len(gaps) - 1 - gaps.index(min(gaps)) if gaps and min(gaps) <= within_ns else None


class ApproximateTimeSync(Generic[Item]):
    """Hands out every item of the leading stream, in order, with its companion or with None.

    A lead never takes the companion of the next frame, even if that is within `max_gap_ns`. It
    waits up to `patience_ns` of its own stream's time. With `hurry`, it does not wait for a companion
    that a slower stream will not send; and once one has waited in vain, the next ones do not wait
    at all, until a companion fits again.
    """

    def __init__(self, max_gap_ns: int, patience_ns: int = 10**9, hurry: bool = False) -> None:
        self._max_gap_ns, self._patience_ns, self._hurry = max_gap_ns, patience_ns, hurry
        self._leads: _Stream[Item] = _Stream(None)
        self._companions: _Stream[Item] = _Stream(_QUEUE_LENGTH)
        self._unmatched_ns: deque[int] = deque(maxlen=_QUEUE_LENGTH)
        self._given_up = False
        self.last_gap_ns: int | None = None
        """From the last lead that went alone to the companion nearest to it, if there was one."""

    def add_lead(self, stamp_ns: int, item: Item) -> list[tuple[Item, Item | None]]:
        ready, before_ns = [], self._leads.last_ns
        if before_ns is not None and stamp_ns < before_ns:
            ready = self.flush()
            if (self._companions.last_ns or 0) > (stamp_ns + before_ns) / 2 + self._max_gap_ns:
                self._companions = _Stream(_QUEUE_LENGTH)
        self._leads.add(stamp_ns, item)
        while self._leads.waiting and self._is_decided():
            ready.append(self._hand_out())
            # A live node takes only the newest of a burst.
            if self._hurry and not self._given_up:
                break
        return ready

    def add_companion(self, stamp_ns: int, item: Item) -> list[tuple[Item, Item | None]]:
        if stamp_ns < (self._companions.last_ns or 0):
            self._companions.waiting.clear()
        self._companions.add(stamp_ns, item)
        if any(abs(stamp_ns - sent) <= self._max_gap_ns for sent in self._unmatched_ns):
            self._given_up = False
        ready = []
        while self._leads.waiting and self._is_decided():
            ready.append(self._hand_out())
            if self._hurry and ready[-1][1] is not None:
                break
        return ready

    def flush(self) -> list[tuple[Item, Item | None]]:
        """The leads that are still waiting."""
        return [self._hand_out() for _ in range(len(self._leads.waiting))]

    def why_unpaired(self, lead: str, companion: str, setting: str = "max_stamp_gap") -> str:
        """For the user, given the two streams' names and that of the `setting` for the gap."""
        if self.last_gap_ns is None:
            return f"{lead} has no image on {companion} to pair with"
        return (
            f"{lead} and {companion} do not pair: their stamps are {self.last_gap_ns / 1e6:.0f} ms "
            f"apart, and {setting} allows {self._max_gap_ns / 1e6:.0f} ms; "
            f"synchronise the streams or raise it"
        )

    @property
    def _same_frame_ns(self) -> float:
        """How far apart the stamps of one frame can be."""
        periods = filter(None, (self._leads.period_ns, self._companions.period_ns))
        return min([self._max_gap_ns, *(_SAME_FRAME_SHARE * period for period in periods)])

    def _is_decided(self) -> bool:
        """Whether the oldest lead has nothing more to wait for."""
        leads, companions = self._leads, self._companions
        stamp_ns, reach_ns = leads.waiting[0][0], self._same_frame_ns
        # Before the pace is known, only an equal stamp is sure to be of the same frame.
        sure_ns = reach_ns if leads.intervals_ns or companions.intervals_ns else 0
        if companions.nearest(stamp_ns, sure_ns) is not None:
            return True
        if companions.waiting and companions.waiting[-1][0] > stamp_ns + reach_ns:
            return True
        if (
            len(leads.waiting) > _QUEUE_LENGTH
            or leads.waiting[-1][0] - stamp_ns > self._patience_ns
        ):
            self._given_up = self._hurry
            return True
        return self._given_up or (self._hurry and self._falls_between_companions(stamp_ns))

    def _falls_between_companions(self, stamp_ns: int) -> bool:
        """As when colour slows in dim light, and depth does not."""
        period_ns, last_ns = self._companions.period_ns, self._companions.last_ns
        if last_ns is None or not 0 < _CLEARLY_SLOWER * self._leads.period_ns < period_ns:
            return False
        due_ns = last_ns + max(round((stamp_ns - last_ns) / period_ns), 1) * period_ns
        return abs(due_ns - stamp_ns) > self._same_frame_ns

    def _hand_out(self) -> tuple[Item, Item | None]:
        leads, companions = self._leads, self._companions.waiting
        stamp_ns = leads.waiting[0][0]
        index = self._companions.nearest(stamp_ns, self._same_frame_ns)
        if index is None or leads.nearest(companions[index][0], self._max_gap_ns) != 0:
            self._unmatched_ns.append(stamp_ns)
            # An older companion is no later lead's, so this one may as well have it.
            ages = [stamp_ns - stamp for stamp, _ in companions if stamp < stamp_ns]
            index = len(ages) - 1 if ages and ages[-1] <= self._max_gap_ns else None
        item = leads.waiting.popleft()[1]
        if index is None:
            self.last_gap_ns = min((abs(stamp - stamp_ns) for stamp, _ in companions), default=None)
            return item, None
        for _ in range(index):
            companions.popleft()
        self._given_up, self.last_gap_ns = False, None
        return item, companions.popleft()[1]
