"""The one decision to go or to stop, for the node, the command line and the Python API."""

import math
from dataclasses import dataclass

import numpy as np

from depth_perception.config import PipelineConfig, StreamConfig
from depth_perception.navigation.corridor import (
    hiding_place,
    unknown_share,
    unproven_rays,
    vanishing_obstacle,
)
from depth_perception.navigation.obstacles import Obstacles
from depth_perception.navigation.rays.far_holes import far_holes
from depth_perception.navigation.rays.ray_classification import RayClassification
from depth_perception.problems import Cause, Problem

# The rays that meet an obstacle are free to this share of its distance, whatever their noise.
_SHORT_OF_AN_OBSTACLE = 0.8
_NEARLY = 0.99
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


def assess_safety(obstacles: Obstacles | Problem, config: PipelineConfig) -> SafetyState:
    """Decide on one frame. It is go only if trusted rays pass through all that it shows of the way.

    Args:
        obstacles: What the frame shows; or why it shows nothing of the present, which may be a
            problem of the stream, the image or the floor.
        config: The corridor, and the ranges that count.
    """
    if isinstance(obstacles, Problem):
        return _blind(obstacles, config)
    if obstacles.problem is not None:
        return _blind(obstacles.problem, config)
    if np.isneginf(obstacles.ranges).any():
        return _blind(Problem(Cause.TOO_CLOSE, "something is too close to measure"), config)
    corridor, limits, rays = config.corridor, config.obstacles, obstacles.classification
    ahead, aside = obstacles.positions.T
    nearest = float(ahead[(np.abs(aside) <= corridor.width / 2) & (ahead >= 0)].min(initial=np.inf))
    is_blocked = nearest < corridor.stop_distance
    needed = _SHORT_OF_AN_OBSTACLE * nearest if is_blocked else corridor.stop_distance
    if text := _unproven(rays, needed, config):
        return _blind(Problem(Cause.UNKNOWN_CORRIDOR, text), config)
    problem = None
    if is_blocked:
        problem = Problem(Cause.OBSTACLE, f"an obstacle is {nearest:.2f} m ahead")
    elif (low := vanishing_obstacle(rays, corridor.width)) is not None:
        text = f"a low obstacle or a drop, {low:.2f} m ahead, is about to pass under the view"
        problem = Problem(Cause.OBSTACLE, text)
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


def _unproven(rays: RayClassification, ahead: float, config: PipelineConfig) -> str | None:
    """Why the corridor's first `ahead` metres are not known to be free, or None if they are."""
    corridor, limits = config.corridor, config.obstacles
    if (share := unknown_share(rays, corridor, limits)) > corridor.max_unknown:
        return f"{share:.0%} of the corridor ahead is unknown"
    unproven, leaves = unproven_rays(rays, corridor, limits, max(ahead, limits.min_range))
    if (seen := float((leaves * rays.rays.forward).max())) < _NEARLY * ahead:
        return (
            f"the corridor is unknown beyond {seen:.2f} m, where the view ends: tilt the camera up"
        )
    if not (rays.rays.up * limits.max_range < -rays.height * rays.rays.reach).any():
        return "the floor is unknown, since none is in view within range: tilt the camera down"
    place = hiding_place(rays, unproven, leaves, corridor.smallest_obstacle)
    if place and not rays.is_monocular:
        place = hiding_place(rays, unproven & ~far_holes(rays), leaves, corridor.smallest_obstacle)
    if place:
        bearing = math.degrees(math.atan2(rays.rays.left[place], rays.rays.forward[place]))
        return (
            f"the corridor is unknown {abs(bearing):.0f} degrees to the "
            f"{'left' if bearing > 0 else 'right'}, where no trusted ray passes through it"
        )
    return None
