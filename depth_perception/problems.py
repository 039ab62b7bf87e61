"""Why a frame, or a part of it, cannot be relied on. A problem is a value, and is not raised."""

import enum


class Cause(enum.Enum):
    """The kind of a `Problem`. Programs should test this, since a problem's wording may change."""

    BAD_IMAGE = "bad_image"
    """The image is missing, dark, washed out, blank or noise."""
    BAD_PAIR = "bad_pair"
    """A stereo pair is swapped, is not rectified, or is one picture twice."""
    UNFAMILIAR_SCENE = "unfamiliar_scene"
    """The model was not trained on scenes of this kind."""
    NO_DEPTH = "no_depth"
    """The backend has no depth here."""
    NO_SCALE = "no_scale"
    """Monocular depth has no recent scale anchor."""
    NO_GROUND = "no_ground"
    """The camera's pose over the floor is unknown."""
    WRONG_FRAME = "wrong_frame"
    """The images are stamped with a frame that is not an optical one."""
    WRONG_MOUNT = "wrong_mount"
    """The floor in view is not where the stated mount puts it."""
    SOURCES_DISAGREE = "sources_disagree"
    """Monocular depth is contradicted by an anchor, or two anchors contradict each other."""
    TOO_CLOSE = "too_close"
    """Something is nearer than the sensor can measure."""
    UNKNOWN_CORRIDOR = "unknown_corridor"
    """Too little of the corridor ahead is known to be free."""
    OBSTACLE = "obstacle"
    """An obstacle in the corridor is within `corridor.stop_distance`."""
    FROZEN_STREAM = "frozen_stream"
    """The camera only repeats images that it has sent before."""
    LATE_FRAME = "late_frame"
    """The frame is older than `stale_after`, or its stamp does not tell its age."""
    NO_RESULT = "no_result"
    """The node has had no result for `stale_after`, or is not running."""


class Problem(str):
    """A string that says what is wrong and how to mend it. Its `cause` is a `Cause`, for programs."""

    cause: Cause

    def __new__(cls, cause: Cause, message: str) -> "Problem":
        problem = super().__new__(cls, message)
        problem.cause = cause
        return problem

    def __reduce__(self) -> tuple[type["Problem"], tuple[Cause, str]]:
        return Problem, (self.cause, str(self))
