"""What one frame says of the floor: the camera's stated pose, and the plane in its depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception import classes
from depth_perception.config import MountConfig
from depth_perception.errors import TransformError
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.poses import TransformLookup, mounted_pose
from depth_perception.ground.plane_fit import Plane, fit_floor, level_pose
from depth_perception.utils.arrays import Floats, Mask

_FIT_COLUMNS = 54
# Any camera from 25 degrees up to 65 down is inside this cone, and no wall that it faces is.
_USUAL_UP, _USUAL_TILT_DEG = mounted_pose(1, 18)[2, :3], 45.0
_STATED_TILT_DEG = 15.0
_MEASURED_TOLERANCE, _GUESSED_TOLERANCE = 0.04, 0.06
_HEIGHT_TOLERANCE = 0.12
_LOWEST_CAMERA = 0.01


@dataclass(frozen=True)
class GroundPose:
    """The camera over the floor. The floor's frame is level, under the camera, and faces as it does."""

    floor_from_optical: Floats
    base_from_optical: Floats
    source: str

    @classmethod
    def of(
        cls, up: Floats, height: float, source: str, base_from_optical: Floats | None = None
    ) -> "GroundPose":
        pose = level_pose(up, height)
        return cls(pose, pose if base_from_optical is None else base_from_optical, source)

    @property
    def up(self) -> Floats:
        return self.floor_from_optical[2, :3]

    @property
    def height(self) -> float:
        return float(self.floor_from_optical[2, 3])


class GroundPlaneEstimator:
    """Nothing is looked up or fitted until it is read."""

    def __init__(
        self,
        frame: Frame,
        estimate: Estimate,
        is_monocular: bool,
        robot: Mask,
        config: MountConfig,
        lookup: TransformLookup | None,
    ) -> None:
        self._frame, self._estimate, self._robot, self._config, self._lookup = (
            frame,
            estimate,
            robot,
            config,
            lookup,
        )
        self.is_monocular = is_monocular
        self._stride = max(round(max(estimate.camera.shape) / _FIT_COLUMNS), 1)

    @cached_property
    def stated(self) -> GroundPose | str | None:
        """The pose from TF or parameters; why TF has none; or None where the user states none."""
        config = self._config
        if not config.base_frame:
            if (pitch_deg := config.pitch_deg) is None:
                return None
            return GroundPose.of(
                mounted_pose(0, pitch_deg, config.camera_roll_deg)[2, :3],
                config.camera_height,
                "parameters",
            )
        if self._lookup is None:
            return "base_frame is set, and this input has no TF: give camera_height"
        try:
            pose = self._lookup(config.base_frame, self._frame.frame_id, self._frame.stamp_ns or 0)
        except TransformError as error:
            return str(error)
        if (height := pose[2, 3] + config.base_height) < _LOWEST_CAMERA:
            return f"TF puts the camera {height:.2f} m over the floor: set base_height, or use base_footprint"
        if abs(pose[2, 2]) > 0.999 and pose[2, 2] > 0:
            return f"in TF, {self._frame.frame_id} has z up, and is no optical frame: set optical_frame"
        return GroundPose.of(pose[2, :3], height, "TF", pose)

    @property
    def stated_height(self) -> float | None:
        if self.stated is None:
            return self._config.camera_height or None
        return self.stated.height if isinstance(self.stated, GroundPose) else None

    @cached_property
    def plane(self) -> Plane | None:
        """The floor in the depth as the backend gave it."""
        estimate, grid = self._estimate, np.s_[:: self._stride, :: self._stride]
        candidates, heights = ~self._robot[grid], None
        if not self.is_monocular:
            candidates &= estimate.measured[grid]
        if not self.is_monocular and (height := self.stated_height):
            heights = (height * (1 - _HEIGHT_TOLERANCE), height * (1 + _HEIGHT_TOLERANCE))
        elif estimate.labels is not None:
            # A guess has no scale to tell a table by, so it must be sure of a floor.
            labels = estimate.labels[grid]
            candidates &= (
                classes.FLOORS[labels] if self.is_monocular else ~classes.RAISED_SURFACES[labels]
            )
        cone = (
            (self.stated.up, _STATED_TILT_DEG)
            if isinstance(self.stated, GroundPose)
            else (_USUAL_UP, _USUAL_TILT_DEG)
        )
        tolerance = _GUESSED_TOLERANCE if self.is_monocular else _MEASURED_TOLERANCE
        return fit_floor(
            self._depth[grid],
            estimate.camera.decimated(self._stride),
            candidates,
            *cone,
            tolerance,
            heights,
        )

    def scale_by_floor(self) -> float | None:
        """What puts the floor in view at the stated height."""
        if not (height := self.stated_height) or self.plane is None:
            return None
        if not isinstance(self.stated, GroundPose):
            return height / self.plane.height
        # A guessed floor may lean, so its points are compared with the true floor one by one.
        x, y = self._estimate.camera.decimated(self._stride).slopes()
        up = self.stated.up
        below = -self._depth[:: self._stride, :: self._stride] * (
            up[0] * x + (up[1] * y + up[2])[:, None]
        )
        seen = float(np.median(below[self.plane.inliers]))
        return height / seen if seen > 0 else None

    @property
    def _depth(self) -> Floats:
        return self._estimate.depth if self._estimate.relative is None else self._estimate.relative
