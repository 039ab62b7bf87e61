"""What one frame says of the floor: the camera's stated pose, and the plane in its depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception import classes
from depth_perception.config import MountConfig
from depth_perception.errors import TransformError
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.poses import TransformLookup, mounted_pose
from depth_perception.ground.plane_fit import Plane, fit_floor
from depth_perception.ground.pose import GroundPose
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats, Mask

_FIT_COLUMNS = 54
# The cone that the floor's normal may lie in. This one holds any camera from 27 degrees up to 63
# down, and no wall that such a camera faces.
_USUAL_UP, _USUAL_TILT_DEG = mounted_pose(1, 18)[2, :3], 45.0
_STATED_TILT_DEG = 15.0
# As shares of the camera's height: how far an inlier may be from the plane, and the plane from
# the stated height.
_MEASURED_TOLERANCE, _MONOCULAR_TOLERANCE = 0.04, 0.06
_HEIGHT_TOLERANCE = 0.12
_LOWEST_CAMERA_M = 0.01


@dataclass(frozen=True)
class GroundPlaneEstimator:
    """One frame's evidence of the floor. It keeps no state, and does no work until it is read.

    Attributes:
        estimate: As the backend gave it, before any correction of its scale.
        robot: (H, W) bool, true where the camera sees the robot itself.
    """

    frame: Frame
    estimate: Estimate
    is_monocular: bool
    robot: Mask
    config: MountConfig
    lookup: TransformLookup | None

    @cached_property
    def stated(self) -> GroundPose | Problem | None:
        """The pose from TF or parameters; why TF has none; or None where the user states none."""
        config = self.config
        if config.base_frame:
            try:
                return self._pose_from_tf()
            except TransformError as error:
                return Problem(Cause.NO_GROUND, str(error))
        if (pitch_deg := config.pitch_deg) is None:
            return None
        up = mounted_pose(0, pitch_deg, config.camera_roll_deg)[2, :3]
        return GroundPose.from_plane(up, config.camera_height, "parameters")

    @property
    def stated_height(self) -> float | None:
        """Metres from the floor to the camera, if the user states them."""
        if self.stated is None:
            return self.config.camera_height or None
        return self.stated.height if isinstance(self.stated, GroundPose) else None

    @cached_property
    def plane(self) -> Plane | None:
        """The floor in the depth as the backend gave it."""
        estimate, grid = self.estimate, np.s_[:: self._stride, :: self._stride]
        candidates, heights = ~self.robot[grid], None
        if not self.is_monocular:
            candidates &= estimate.measured[grid]
        if not self.is_monocular and (height := self.stated_height):
            heights = (height * (1 - _HEIGHT_TOLERANCE), height * (1 + _HEIGHT_TOLERANCE))
        elif estimate.labels is not None:
            # Monocular depth has no scale to tell a table by, so it must be sure of a floor.
            labels = estimate.labels[grid]
            candidates &= (
                classes.FLOORS[labels] if self.is_monocular else ~classes.RAISED_SURFACES[labels]
            )
        cone = (
            (self.stated.up, _STATED_TILT_DEG)
            if isinstance(self.stated, GroundPose)
            else (_USUAL_UP, _USUAL_TILT_DEG)
        )
        tolerance = _MONOCULAR_TOLERANCE if self.is_monocular else _MEASURED_TOLERANCE
        camera = estimate.camera.decimated(self._stride)
        return fit_floor(self._sampled_depth, camera, candidates, *cone, tolerance, heights)

    def scale_by_floor(self) -> float | None:
        """The factor on depth that puts the floor in view at the stated height."""
        if not (height := self.stated_height) or self.plane is None:
            return None
        if not isinstance(self.stated, GroundPose):
            return height / self.plane.height
        # A monocular floor may lean, so its points are compared with the true floor one by one.
        x, y = self.estimate.camera.decimated(self._stride).slopes()
        up = self.stated.up
        below = -self._sampled_depth * (up[0] * x + (up[1] * y + up[2])[:, None])
        seen = float(np.median(below[self.plane.inliers]))
        return height / seen if seen > 0 else None

    def _pose_from_tf(self) -> GroundPose:
        config, frame = self.config, self.frame
        if self.lookup is None:
            raise TransformError("base_frame is set, and this input has no TF: give camera_height")
        pose = self.lookup(config.base_frame, frame.frame_id, frame.stamp_ns or 0)
        if (height := pose[2, 3] + config.base_height) < _LOWEST_CAMERA_M:
            raise TransformError(
                f"TF puts the camera {height:.2f} m over the floor: "
                "set base_height, or use base_footprint"
            )
        if pose[2, 2] > 0.999:
            raise TransformError(
                f"in TF, {frame.frame_id} has z up, and is no optical frame: set optical_frame"
            )
        return GroundPose.from_plane(pose[2, :3], height, "TF", pose)

    @property
    def _stride(self) -> int:
        return max(round(max(self.estimate.camera.shape) / _FIT_COLUMNS), 1)

    @property
    def _sampled_depth(self) -> Floats:
        estimate = self.estimate
        depth = estimate.depth if estimate.relative is None else estimate.relative
        return depth[:: self._stride, :: self._stride]
