"""What one frame says of the floor: the camera's stated pose, and the plane in its depth."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception import classes
from depth_perception.config import MountConfig
from depth_perception.errors import TransformError
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.poses import TransformLookup, mounted_pose
from depth_perception.ground.frame_check import frame_problem
from depth_perception.ground.plane_fit import Plane, fit_floor
from depth_perception.ground.pose import GroundPose
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats, Mask

_FIT_COLUMNS = 54
# The cone that the floor's normal may lie in. This one holds any camera from 27 degrees up to 63
# down, and no wall that such a camera faces.
_USUAL_UP, _USUAL_TILT_DEG = mounted_pose(1, 18)[2, :3], 45.0
_STATED_TILT_DEG = 40.0
# As shares of the camera's height: how far an inlier may be from the plane, and the plane from
# the stated height.
_MEASURED_TOLERANCE, _MONOCULAR_TOLERANCE = 0.04, 0.06
_HEIGHT_TOLERANCE = 0.12
# In metres, that tolerance is no less than a ruler's error, and less than a step.
_HEIGHT_TOLERANCE_BOUNDS_M = (0.02, 0.06)
# A robot rocks by this many radians as it drives, and a network misjudges the floor's tilt by this.
_ROCKING, _MONOCULAR_TILT_ERROR = 0.02, math.radians(15)
# A plane contradicts the mount if the stated floor has less than this share of its samples.
_LEAST_SUPPORT = 0.2
_FEWEST_SAMPLES = 20
_LOWEST_CAMERA_M = 0.01
_NO_SUCH_FLOOR = Problem(
    Cause.WRONG_MOUNT,
    "the camera sees through where its mount puts the floor: it is at a drop, "
    "or else it is upside down, or its mount or the depth's unit is wrong",
)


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
        """The floor in the depth as the backend gave it. A sensor's must be at the stated height."""
        if self.is_monocular or not (height := self.stated_height):
            return self._plane_at_any_height
        heights = (height - self._height_tolerance, height + self._height_tolerance)
        return self._fit(self._candidates, heights)

    def scale_by_floor(self) -> float | None:
        """The factor on depth that puts the floor in view at the stated height."""
        if not (height := self.stated_height) or self.plane is None:
            return None
        if not isinstance(self.stated, GroundPose):
            return height / self.plane.height
        # A monocular floor may lean, so its points are compared with the true floor one by one.
        seen = float(np.median(self._below_camera(self.stated)[self.plane.inliers]))
        return height / seen if seen > 0 else None

    def mount_problem(self) -> Problem | None:
        """How the floor in view contradicts the stated mount, if it does."""
        height, stated = self.stated_height, self.stated
        if not height or self.estimate.problem is not None:
            return None
        if not isinstance(stated, GroundPose):
            # Monocular depth has no height of its own to compare.
            is_missing = not self.is_monocular and self.plane is None
            return _elsewhere(self._plane_at_any_height, height, 0.0) if is_missing else None
        if self.is_monocular:
            plane = self._plane_at_any_height
            # A network gives a small patch of floor any tilt.
            is_wide = plane is not None and plane.inliers.mean() > _LEAST_SUPPORT
            tilt = _angle(plane.up, stated.up) if plane and is_wide else 0.0
            return _elsewhere(plane, 0.0, tilt) if tilt > _MONOCULAR_TILT_ERROR else None
        support, sunken = self._on_and_under_the_floor
        if support > _LEAST_SUPPORT * self._sampled_depth.size:
            return None
        plane = self._fit(self._candidates)
        if plane is None:
            return _NO_SUCH_FLOOR if _LEAST_SUPPORT * sunken > support + _FEWEST_SAMPLES else None
        if support > _LEAST_SUPPORT * np.count_nonzero(plane.inliers):
            return None
        return _elsewhere(plane, height, _angle(plane.up, stated.up))

    @property
    def shows_stated_floor(self) -> bool:
        """Whether a sensor measures some floor where the stated pose puts it."""
        return self._on_and_under_the_floor[0] > _FEWEST_SAMPLES and self.plane is not None

    @cached_property
    def _on_and_under_the_floor(self) -> tuple[int, int]:
        """How many measured samples lie on the stated floor, and how many below it."""
        assert isinstance(self.stated, GroundPose)
        misfit = (
            np.where(
                self._candidates & (self._sampled_depth > 0),
                self._below_camera(self.stated),
                np.nan,
            )
            - self.stated.height
        )
        tolerance = self._height_tolerance + _ROCKING * self._sampled_depth.clip(max=1)
        return int(np.sum(np.abs(misfit) < tolerance)), int(np.sum(misfit > tolerance))

    @cached_property
    def _plane_at_any_height(self) -> Plane | None:
        candidates = self._candidates
        if self.estimate.labels is not None:
            # Monocular depth has no scale to tell a table by, so it must be sure of a floor.
            labels = self.estimate.labels[:: self._stride, :: self._stride]
            may_be_floor = classes.FLOORS if self.is_monocular else ~classes.RAISED_SURFACES
            candidates = candidates & may_be_floor[labels]
        return self._fit(candidates)

    @cached_property
    def _candidates(self) -> Mask:
        grid = np.s_[:: self._stride, :: self._stride]
        return ~self.robot[grid] & (self.is_monocular or self.estimate.measured[grid])

    def _fit(self, candidates: Mask, heights: tuple[float, float] | None = None) -> Plane | None:
        cone = (
            (self.stated.up, _STATED_TILT_DEG)
            if isinstance(self.stated, GroundPose)
            else (_USUAL_UP, _USUAL_TILT_DEG)
        )
        tolerance = _MONOCULAR_TOLERANCE if self.is_monocular else _MEASURED_TOLERANCE
        camera = self.estimate.camera.decimated(self._stride)
        return fit_floor(self._sampled_depth, camera, candidates, *cone, tolerance, heights)

    def _below_camera(self, pose: GroundPose) -> Floats:
        """(h, w): how far each sample lies below the camera, in the depth's own unit."""
        x, y = self.estimate.camera.decimated(self._stride).slopes()
        with np.errstate(invalid="ignore"):
            return -self._sampled_depth * (pose.up[0] * x + (pose.up[1] * y + pose.up[2])[:, None])

    @property
    def _height_tolerance(self) -> float:
        least, most = _HEIGHT_TOLERANCE_BOUNDS_M
        return min(max(_HEIGHT_TOLERANCE * (self.stated_height or 0), least), most)

    def _pose_from_tf(self) -> GroundPose | Problem:
        config, frame = self.config, self.frame
        if self.lookup is None:
            raise TransformError("base_frame is set, and this input has no TF: give camera_height")
        pose = self.lookup(config.base_frame, frame.frame_id, frame.stamp_ns or 0)
        if (height := pose[2, 3] + config.base_height) < _LOWEST_CAMERA_M:
            raise TransformError(
                f"TF puts the camera {height:.2f} m over the floor: "
                "set base_height, or use base_footprint"
            )
        return frame_problem(frame.frame_id, pose) or GroundPose.from_plane(
            pose[2, :3], height, "TF", pose
        )

    @property
    def _stride(self) -> int:
        return max(round(max(self.estimate.camera.shape) / _FIT_COLUMNS), 1)

    @property
    def _sampled_depth(self) -> Floats:
        estimate = self.estimate
        depth = estimate.depth if estimate.relative is None else estimate.relative
        return depth[:: self._stride, :: self._stride]


def _angle(first: Floats, second: Floats) -> float:
    return math.acos(min(float(first @ second), 1.0))


def _elsewhere(plane: Plane | None, stated_height: float, tilt: float) -> Problem | None:
    """The report of a floor that is not where it should be. A height of 0 is not compared."""
    if plane is None:
        return None
    findings = [f"is {plane.height:.2f} m below the camera, not {stated_height:.3g} m"]
    findings *= bool(stated_height)
    findings += [f"leans by {math.degrees(tilt):.0f} degrees"] * (tilt > _ROCKING)
    return Problem(
        Cause.WRONG_MOUNT,
        f"the floor in view {' and '.join(findings)}: it is a table, a step or a ramp, "
        "or else the camera's mount or the depth's unit is wrong",
    )
