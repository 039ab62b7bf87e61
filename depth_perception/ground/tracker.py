"""The camera's pose over the floor from frame to frame."""

import math

import numpy as np

from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.ground.pose import GroundPose
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

_SMOOTHING_S = 0.3
_HOLD_S = 0.5
# A sensor's floor that tilts by more than this has really moved.
_MOVED_COSINE = math.cos(math.radians(2))
# A surface nearer than this share of the last floor's distance is a table.
_TABLE_SHARE = 0.7


class GroundTracker:
    """Smooths the fitted floor, and holds it for a moment when it leaves the view."""

    def __init__(self) -> None:
        self._pose: GroundPose | None = None
        self._seen_s = -math.inf

    def update(
        self, floor: GroundPlaneEstimator, scale: float, now_s: float
    ) -> GroundPose | Problem:
        """The stated pose, else the fitted one; or why there is none.

        Args:
            floor: This frame's evidence.
            scale: The factor that turns the backend's depth into metres.
            now_s: The frame's time.
        """
        if floor.stated is not None:
            return floor.stated
        if (plane := floor.plane) is None:
            return self._held(now_s) or _no_floor_in_view(floor)
        height = floor.stated_height or plane.height * scale
        if self._pose is not None and height <= _TABLE_SHARE * self._pose.height:
            return self._held(now_s) or Problem(
                Cause.NO_GROUND,
                f"the surface in view is {height:.2f} m below the camera and the floor was "
                f"{self._pose.height:.2f} m, so it is taken for a table: give camera_height",
            )
        self._pose = self._smoothed(plane.up, height, floor.is_monocular, now_s)
        self._seen_s = now_s
        return self._pose

    def _held(self, now_s: float) -> GroundPose | None:
        return self._pose if 0 <= now_s - self._seen_s <= _HOLD_S else None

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
