"""The largest size of the colour network that keeps up with a live camera."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

_LEAST_ANSWERED = 0.95
# A size is taken up only if it should leave a tenth of the time between frames to spare.
_MOST_LOAD = 0.9
# A frame's time is about in proportion to its patches plus this many, as timed on OpenVINO.
_OVERHEAD_PATCHES = 15
_WINDOW_S, _WINDOW_FRAMES = 1.0, 5
_WINDOWS_KEPT, _WINDOWS_TO_ACT = 4, 2
# A size that fell behind is not tried for this long, and for twice as long each time that it does.
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 30.0, 960.0


@dataclass(frozen=True)
class FrameTiming:
    """One frame that the network ran on.

    Attributes:
        now_s: When it was done, on a steady clock.
        busy_s: How long it took, from decoding to publishing.
        received: Frames that the camera has delivered so far.
        dropped: Those of them that were passed over for a newer one.
    """

    now_s: float
    busy_s: float
    received: int
    dropped: int


@dataclass
class _Window:
    """About a second of frames, after `first` and up to `last`."""

    first: FrameTiming
    last: FrameTiming
    busy_s: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return self.last.now_s - self.first.now_s

    @property
    def frame_s(self) -> float:
        return sum(self.busy_s) / len(self.busy_s)

    @property
    def received(self) -> int:
        return self.last.received - self.first.received

    @property
    def spare_drops(self) -> float:
        """How many more frames could have been dropped; below zero it fell behind."""
        return (1 - _LEAST_ANSWERED) * self.received - (self.last.dropped - self.first.dropped)


class PatchChooser:
    """Decides from timings alone: it has no clock, thread or model. It starts at the smallest size.

    Args:
        choices: The sizes in patches, ascending.
    """

    def __init__(self, choices: Sequence[int]) -> None:
        self._choices = tuple(choices)
        self.patches = self._choices[0]
        self._open: _Window | None = None
        self._windows: deque[_Window] = deque(maxlen=_WINDOWS_KEPT)
        self._rates: deque[float] = deque(maxlen=2 * _WINDOWS_KEPT)
        self._backoff_s: dict[int, float] = {}
        self._barred_until_s: dict[int, float] = {}

    @property
    def camera_hz(self) -> float:
        """The highest of the recent rates, since a pause of the camera makes no room."""
        return max(self._rates, default=0.0)

    @property
    def frame_s(self) -> float:
        """The mean time of the latest frames."""
        return self._windows[-1].frame_s if self._windows else math.nan

    def update(self, timing: FrameTiming) -> int:
        """The size to use. If that is not `patches`, answer with `adopt` or `refuse`."""
        # The frame that opens the first window is not counted: it may have compiled.
        if (window := self._open) is None:
            self._open = _Window(timing, timing)
            return self.patches
        window.last = timing
        window.busy_s.append(timing.busy_s)
        if window.seconds < _WINDOW_S or len(window.busy_s) < _WINDOW_FRAMES:
            return self.patches
        self._open = _Window(timing, timing)
        self._windows.append(window)
        self._rates.append(window.received / window.seconds)
        return self._choose(timing.now_s)

    def adopt(self, patches: int) -> None:
        """Frames run at this size from now on."""
        self.patches, self._open = patches, None
        self._windows.clear()

    def refuse(self, patches: int) -> None:
        """This size cannot be run, and is not asked for again."""
        self._choices = tuple(size for size in self._choices if size != patches)
        self.adopt(self.patches)

    def _choose(self, now_s: float) -> int:
        behind = [window for window in self._windows if window.spare_drops < 0]
        # One bad window may be a hiccup, such as an output that compiles on its first use.
        if len(behind) >= _WINDOWS_TO_ACT and sum(w.spare_drops for w in self._windows) < 0:
            return self._step_down(min(window.frame_s for window in behind), now_s)
        if behind or len(self._windows) < _WINDOWS_TO_ACT:
            return self.patches
        frame_s = max(window.frame_s for window in self._windows)
        barred = [size for size, until_s in self._barred_until_s.items() if now_s < until_s]
        ceiling = min(barred, default=math.inf)
        fitting = [size for size in self._choices if size < ceiling and self._fits(size, frame_s)]
        return max([self.patches, *fitting])

    def _step_down(self, frame_s: float, now_s: float) -> int:
        if not (smaller := [size for size in self._choices if size < self.patches]):
            return self.patches
        size = self.patches
        is_repeat = now_s - self._barred_until_s.get(size, -math.inf) < _LONGEST_BACKOFF_S
        backoff_s = 2 * self._backoff_s[size] if is_repeat else _FIRST_BACKOFF_S
        self._backoff_s[size] = min(backoff_s, _LONGEST_BACKOFF_S)
        self._barred_until_s[size] = now_s + self._backoff_s[size]
        return max((each for each in smaller if self._fits(each, frame_s)), default=smaller[0])

    def _fits(self, patches: int, frame_s: float) -> bool:
        growth = (patches + _OVERHEAD_PATCHES) / (self.patches + _OVERHEAD_PATCHES)
        return frame_s * growth * self.camera_hz <= _MOST_LOAD
