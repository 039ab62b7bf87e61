"""The one decision to go or to stop, for the node, the command line and the Python API."""

from dataclasses import dataclass

import numpy as np

from depth_perception.config import PipelineConfig, StreamConfig
from depth_perception.filters.scale import Scale
from depth_perception.navigation.obstacles import Obstacles
from depth_perception.navigation.scan import unknown_share
from depth_perception.problems import Cause, Problem

# A frame this far off is more likely stamped by another clock than delayed.
OTHER_CLOCK_S = 60.0
_CLOCK_REMEDY = (
    "set use_sim_time for a bag or a simulator, or synchronise the camera's clock; "
    "failing that, set check_stamps to false"
)


@dataclass(frozen=True)
class SafetyState:
    """Whether the robot may drive into the corridor ahead of the camera, and if not, why.

    As a bool it is true for go, so you can write `if result.safety:`.

    Attributes:
        problem: Why the robot must stop, or None.
        clear_distance_m: Metres from the camera to the first obstacle in the corridor. It is
            `obstacles.max_range` if there is none, and `obstacles.min_range` if `is_blind`.
    """

    problem: Problem | None
    clear_distance_m: float

    def __bool__(self) -> bool:
        return self.go

    @property
    def go(self) -> bool:
        """Whether the robot may drive on."""
        return self.problem is None

    @property
    def stop(self) -> bool:
        """The opposite of `go`."""
        return not self.go

    @property
    def cause(self) -> Cause | None:
        """The kind of `problem`, or None for go."""
        return None if self.problem is None else self.problem.cause

    @property
    def is_blind(self) -> bool:
        """Whether the robot stops because the way is unknown, and not for an obstacle that it sees."""
        return self.cause not in (None, Cause.OBSTACLE)


def assess_safety(
    obstacles: Obstacles | Problem, scale: Scale, is_monocular: bool, config: PipelineConfig
) -> SafetyState:
    """Decide on one frame.

    Args:
        obstacles: What the frame shows; or why it shows nothing of the present, which may be a
            problem of the stream, the image or the floor.
        scale: The correction of its depth.
        is_monocular: Whether that depth is estimated from colour alone.
        config: The corridor, and the ranges that count.
    """
    if isinstance(obstacles, Problem):
        return _blind(obstacles, config)
    if scale.conflict:
        return _blind(scale.conflict, config)
    if is_monocular and not scale.is_recent:
        return _blind(_unanchored(scale), config)
    if np.isneginf(obstacles.ranges).any():
        return _blind(Problem(Cause.TOO_CLOSE, "something is too close to measure"), config)
    corridor, limits = config.corridor, config.obstacles
    if (share := unknown_share(obstacles.classification, corridor, limits)) > corridor.max_unknown:
        text = f"{share:.0%} of the corridor ahead is unknown"
        return _blind(Problem(Cause.UNKNOWN_CORRIDOR, text), config)
    ahead, aside = obstacles.positions.T
    nearest = float(ahead[(np.abs(aside) <= corridor.width / 2) & (ahead >= 0)].min(initial=np.inf))
    problem = None
    if nearest < corridor.stop_distance:
        problem = Problem(Cause.OBSTACLE, f"an obstacle is {nearest:.2f} m ahead")
    return SafetyState(problem, max(min(nearest, limits.max_range), limits.min_range))


def without_result(config: PipelineConfig) -> SafetyState:
    """The state while there is no recent frame to go by."""
    return _blind(Problem(Cause.NO_RESULT, "there is no recent result"), config)


def frozen_stream(unchanged_s: float, config: StreamConfig) -> Problem | None:
    """The problem, if any, of a camera that has sent no new image for this many seconds."""
    if not 0 < config.frozen_after < unchanged_s:
        return None
    return Problem(
        Cause.FROZEN_STREAM,
        "the camera is frozen on one image, or on a few in turn: "
        "restart its driver (for a simulator, set frozen_after to 0)",
    )


def late_frame(
    stamp_ns: int | None, now_ns: int, processing_s: float, config: StreamConfig
) -> Problem | None:
    """The problem, if any, of acting on a live frame now.

    Args:
        stamp_ns: The frame's stamp.
        now_ns: The time on the clock that the stamp should be on.
        processing_s: Seconds since the pipeline got the frame. It is at least that old.
        config: The age allowed, and whether stamps tell it.
    """
    limit, age_s = config.stale_after, processing_s
    if config.check_stamps:
        if not stamp_ns:
            text = (
                "stamps are zero, so a frame's age is unknown: "
                "mend the camera driver, or set check_stamps to false"
            )
            return Problem(Cause.LATE_FRAME, text)
        age_s = (now_ns - stamp_ns) / 1e9
        if not -limit <= age_s <= max(limit, OTHER_CLOCK_S):
            off = f"{age_s:.0f} s old" if age_s > 0 else f"{-age_s:.1f} s in the future"
            text = f"frames are {off}, so their stamps may be on another clock: {_CLOCK_REMEDY}"
            return Problem(Cause.LATE_FRAME, text)
    if age_s <= limit:
        return None
    return Problem(
        Cause.LATE_FRAME,
        f"frames are {age_s:.1f} s old, and stale_after is {limit:g} s: "
        "lighten the load, or synchronise the camera's clock",
    )


def _blind(problem: Problem, config: PipelineConfig) -> SafetyState:
    return SafetyState(problem, config.obstacles.min_range)


def _unanchored(scale: Scale) -> Problem:
    if scale.source is not None:
        return Problem(Cause.NO_SCALE, f"the scale anchor was lost {scale.age_s:.0f} s ago")
    return Problem(
        Cause.NO_SCALE,
        "monocular depth has no scale anchor: "
        "give camera_height or base_frame with floor in view, or ranges on anchor/scan",
    )
