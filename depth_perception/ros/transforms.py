"""TF, through tf2_ros where ROS provides it."""

import functools
import threading
from pathlib import PurePosixPath
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from depth_perception.errors import TransformError
from depth_perception.geometry.poses import pose_matrix
from depth_perception.io.messages.standard import TF_MESSAGE, Message, transform_values
from depth_perception.ros.conversion import message_class, to_ros
from depth_perception.utils.arrays import Floats

try:
    import tf2_ros
except ImportError as error:
    tf2_ros, _IMPORT_FAILURE = None, str(error)

_GLOBAL, _STATIC_SUFFIX = "/tf", "_static"
_MOVING_QOS = QoSProfile(depth=100)
_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LONGEST_STEP_BACK_NS = 10**9


class Transforms:
    """It listens only once asked, since a busy /tf costs a Python node dearly.

    Nav2 gives a robot in a namespace a tree of its own, such as /robot1/tf. Once anybody publishes
    one in the node's namespace or above it, this follows that tree, unless the user remapped /tf.
    tf2_ros's listener and broadcasters know only /tf, so the topics are opened here.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._lock = node, threading.Lock()
        namespace = PurePosixPath(node.get_namespace())
        is_remapped = node.resolve_topic_name(_GLOBAL) != _GLOBAL
        trees = [str(each / "tf") for each in (namespace, *namespace.parents)]
        self._candidates = [] if is_remapped else trees[:-1]
        self._topic, self._asked_ns = _GLOBAL, 0
        self._buffer: Any = None
        self._subscriptions: list[Any] = []
        self._publishers: dict[str, Any] = {}
        self._static: Message | None = None

    def lookup(self, target: str, source: str, stamp_ns: int, wait_s: float = 0.05) -> Floats:
        """The (4, 4) target_from_source. Call it off the executor's thread, which must deliver TF."""
        if tf2_ros is None:
            raise TransformError(f"TF from {source} to {target} needs tf2_ros: {_IMPORT_FAILURE}")
        with self._lock:
            self._follow_namespace()
            if self._buffer is None:
                self._listen()
            buffer = self._buffer
        # When a bag starts again, tf2 would refuse its transforms as too old. It keeps static ones.
        if 0 < stamp_ns < self._asked_ns - _LONGEST_STEP_BACK_NS:
            buffer.clear()
        self._asked_ns = stamp_ns
        try:
            found = buffer.lookup_transform(
                target, source, Time(nanoseconds=stamp_ns), tf2_ros.Duration(seconds=wait_s)
            )
        except tf2_ros.TransformException as error:
            raise TransformError(f"TF does not link {source!r} to {target!r}: {error}") from error
        return pose_matrix(transform_values(found.transform))

    def publish(self, transform: Message, is_static: bool = False) -> None:
        """Send a TransformStamped, from any thread. A static one replaces the one before."""
        if tf2_ros is None:
            return
        with self._lock:
            self._follow_namespace()
            if is_static:
                self._static = transform
                self._send_static(transform)
            else:
                self._send(transform, self._topic, _MOVING_QOS)

    def _follow_namespace(self) -> None:
        for topic in self._candidates:
            if any(map(self._node.count_publishers, (topic, topic + _STATIC_SUFFIX))):
                self._topic, self._candidates, self._buffer = topic, [], None
                while self._subscriptions:
                    self._node.destroy_subscription(self._subscriptions.pop())
                if self._static is not None:
                    self._send_static(self._static)
                return

    def _listen(self) -> None:
        self._buffer, group = tf2_ros.Buffer(), ReentrantCallbackGroup()
        for topic, qos, store in (
            (self._topic, _MOVING_QOS, self._buffer.set_transform),
            (self._topic + _STATIC_SUFFIX, _STATIC_QOS, self._buffer.set_transform_static),
        ):
            receive = functools.partial(_store_each, store)
            self._subscriptions.append(
                self._node.create_subscription(
                    message_class(TF_MESSAGE), topic, receive, qos, callback_group=group
                )
            )

    def _send_static(self, transform: Message) -> None:
        # RViz needs only this transform, and looks for it in the global tree.
        for topic in {self._topic, _GLOBAL}:
            self._send(transform, topic + _STATIC_SUFFIX, _LATCHED_QOS)

    def _send(self, transform: Message, topic: str, qos: QoSProfile) -> None:
        if topic not in self._publishers:
            msgtype = message_class(TF_MESSAGE)
            self._publishers[topic] = self._node.create_publisher(msgtype, topic, qos)
        self._publishers[topic].publish(to_ros(Message(TF_MESSAGE, transforms=[transform])))


def _store_each(store: Any, message: Any) -> None:
    for transform in message.transforms:
        store(transform, "default_authority")
