"""How long a camera has sent nothing new."""

from collections import deque

from depth_perception.frame import Frame

_COMPARED_ROWS = 16
# A stuck driver may go round its ring of buffers, which V4L2 limits to 32.
_REMEMBERED_IMAGES = 32


class FreezeDetector:
    """A real sensor's noise makes every image new, so one that was seen before is a repeat.

    It may outlive a `Pipeline`, so that new settings do not make a frozen camera look alive.
    """

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_REMEMBERED_IMAGES)
        self._before_s, self._unchanged_s = 0.0, 0.0

    def update(self, frame: Frame, now_s: float) -> float:
        """Seconds since the last new image. Time that goes backwards counts as none."""
        image = frame.rgb if frame.depth is None else frame.depth
        assert image is not None
        fingerprint = hash(image[:: len(image) // _COMPARED_ROWS + 1].tobytes())
        if fingerprint in self._recent:
            self._unchanged_s += max(now_s - self._before_s, 0.0)
        else:
            self._recent.append(fingerprint)
            self._unchanged_s = 0.0
        self._before_s = now_s
        return self._unchanged_s
