"""Whether the frame that images are stamped with is an optical one, as REP 103 asks."""

import contextlib
import math

from depth_perception.errors import TransformError
from depth_perception.frame import Frame
from depth_perception.geometry.poses import TransformLookup
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

USUAL_BASE_FRAME = "base_link"  # REP 105
# Sines of the z axis's elevation: any camera that can see the floor, and one that lies on its side.
_HIGHEST_GAZE, _HIGHEST_SIDEWAYS_GAZE = 0.6, 0.05
_FIRST_RETRY_S = 0.1


def frame_problem(frame_id: str, base_from_frame: Floats) -> Problem | None:
    """Read as an optical frame, an x-forward one looks at the ceiling, and on its side if it is tilted."""
    sideways, _, gaze = base_from_frame[2, :3]
    is_on_its_side = abs(sideways) > 0.7 and not is_named_optical(frame_id)
    if gaze <= (_HIGHEST_SIDEWAYS_GAZE if is_on_its_side else _HIGHEST_GAZE):
        return None
    degrees = math.degrees(math.asin(min(gaze, 1.0)))
    return Problem(
        Cause.WRONG_FRAME,
        f"in TF, the z axis of {frame_id} points {degrees:.0f} degrees up, "
        "so it is no optical frame: set optical_frame",
    )


def is_named_optical(frame_id: str) -> bool:
    return "optical" in frame_id.lower()


class FrameCheck:
    """For a mount that is not taken from TF. TF is asked only about a name that leaves doubt."""

    def __init__(self, lookup: TransformLookup | None) -> None:
        self._lookup = lookup
        self._frame_id: str | None = None

    def update(self, frame: Frame, now_s: float) -> Problem | bool:
        """Why the frame is not optical; or else whether it is known to be."""
        if frame.frame_id != self._frame_id:
            self._frame_id, self._retry_at_s, self._pause_s = frame.frame_id, now_s, _FIRST_RETRY_S
            self._verdict: Problem | bool = is_named_optical(frame.frame_id)
        if self._verdict is False and self._lookup is not None and now_s >= self._retry_at_s:
            # A failed lookup waits, so a robot without TF is asked ever more seldom.
            self._retry_at_s, self._pause_s = now_s + self._pause_s, 2 * self._pause_s
            with contextlib.suppress(TransformError):
                pose = self._lookup(USUAL_BASE_FRAME, frame.frame_id, frame.stamp_ns or 0)
                self._verdict = frame_problem(frame.frame_id, pose) or True
        return self._verdict
