"""The table of outputs as lifecycle publishers."""

import time

from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions

from depth_perception.config import NodeConfig
from depth_perception.geometry.poses import OPTICAL_FROM_BODY
from depth_perception.ground.estimator import GroundPose
from depth_perception.io.messages.navigation import (
    level_frame,
    level_transform,
    range_message,
    xyz_message,
)
from depth_perception.io.messages.outputs import OUTPUTS, Group, Output
from depth_perception.io.messages.standard import header_message, transform_message
from depth_perception.io.topic_names import view_frame
from depth_perception.navigation import guard
from depth_perception.result import Result
from depth_perception.ros.conversion import is_installed, message_class, to_ros
from depth_perception.ros.events import publisher_events
from depth_perception.ros.transforms import Transforms

# Reliable matches both kinds of subscriber, and a short history never blocks on a slow one.
_QOS = QoSProfile(depth=2)
_USUAL_BASE_FRAME = "base_link"  # REP 105
_NO_WAIT = Duration()
_STALLED_AFTER_S = 2.0
_STALLED_AFTER_MESSAGES = 5


class Publishers:
    def __init__(self, node: LifecycleNode, transforms: Transforms) -> None:
        self._node, self._transforms = node, transforms
        self._frame_id = ""
        self._ground: GroundPose | None = None
        self._unanswered: dict[str, tuple[float, int]] = {}
        self._outputs = [output for output in OUTPUTS if is_installed(output.msgtype)]
        self._wanted: list[Output] = []
        self._publishers = {
            output.topic: node.create_lifecycle_publisher(
                message_class(output.msgtype),
                f"~/{output.topic}",
                _QOS,
                event_callbacks=publisher_events(),
                qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            )
            for output in self._outputs
        }

    def wanted(self) -> set[Group]:
        """The groups that have a subscriber now. `publish` goes by the last call."""
        self._wanted = [output for output in self._outputs if self._is_wanted(output.topic)]
        return {output.group for output in self._wanted}

    def publish(self, result: Result, group: Group) -> None:
        """Build and send only what somebody listens to."""
        stamp_ns, frame_id = result.estimate.stamp_ns, result.frame.frame_id
        if frame_id != self._frame_id:
            # An upright child of the optical frame gives RViz a fixed frame where there is no TF tree.
            self._frame_id, child = (
                frame_id,
                view_frame(self._node.get_namespace(), self._node.get_name()),
            )
            self._transforms.publish(
                transform_message(header_message(stamp_ns, frame_id), child, OPTICAL_FROM_BODY),
                is_static=True,
            )
        if group is Group.NAVIGATION:
            self._ground = result.surroundings.ground
            self._transforms.publish(level_transform(stamp_ns, frame_id, self._ground))
        for output in self._wanted:
            if output.group is group and (message := output.build(result)):
                self._note_answers(output.topic)
                self._publishers[output.topic].publish(to_ros(message))

    def stalled(self) -> list[str]:
        """The topics on which some reliable subscriber has long acknowledged nothing in time."""
        return [
            f"~/{topic}"
            for topic, (since, count) in list(self._unanswered.items())
            if count > _STALLED_AFTER_MESSAGES
            and time.monotonic() - since > _STALLED_AFTER_S
            and self._is_wanted(topic)
        ]

    def publish_stop(self, config: NodeConfig) -> None:
        """With no frame to go by: stop points, stamped now, since Humble's monitor ignores old ones."""
        now_ns, width = self._node.get_clock().now().nanoseconds, config.corridor.width
        base = header_message(now_ns, config.base_frame or _USUAL_BASE_FRAME)
        if self._is_wanted("guard"):
            # The robot's own frame needs no TF to the camera, which may be what failed.
            if config.base_frame or not self._frame_id:
                message = xyz_message(base, guard.around_base(width, config.base_height))
            else:
                optical = header_message(now_ns, self._frame_id)
                message = xyz_message(optical, guard.stop_points(self._ground, width))
            self._publishers["guard"].publish(to_ros(message))
        if self._is_wanted("nearest"):
            header = base
            if self._frame_id:
                header = header_message(now_ns, level_frame(self._frame_id))
                self._transforms.publish(level_transform(now_ns, self._frame_id, self._ground))
            message = range_message(header, config.obstacles.min_range, config)
            self._publishers["nearest"].publish(to_ros(message))

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_lifecycle_publisher(publisher)

    def _note_answers(self, topic: str) -> None:
        """Just before the next message, when the last has had the most time."""
        since, count = self._unanswered.pop(topic, (time.monotonic(), 0))
        if not self._publishers[topic].wait_for_all_acked(_NO_WAIT):
            self._unanswered[topic] = (since, count + 1)

    def _is_wanted(self, topic: str) -> bool:
        return bool(self._publishers[topic].get_subscription_count())
