"""TF, through tf2_ros where ROS provides it."""

import threading
from typing import Any

from rclpy.node import Node
from rclpy.time import Time

from depth_perception.errors import TransformError
from depth_perception.geometry.poses import pose_matrix
from depth_perception.io.messages.standard import Message, transform_values
from depth_perception.ros.conversion import to_ros
from depth_perception.utils.arrays import Floats

try:
    import tf2_ros
except ImportError as error:
    tf2_ros, _IMPORT_FAILURE = None, str(error)

_LONGEST_STEP_BACK_NS = 10**9


class Transforms:
    """It listens only once asked, since a busy /tf costs a Python node dearly."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._asked_ns, self._sending = 0, threading.Lock()
        self._buffer: Any = None
        self._listener: Any = None
        self._moving: Any = None
        self._static: Any = None

    def lookup(self, target: str, source: str, stamp_ns: int, wait_s: float = 0.05) -> Floats:
        """The (4, 4) target_from_source. Call it off the executor's thread, which must deliver TF."""
        if tf2_ros is None:
            raise TransformError(f"TF from {source} to {target} needs tf2_ros: {_IMPORT_FAILURE}")
        if self._buffer is None:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, self._node)
        # When a bag starts again, tf2 would refuse its transforms as too old. It keeps static ones.
        if 0 < stamp_ns < self._asked_ns - _LONGEST_STEP_BACK_NS:
            self._buffer.clear()
        self._asked_ns = stamp_ns
        try:
            found = self._buffer.lookup_transform(
                target, source, Time(nanoseconds=stamp_ns), tf2_ros.Duration(seconds=wait_s)
            )
        except tf2_ros.TransformException as error:
            raise TransformError(f"TF does not link {source!r} to {target!r}: {error}") from error
        return pose_matrix(transform_values(found.transform))

    def publish(self, transform: Message, is_static: bool = False) -> None:
        """Send a TransformStamped, from any thread."""
        if tf2_ros is not None:
            with self._sending:
                self._send(transform, is_static)

    def _send(self, transform: Message, is_static: bool) -> None:
        if is_static:
            # A broadcaster keeps the first transform that it was given for a child, so start afresh.
            if self._static is not None:
                self._node.destroy_publisher(self._static.pub_tf)
            self._static = tf2_ros.StaticTransformBroadcaster(self._node)
            self._static.sendTransform(to_ros(transform))
        else:
            self._moving = self._moving or tf2_ros.TransformBroadcaster(self._node)
            self._moving.sendTransform(to_ros(transform))
