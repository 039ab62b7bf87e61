"""The odometry anchor over a stream of frames, which may bring either kind of pose, or none."""

import functools

from threadpoolctl import ThreadpoolController

from depth_perception.config import MountConfig
from depth_perception.errors import TransformError
from depth_perception.filters.odometry.anchor import OdometryAnchor, OdometryReading
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.poses import TransformLookup, mounted_pose
from depth_perception.utils.arrays import Floats, Mask


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class FrameOdometry:
    def __init__(self, config: MountConfig, lookup: TransformLookup | None) -> None:
        self._odom_frame, self._lookup = config.odom_frame, lookup
        self._likely_mount = mounted_pose(0, config.pitch_deg or 0, config.camera_roll_deg)
        self._anchor: OdometryAnchor | None = None

    def update(
        self, frame: Frame, estimate: Estimate, now_s: float, robot: Mask
    ) -> OdometryReading:
        """`robot` is (H, W), true on the robot itself."""
        try:
            pose = self._camera_pose(frame)
        except TransformError as error:
            return OdometryReading(warning=f"odom_frame gives no pose: {error}")
        is_mount_known, anchor = pose is not None, self._anchor
        if pose is None:
            if frame.base_pose is None:
                return OdometryReading()
            pose = frame.base_pose @ self._likely_mount
        if not anchor or (anchor.camera, anchor.is_mount_known) != (
            estimate.camera,
            is_mount_known,
        ):
            anchor = self._anchor = OdometryAnchor(estimate.camera, is_mount_known)
        # BLAS threads would spin on after these small products, on the cores that the network needs.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return anchor.update(estimate, pose, now_s, robot)

    def _camera_pose(self, frame: Frame) -> Floats | None:
        if frame.pose is not None or not self._odom_frame:
            return frame.pose
        if self._lookup is None:
            raise TransformError("this input has no TF")
        return self._lookup(self._odom_frame, frame.frame_id, frame.stamp_ns or 0)
