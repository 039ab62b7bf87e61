"""The CameraInfo that belongs to an image."""

import threading
from collections import deque
from typing import Any

from depth_perception.io.messages.standard import stamp_ns

_KEPT = 30
_WAIT_S = 0.03


class CameraInfos:
    """Drivers send it just after its image. Taking the last one would miss a change by a frame."""

    def __init__(self) -> None:
        self._messages: deque[tuple[int, Any]] = deque(maxlen=_KEPT)
        self._arrived = threading.Condition()
        self._is_in_step, self._asked_ns = False, -1

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, message: Any) -> None:
        with self._arrived:
            self._messages.appendleft((stamp_ns(message), message))
            self._is_in_step |= stamp_ns(message) == self._asked_ns
            self._arrived.notify()

    def of(self, image: Any) -> Any:
        """The one with the image's stamp, which is awaited if the last image had one; else the newest."""
        if image is None or not self._messages:
            return self._messages[0][1] if self._messages else None

        def own() -> Any:
            return next((info for stamp, info in self._messages if stamp == self._asked_ns), None)

        with self._arrived:
            self._asked_ns = stamp_ns(image)
            found = self._arrived.wait_for(own, _WAIT_S if self._is_in_step else 0)
            self._is_in_step = found is not None
            return found or self._messages[0][1]
