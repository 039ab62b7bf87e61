"""A thread that always works on the newest item."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class NewestWorker(Generic[Item]):
    """Nothing queues: an item that is still waiting when the next comes is dropped."""

    def __init__(self, work: Callable[[Item], None], name: str) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._waiting: Item | None = None
        self._stopping = False
        self._began: float | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def busy_s(self) -> float:
        """How long the item in hand has taken."""
        return 0.0 if (began := self._began) is None else time.monotonic() - began

    def offer(self, item: Item) -> bool:
        """Whether this dropped another item."""
        with self._changed:
            dropped, self._waiting = self._waiting is not None, item
            self._changed.notify()
        return dropped

    def stop(self, timeout_s: float | None = None) -> bool:
        """Take no more items, and wait for the one in hand. False if it is not done in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
                item, self._waiting = self._waiting, None
                if self._stopping or item is None:
                    return
            self._began = time.monotonic()
            self._work(item)
            self._began = None
