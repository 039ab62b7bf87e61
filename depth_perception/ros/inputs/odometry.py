"""The robot's odometry, to anchor a monocular backend's depth."""

import bisect
import dataclasses
from collections import deque
from typing import Any

from rclpy.node import Node

from depth_perception.errors import DepthPerceptionError, InputError, TransformError
from depth_perception.frame import Frame
from depth_perception.geometry.poses import interpolate_poses, pose_matrix
from depth_perception.io.messages.standard import pose_values, stamp_ns
from depth_perception.io.recordings.motion import ODOMETRY
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.subscription import AdaptiveSubscription
from depth_perception.ros.transforms import Transforms
from depth_perception.utils.arrays import Floats

_KEPT_MESSAGES = 400
# Odometry may be slower than the camera, so its last motion is continued for this long.
_LONGEST_LEAD_NS = 250_000_000
_LONGEST_GAP_NS = 10**9


class OdometryTopic:
    def __init__(self, node: Node, diagnostics: Diagnostics, transforms: Transforms) -> None:
        self._diagnostics, self._transforms = diagnostics, transforms
        self._messages: deque[Any] = deque(maxlen=_KEPT_MESSAGES)
        self._has_mount = False
        self._subscription = AdaptiveSubscription(node, ODOMETRY, "odom", self._receive)

    def add_to(self, frame: Frame) -> Frame:
        """The frame with the camera's pose, or with the base's where TF does not link the two."""
        if len(messages := self._messages.copy()) < 2:
            return frame
        try:
            base_pose = _pose_at(messages, frame.stamp_ns or 0)
            mount = self._mount(messages[-1].child_frame_id.lstrip("/"), frame)
        except DepthPerceptionError as error:
            self._diagnostics.warn("odom", f"{self._subscription.topic} is not used: {error}")
            return frame
        self._diagnostics.warn("odom", None)
        if mount is None:
            return dataclasses.replace(frame, base_pose=base_pose)
        return dataclasses.replace(frame, pose=base_pose @ mount)

    def check(self) -> None:
        self._subscription.follow_publishers()

    def close(self) -> None:
        self._subscription.close()

    def _receive(self, message: Any) -> None:
        # Time goes back when a bag starts again.
        if self._messages and stamp_ns(message) < stamp_ns(self._messages[-1]) - _LONGEST_GAP_NS:
            self._messages.clear()
        if not self._messages or stamp_ns(message) > stamp_ns(self._messages[-1]):
            self._messages.append(message)
        elif len(self._messages) == 1:
            text = f"{self._subscription.topic} is not used: its stamps do not advance"
            self._diagnostics.warn("odom", text)

    def _mount(self, base: str, frame: Frame) -> Floats | None:
        """(4, 4) base_from_optical. A robot that has never had it is not kept waiting."""
        if base == frame.frame_id:
            return pose_matrix([0, 0, 0, 0, 0, 0, 1])
        query = (base, frame.frame_id, frame.stamp_ns or 0)
        if self._has_mount:
            return self._transforms.lookup(*query)
        try:
            mount = self._transforms.lookup(*query, wait_s=0.0) if base else None
        except TransformError:
            return None
        self._has_mount = mount is not None
        return mount


def _pose_at(messages: deque[Any], moment_ns: int) -> Floats:
    """(4, 4) odom_from_base, from two or more messages in the order of their stamps."""
    after = min(max(bisect.bisect(messages, moment_ns, key=stamp_ns), 1), len(messages) - 1)
    pair = (messages[after - 1], messages[after])
    start_ns, end_ns = map(stamp_ns, pair)
    if max(start_ns - moment_ns, moment_ns - end_ns) > _LONGEST_LEAD_NS:
        lag_s = (moment_ns - stamp_ns(messages[-1])) / 1e9
        raise InputError(
            f"its last stamp is {abs(lag_s):.1f} s {'before' if lag_s > 0 else 'after'} the "
            "image's: it has stopped, or is on another clock than the camera"
        )
    if end_ns - start_ns > _LONGEST_GAP_NS:
        raise InputError(f"its messages are {(end_ns - start_ns) / 1e9:.1f} s apart")
    try:
        first, second = (pose_matrix(pose_values(each.pose.pose)) for each in pair)
    except ValueError as error:
        raise InputError(f"it holds no pose: {error}") from error
    return interpolate_poses(first, second, (moment_ns - start_ns) / (end_ns - start_ns))
