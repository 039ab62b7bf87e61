"""The camera's pose over the floor from frame to frame."""

import math

import numpy as np

from depth_perception.ground.estimator import GroundPlaneEstimator, GroundPose

_SMOOTHING_S = 0.3
_HOLD_S = 0.5
_MOVED_COSINE = math.cos(math.radians(2))
_TABLE_SHARE = 0.7


class GroundTracker:
    def __init__(self) -> None:
        self._ground: GroundPose | None = None
        self._seen_s = -math.inf

    def __call__(
        self, ground_estimator: GroundPlaneEstimator, scale: float, now_s: float
    ) -> GroundPose | str:
        """The stated pose, else the fitted one, smoothed; or why there is none."""
        if ground_estimator.stated is not None:
            return ground_estimator.stated
        plane, before = ground_estimator.plane, self._ground
        reason = (
            "no floor is in view: tilt the camera down, "
            "or give base_frame, or camera_height and camera_pitch_deg"
        )
        if plane is None and ground_estimator.stated_height and not ground_estimator.is_monocular:
            reason = (
                f"no floor is in view {ground_estimator.stated_height:g} m below the camera: "
                f"check camera_height, and give camera_pitch_deg"
            )
        if plane is not None:
            up, height = plane.up, ground_estimator.stated_height or plane.height * scale
            if before is None or height > _TABLE_SHARE * before.height:
                # A real turn of the camera is followed at once; only jitter is smoothed.
                if before is not None and (
                    ground_estimator.is_monocular or up @ before.up > _MOVED_COSINE
                ):
                    kept = math.exp(-abs(now_s - self._seen_s) / _SMOOTHING_S)
                    up, height = (
                        up + kept * (before.up - up),
                        height + kept * (before.height - height),
                    )
                self._ground, self._seen_s = (
                    GroundPose.of(up / np.linalg.norm(up), height, "floor fit"),
                    now_s,
                )
                return self._ground
            reason = (
                f"the surface in view is {height:.2f} m below the camera and the floor was "
                f"{before.height:.2f} m, so it is taken for a table: give camera_height"
            )
        return before if before is not None and 0 <= now_s - self._seen_s <= _HOLD_S else reason
