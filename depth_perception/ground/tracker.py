"""The camera's pose over the floor from frame to frame, and whether a robot may drive on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from depth_perception.geometry.poses import TransformLookup
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.ground.frame_check import FrameCheck
from depth_perception.ground.pose import GroundPose
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

_SMOOTHING_S = 0.3
_HOLD_S = 0.5
# A sensor's floor that tilts by more than this has really moved.
_MOVED_COSINE = math.cos(math.radians(2))
# A surface nearer than this share of the last floor's distance is a table.
_TABLE_SHARE = 0.7
_NO_MOUNT = Problem(
    Cause.NO_GROUND,
    "the camera's mount is not given, so a table or a ceiling could pass for the floor: "
    "give base_frame or camera_height",
)


@dataclass(frozen=True)
class GroundState:
    """What is known of the floor in one frame.

    Attributes:
        pose: The camera's pose over it, or None.
        problem: Why no space may be called free, or None. There is one whenever there is no `pose`.
        last_pose: With no `pose` because the floor has left the view, the one from before.
        is_optical: Whether the images' frame is known to be an optical one.
    """

    pose: GroundPose | None
    problem: Problem | None
    last_pose: GroundPose | None = None
    is_optical: bool = True


class GroundTracker:
    """Checks a stated pose. Smooths a fitted one, and holds it when the floor leaves the view."""

    def __init__(self, lookup: TransformLookup | None) -> None:
        self._frame_check = FrameCheck(lookup)
        self._pose: GroundPose | None = None
        self._seen_s = -math.inf
        self._contradiction: Problem | None = None

    def update(self, floor: GroundPlaneEstimator, scale: float, now_s: float) -> GroundState:
        """The stated pose, else the fitted one.

        Args:
            floor: This frame's evidence.
            scale: The factor that turns the backend's depth into metres.
            now_s: The frame's time.
        """
        verdict = bool(floor.config.base_frame) or self._frame_check.update(floor.frame, now_s)
        for problem in (verdict, floor.stated):
            if isinstance(problem, Problem):
                return GroundState(None, problem)
        if isinstance(floor.stated, GroundPose):
            state = GroundState(floor.stated, self._checked(floor))
        else:
            state = self._fitted(floor, scale, now_s)
        return replace(state, is_optical=bool(verdict))

    def _checked(self, floor: GroundPlaneEstimator) -> Problem | None:
        """A sensor's wrong unit or mount does not mend itself when a wall hides the floor."""
        problem = floor.mount_problem()
        if floor.is_monocular:
            return problem
        if problem or (self._contradiction and floor.shows_stated_floor):
            self._contradiction = problem
        return self._contradiction

    def _fitted(self, floor: GroundPlaneEstimator, scale: float, now_s: float) -> GroundState:
        lost: Problem | None
        if (plane := floor.plane) is None:
            lost = floor.mount_problem() or _no_floor_in_view(floor)
        else:
            height = floor.stated_height or plane.height * scale
            lost = self._table(height)
            if lost is None:
                self._pose = self._smoothed(plane.up, height, floor.is_monocular, now_s)
                self._seen_s = now_s
        if not 0 <= now_s - self._seen_s <= _HOLD_S:
            return GroundState(None, lost, self._pose)
        if lost is not None and lost.cause is Cause.WRONG_MOUNT:
            return GroundState(self._pose, lost)
        return GroundState(self._pose, None if floor.stated_height else _NO_MOUNT)

    def _table(self, height: float) -> Problem | None:
        if self._pose is None or height > _TABLE_SHARE * self._pose.height:
            return None
        return Problem(
            Cause.NO_GROUND,
            f"the surface in view is {height:.2f} m below the camera and the floor was "
            f"{self._pose.height:.2f} m, so it is taken for a table: give camera_height",
        )

    def _smoothed(self, up: Floats, height: float, is_monocular: bool, now_s: float) -> GroundPose:
        before = self._pose
        # A real turn of the camera is followed at once; only jitter is smoothed.
        if before is not None and (is_monocular or up @ before.up > _MOVED_COSINE):
            kept = math.exp(-abs(now_s - self._seen_s) / _SMOOTHING_S)
            up, height = up + kept * (before.up - up), height + kept * (before.height - height)
        return GroundPose.from_plane(up / np.linalg.norm(up), height, "floor fit")


def _no_floor_in_view(floor: GroundPlaneEstimator) -> Problem:
    if floor.stated_height and not floor.is_monocular:
        return Problem(
            Cause.NO_GROUND,
            f"no floor is in view {floor.stated_height:g} m below the camera: "
            "check camera_height, and give camera_pitch_deg",
        )
    return Problem(
        Cause.NO_GROUND,
        "no floor is in view: tilt the camera down, "
        "or give base_frame, or camera_height and camera_pitch_deg",
    )
