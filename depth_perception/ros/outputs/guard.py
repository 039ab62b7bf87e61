"""`~/guard` and `~/nearest`, which are never silent.

Humble's collision monitor passes over a source that is silent or whose stamps are old, and drives
on. So whenever there is no fresh result, these topics say "stop", stamped with the present.
"""

import threading
import time

from rclpy.duration import Duration
from rclpy.node import Node

from depth_perception.config import PipelineConfig
from depth_perception.ground.frame_check import USUAL_BASE_FRAME
from depth_perception.ground.tracker import GroundState
from depth_perception.io.messages.navigation import (
    level_frame,
    level_transform,
    range_message,
    xyz_message,
)
from depth_perception.io.messages.outputs import OUTPUTS, guard_message
from depth_perception.io.messages.standard import Message, header_message
from depth_perception.navigation.guard import base_stop_frame, base_stop_points, stop_points
from depth_perception.navigation.safety import SafetyState, without_result
from depth_perception.problems import Cause
from depth_perception.result import Result
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.outputs.topic import Topic
from depth_perception.ros.transforms import Transforms

_REPEAT_S = 0.1
_LAST_WORD_TIMEOUT = Duration(seconds=0.5)


class GuardPublisher:
    """A thread of its own says "stop" at a deadline, which only a published result puts off.

    Nothing else needs to work for that: not the executor, the worker or the node's configuration.
    """

    def __init__(
        self, node: Node, diagnostics: Diagnostics, transforms: Transforms, config: PipelineConfig
    ) -> None:
        self._node, self._diagnostics, self._transforms = node, diagnostics, transforms
        self._config = config
        outputs = {output.topic: output for output in OUTPUTS}
        self._cloud = Topic(outputs["guard"], node.create_publisher)
        self._range = Topic(outputs["nearest"], node.create_publisher)
        self.topics = (self._cloud, self._range)
        # Held while publishing, so that a result that was overtaken by a stop cannot follow it.
        self._changed = threading.Condition()
        self._deadline = time.monotonic()
        self._is_held, self._is_closed = True, False
        self._frame_id = ""
        self._ground: GroundState | None = None
        self._thread = threading.Thread(target=self._watch, name="guard", daemon=True)
        self._thread.start()

    def configure(self, config: PipelineConfig) -> None:
        with self._changed:
            self._config = config
            self._deadline = min(self._deadline, time.monotonic() + config.stale_after)
            self._changed.notify()

    def hold(self) -> None:
        """Say "stop" from now on, whatever results may still come."""
        with self._changed:
            self._is_held, self._deadline = True, time.monotonic()
            self._changed.notify()

    def release(self) -> None:
        """Pass results on again."""
        with self._changed:
            self._is_held = False

    def publish(self, result: Result) -> None:
        """Pass on a result's decision."""
        with self._changed:
            if self._is_held:
                return
            self._frame_id, self._ground = result.frame.frame_id, result.surroundings.ground_state
            is_unplaced = base_stop_frame(self._ground, self._config) is not None
            if result.safety.cause is Cause.LATE_FRAME or is_unplaced:
                # The monitor would drop the result's own message, for its stamp or for its frame.
                is_sent = self._send_stop(result.safety)
            else:
                is_sent = self._send_result(result)
            if is_sent:
                self._deadline = time.monotonic() + self._config.stale_after

    def close(self) -> None:
        """The last word is "stop"."""
        with self._changed:
            self._is_held = self._is_closed = True
            self._changed.notify()
        self._thread.join()
        self._send_stop(without_result(self._config))
        for topic in self.topics:
            topic.publisher.wait_for_all_acked(_LAST_WORD_TIMEOUT)

    def _watch(self) -> None:
        with self._changed:
            while not self._is_closed:
                if time.monotonic() >= self._deadline:
                    with self._diagnostics.reporting("guard", "the guard"):
                        self._send_stop(without_result(self._config))
                    self._deadline = time.monotonic() + _REPEAT_S
                self._changed.wait(self._deadline - time.monotonic())

    def _send_result(self, result: Result) -> bool:
        """Whether anybody listens."""
        wanted = self._listening(result.safety)
        for topic in wanted:
            message = topic.output.build(result)
            if topic is self._cloud and not self._config.check_stamps:
                # The camera's own clock would make the monitor drop every message.
                message = guard_message(result, self._now_ns())
            assert message is not None
            topic.publish(message)
        return bool(wanted)

    def _send_stop(self, safety: SafetyState) -> bool:
        """Whether anybody listens."""
        wanted = self._listening(safety)
        for topic in wanted:
            topic.publish(self._stop_cloud() if topic is self._cloud else self._stop_range(safety))
        return bool(wanted)

    def _stop_cloud(self) -> Message:
        config = self._config
        # The robot's own frame needs no TF to the camera, which may be what failed.
        if self._ground is None or config.base_frame or base_stop_frame(self._ground, config):
            return xyz_message(self._base_header(), base_stop_points(config))
        header = header_message(self._now_ns(), self._frame_id)
        return xyz_message(header, stop_points(self._ground, config.corridor.width))

    def _stop_range(self, safety: SafetyState) -> Message:
        header = self._base_header()
        if self._ground is not None:
            now_ns = self._now_ns()
            header = header_message(now_ns, level_frame(self._frame_id))
            self._transforms.publish(level_transform(now_ns, self._frame_id, self._ground.pose))
        return range_message(header, safety.clear_distance_m, self._config)

    def _base_header(self) -> Message:
        return header_message(self._now_ns(), self._config.base_frame or USUAL_BASE_FRAME)

    def _now_ns(self) -> int:
        return self._node.get_clock().now().nanoseconds

    def _listening(self, safety: SafetyState) -> list[Topic]:
        """The topics with a subscriber. The diagnostics show what those are about to hear."""
        wanted = [topic for topic in self.topics if topic.is_wanted]
        state = "go" if safety.cause is None else f"stop: {safety.cause.value}"
        self._diagnostics.values["safety"] = state if wanted else "no subscriber"
        return wanted
