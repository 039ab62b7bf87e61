"""The table of outputs as publishers."""

from rclpy.lifecycle import LifecycleNode

from depth_perception.geometry.poses import OPTICAL_FROM_BODY
from depth_perception.io.messages.navigation import level_transform
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.io.messages.standard import header_message, transform_message
from depth_perception.io.topic_names import view_frame
from depth_perception.result import OutputGroup, Result
from depth_perception.ros.conversion import is_installed
from depth_perception.ros.outputs.guard import GuardPublisher
from depth_perception.ros.outputs.topic import Topic
from depth_perception.ros.transforms import Transforms


class Publishers:
    """Lifecycle publishers for every output but the guard's, which speak in any state."""

    def __init__(self, node: LifecycleNode, transforms: Transforms, guard: GuardPublisher) -> None:
        self._node, self._transforms, self._guard = node, transforms, guard
        self._frame_id = ""
        guarded = [topic.output for topic in guard.topics]
        self._topics = [
            Topic(output, node.create_lifecycle_publisher)
            for output in OUTPUTS
            if is_installed(output.msgtype) and output not in guarded
        ]
        self._wanted: list[Topic] = []

    def wanted(self) -> set[OutputGroup]:
        """The groups that have a subscriber now. `publish` goes by the last call."""
        self._wanted = [topic for topic in self._topics if topic.is_wanted]
        guarded = [topic for topic in self._guard.topics if topic.is_wanted]
        return {topic.output.group for topic in (*self._wanted, *guarded)}

    def publish(self, result: Result, group: OutputGroup) -> None:
        """Build and send only what somebody listens to."""
        stamp_ns, frame_id = result.estimate.stamp_ns, result.frame.frame_id
        if frame_id != self._frame_id:
            self._frame_id = frame_id
            self._publish_view_frame(stamp_ns)
        if group is OutputGroup.NAVIGATION:
            ground = result.surroundings.ground
            self._transforms.publish(level_transform(stamp_ns, frame_id, ground))
            self._guard.publish(result)
        for topic in self._wanted:
            if topic.output.group is group and (message := topic.output.build(result)):
                topic.publish(message)

    def stalled(self) -> list[str]:
        """The topics with a subscriber that does not keep up."""
        topics = (*self._topics, *self._guard.topics)
        return [f"~/{topic.output.topic}" for topic in topics if topic.is_stalled]

    def close(self) -> None:
        for topic in self._topics:
            self._node.destroy_lifecycle_publisher(topic.publisher)

    def _publish_view_frame(self, stamp_ns: int | None) -> None:
        """An upright child of the optical frame is a fixed frame for RViz where TF has no tree."""
        child = view_frame(self._node.get_namespace(), self._node.get_name())
        header = header_message(stamp_ns, self._frame_id)
        self._transforms.publish(
            transform_message(header, child, OPTICAL_FROM_BODY), is_static=True
        )
