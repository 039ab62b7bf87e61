"""One output's publisher."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions

from depth_perception.io.messages.outputs import Output
from depth_perception.io.messages.standard import Message
from depth_perception.ros.conversion import message_class, to_ros
from depth_perception.ros.events import publisher_events

# Reliable matches both kinds of subscriber, and a short history never blocks on a slow one.
_QOS = QoSProfile(depth=2)
_NO_WAIT = Duration()
_STALLED_AFTER_S = 2.0
_STALLED_AFTER_MESSAGES = 5


class Topic:
    """`create` is the node's `create_publisher` or its `create_lifecycle_publisher`."""

    def __init__(self, output: Output, create: Callable[..., Any]) -> None:
        self.output = output
        self.publisher = create(
            message_class(output.msgtype),
            f"~/{output.topic}",
            _QOS,
            event_callbacks=publisher_events(),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )
        self._unanswered, self._answered_at = 0, time.monotonic()

    @property
    def is_wanted(self) -> bool:
        return bool(self.publisher.get_subscription_count())

    @property
    def is_stalled(self) -> bool:
        """Whether some reliable subscriber has long acknowledged nothing in time."""
        return (
            self._unanswered > _STALLED_AFTER_MESSAGES
            and time.monotonic() - self._answered_at > _STALLED_AFTER_S
            and self.is_wanted
        )

    def publish(self, message: Message) -> None:
        # Asked just before the next message, when the last has had the most time.
        if self.publisher.wait_for_all_acked(_NO_WAIT):
            self._unanswered, self._answered_at = 0, time.monotonic()
        else:
            self._unanswered += 1
        self.publisher.publish(to_ros(message))
