"""An executor on which a slow service holds up no message."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.executors import Executor, TimeoutException


class ServiceThreadExecutor(Executor):
    """Runs one callback group off the spinning thread, and every other callback on it.

    rclpy's MultiThreadedExecutor would hand each image to a pool too, at a cost in every frame.

    Args:
        slow_group: A mutually exclusive group, whose callbacks may load a model or save a map.
        lock: Held during every other callback. A slow one takes it to change what those use.
    """

    def __init__(self, slow_group: CallbackGroup, lock: threading.Lock) -> None:
        super().__init__()
        self._slow_group, self._lock = slow_group, lock
        # The group runs one callback at a time. The second thread turns away one that was ready at
        # the same moment, which rclpy would otherwise offer again and again while it waited.
        self._pool = ThreadPoolExecutor(2, "service")
        self._slow_tasks: set[Any] = set()

    def spin_once(self, timeout_sec: float | None = None) -> None:
        try:
            task, entity, _ = self.wait_for_ready_callbacks(timeout_sec=timeout_sec)
        except TimeoutException:
            return
        if entity is None or entity.callback_group is not self._slow_group:
            with self._lock:
                task()
            _raise_from(task)
        elif task not in self._slow_tasks:
            self._slow_tasks.add(task)
            self._pool.submit(task)
        for done in [each for each in self._slow_tasks if each.done()]:
            self._slow_tasks.remove(done)
            _raise_from(done)

    def wait_for_services(self) -> None:
        """Return once the slow callback in hand is done. No other starts after it."""
        self._pool.shutdown(cancel_futures=True)


def _raise_from(task: Any) -> None:
    # A service may have closed a subscription just as its message came.
    with contextlib.suppress(InvalidHandle):
        task.result()
