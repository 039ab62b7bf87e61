"""The odometry anchor over a stream of frames, which may bring either kind of pose, or none."""

from depth_perception.config import MountConfig
from depth_perception.filters.odometry.anchor import OdometryAnchor, OdometryReading
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.poses import mounted_pose
from depth_perception.utils.arrays import Mask

_UNSTAMPED_PERIOD_S = 0.1


class FrameOdometry:
    """Frames need no stamps, since their poses say how they follow one another."""

    def __init__(self, config: MountConfig) -> None:
        self._likely_mount = mounted_pose(0, config.pitch_deg or 0, config.camera_roll_deg)
        self._anchor: OdometryAnchor | None = None
        self._now_s = 0.0

    def update(
        self, frame: Frame, estimate: Estimate, robot: Mask | None = None
    ) -> OdometryReading | None:
        """None for a frame without a pose. `robot` is (H, W), true on the robot itself."""
        pose, is_mount_known, anchor = frame.pose, frame.pose is not None, self._anchor
        if pose is None:
            if frame.base_pose is None:
                return None
            pose = frame.base_pose @ self._likely_mount
        if not anchor or (anchor.camera, anchor.is_mount_known) != (
            estimate.camera,
            is_mount_known,
        ):
            anchor = self._anchor = OdometryAnchor(estimate.camera, is_mount_known)
        self._now_s = frame.stamp_ns / 1e9 if frame.stamp_ns else self._now_s + _UNSTAMPED_PERIOD_S
        return anchor.update(estimate, pose, self._now_s, robot)
