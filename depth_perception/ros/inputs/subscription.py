"""A subscription that follows its publishers' QoS."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from depth_perception.errors import ConfigError
from depth_perception.io.messages.codec import video_problem
from depth_perception.io.messages.standard import COMPRESSED_IMAGE, IMAGE
from depth_perception.ros.conversion import message_class
from depth_perception.ros.events import UnsupportedEventTypeError, subscription_events

_QUEUE = 5
_OVERRIDABLE = QoSOverridingOptions([QoSPolicyKind.DEPTH, QoSPolicyKind.HISTORY])


class AdaptiveSubscription:
    """Reliable, which loses no large image, unless a publisher is best-effort and would not match.

    What `may_be_latched` is also taken from a publisher that sent it before we came.
    """

    def __init__(
        self,
        node: Node,
        msgtype: str,
        topic: str,
        callback: Callable[[Any], None],
        may_be_latched: bool = False,
    ) -> None:
        self._node, self._msgtype, self._callback = node, msgtype, callback
        self.topic = node.resolve_topic_name(topic)
        self.lost = 0
        """Images that a publisher sent and that never arrived."""
        self._given_topic, self._may_be_latched = topic, may_be_latched
        self._reliability = _override(node, self.topic, "reliability", ReliabilityPolicy)
        self._durability = _override(node, self.topic, "durability", DurabilityPolicy)
        self._subscription: Any = None
        self._policies: tuple[Any, Any] | None = None
        self._publisher_count, self._has_heard = -1, False
        self.follow_publishers()

    def follow_publishers(self) -> None:
        """Call this often: rclpy has no graph events."""
        count = self._node.count_publishers(self.topic)
        has_heard, self._has_heard = self._has_heard, False
        # Asking for their QoS is dear, and tells nothing new while the same ones get through.
        if count == self._publisher_count and (has_heard or not count):
            return
        self._publisher_count = count
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        is_lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        is_latched = self._may_be_latched and {o.durability for o in offers} == {
            DurabilityPolicy.TRANSIENT_LOCAL
        }
        policies = (
            self._reliability
            or (ReliabilityPolicy.BEST_EFFORT if is_lossy else ReliabilityPolicy.RELIABLE),
            self._durability
            or (DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE),
        )
        if policies == self._policies:
            return
        self.close()
        self._policies = policies
        qos = QoSProfile(depth=_QUEUE, reliability=policies[0], durability=policies[1])
        is_image = self._msgtype in (IMAGE, COMPRESSED_IMAGE)
        try:
            self._subscribe(qos, self._count_lost if is_image else None)
        except UnsupportedEventTypeError:
            self._subscribe(qos, None)

    def why_silent(self) -> str:
        """What the graph says about a topic on which nothing arrives."""
        types = {info.topic_type for info in self._node.get_publishers_info_by_topic(self.topic)}
        if self._msgtype not in types and (problem := video_problem(" ".join(types))):
            return problem
        if types and self._msgtype not in types:
            return f"it carries {', '.join(types)}, not {self._msgtype}; check the topic and image_transport"
        if types:
            return "its publisher sends nothing, or everything is lost on the way; check the camera driver"
        published = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if self._msgtype in kinds
            and any(
                info.node_name != self._node.get_name()
                for info in self._node.get_publishers_info_by_topic(name)
            )
        ]
        return (
            f"nothing publishes it (there is: {', '.join(published[:8]) or 'no such topic at all'})"
        )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self, qos: QoSProfile, on_lost: Any) -> None:
        self._subscription = self._node.create_subscription(
            message_class(self._msgtype),
            self._given_topic,
            self._receive,
            qos,
            event_callbacks=subscription_events(on_lost),
            qos_overriding_options=_OVERRIDABLE,
        )

    def _receive(self, message: Any) -> None:
        self._has_heard = True
        self._callback(message)

    def _count_lost(self, event: Any) -> None:
        self.lost += event.total_count_change


def _override(node: Node, topic: str, name: str, policy: Any) -> Any:
    """The usual `qos_overrides` parameter. rclpy's own would pin the first policy that we chose."""
    parameter = f"qos_overrides.{topic}.subscription.{name}"
    if not node.has_parameter(parameter):
        description = ParameterDescriptor(
            description="auto follows the publishers.", read_only=True
        )
        node.declare_parameter(parameter, "auto", description)
    value = node.get_parameter(parameter).value
    if value != "auto" and value not in policy.short_keys():
        raise ConfigError(
            f"{parameter} is {value!r}: choose from auto, {', '.join(policy.short_keys())}"
        )
    return None if value == "auto" else policy.get_from_short_key(value)
