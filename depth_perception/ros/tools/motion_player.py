"""A recording's TF and odometry, published on the clock of its frames."""

import itertools
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from depth_perception.io.messages.standard import TF_MESSAGE, Message, time_message
from depth_perception.io.recordings import Recording
from depth_perception.io.recordings.motion import MotionFeed, static_messages
from depth_perception.ros.conversion import is_installed, message_class, to_ros

# A frame's pose is interpolated, so the one after it must be there too.
_AHEAD_NS = 2 * 10**8
_OLDEST_NS = 2 * 10**9
_LOOKED_AT = 2000
_QUEUE = QoSProfile(depth=100)
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class MotionPlayer:
    def __init__(self, node: Node, recording: Recording) -> None:
        self._node, self._recording = node, recording
        self._publishers: dict[str, Any] = {}
        self._feed, self._recorded_ns = MotionFeed(recording.motion()), 0
        for topic, message in static_messages(recording.static_transforms()).items():
            if publisher := self._publisher(topic, TF_MESSAGE, _LATCHED):
                publisher.publish(to_ros(message))
        # Subscribers need time to find a publisher, before its first message.
        for each in itertools.islice(recording.motion(), _LOOKED_AT):
            self._publisher(each.topic, each.as_sent().msgtype, _QUEUE)

    def advance(self, recorded_ns: int, stamp_ns: int, stretch: float) -> None:
        """Publish what the next frame needs. It was recorded at `recorded_ns`, and gets `stamp_ns`.

        `stretch` is how many times longer everything takes than it did.
        """
        if recorded_ns < self._recorded_ns:
            self._feed = MotionFeed(self._recording.motion())
        self._recorded_ns = recorded_ns
        for each in self._feed.until(recorded_ns + _AHEAD_NS):
            message, after_ns = each.as_sent(), each.stamp_ns - recorded_ns
            publisher = self._publisher(each.topic, message.msgtype, _QUEUE)
            if publisher and after_ns > -_OLDEST_NS:
                header: Message = each.message.fields["header"]
                header.fields["stamp"] = time_message(stamp_ns + round(after_ns * stretch))
                publisher.publish(to_ros(message))

    def _publisher(self, topic: str, msgtype: str, qos: QoSProfile) -> Any:
        if topic not in self._publishers:
            self._publishers[topic] = None
            if is_installed(msgtype):
                self._publishers[topic] = self._node.create_publisher(
                    message_class(msgtype), topic, qos
                )
            else:
                self._recording.note(f"{topic} is not published: this ROS has no {msgtype}")
        return self._publishers[topic]
