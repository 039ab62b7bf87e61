"""Objects from boxes that come after the depth: from a topic, or from a detector at its own pace.

They are measured in the depth of the frame that the boxes were found in, and carry its stamp.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from depth_perception.config import NodeConfig
from depth_perception.errors import ConfigError
from depth_perception.frame import Detection
from depth_perception.io.messages.objects import DETECTIONS_2D, message_to_detections
from depth_perception.io.messages.standard import stamp_ns
from depth_perception.io.time_sync import ApproximateTimeSync
from depth_perception.objects.detector import detect
from depth_perception.result import Result
from depth_perception.ros.conversion import is_installed
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.subscription import AdaptiveSubscription

OnDetections = Callable[[Result, list[Detection]], None]


class TopicObjects:
    def __init__(
        self, node: Node, diagnostics: Diagnostics, config: NodeConfig, on_detections: OnDetections
    ) -> None:
        if not is_installed(DETECTIONS_2D):
            raise ConfigError("objects.source topic needs vision_msgs, which is not installed")
        self._diagnostics, self._on_detections = diagnostics, on_detections
        self._sync: ApproximateTimeSync[Any] = ApproximateTimeSync(
            round(config.max_stamp_gap * 1e9)
        )
        self._lock = threading.Lock()
        self._subscription = AdaptiveSubscription(node, DETECTIONS_2D, "detections", self._receive)

    def offer(self, result: Result) -> None:
        with self._lock:
            self._finish(self._sync.add_lead(result.estimate.stamp_ns or 0, result))

    def check(self) -> None:
        self._subscription.follow_publishers()

    def close(self) -> None:
        self._subscription.close()

    def _receive(self, message: Any) -> None:
        with self._lock:
            self._finish(
                self._sync.add_companion(stamp_ns(message), message_to_detections(message))
            )

    def _finish(self, pairs: list[tuple[Any, Any]]) -> None:
        for result, detections in pairs:
            if detections is not None:
                self._on_detections(result, detections)
        if pairs:
            unpaired = self._sync.why_unpaired("depth", self._subscription.topic)
            self._diagnostics.warn("detections", unpaired if pairs[-1][1] is None else None)


class DetectorObjects:
    """The detector has a process of its own at the lowest priority, so it takes only idle time."""

    def __init__(
        self, node: Node, diagnostics: Diagnostics, config: NodeConfig, on_detections: OnDetections
    ) -> None:
        self._diagnostics, self._on_detections, self._config = (
            diagnostics,
            on_detections,
            config.objects,
        )
        self._pool = multiprocessing.get_context("spawn").Pool(1, _yield_to_depth)
        self._job: Any = None

    def offer(self, result: Result) -> None:
        if result.frame.rgb is None or (self._job is not None and not self._job.ready()):
            return

        def found(detections: list[Detection]) -> None:
            self._diagnostics.error("detector", None)
            self._on_detections(result, detections)

        arguments = (self._config.detector, result.frame.rgb, self._config.min_score)
        self._job = self._pool.apply_async(
            detect,
            arguments,
            {},
            found,
            lambda error: self._diagnostics.error("detector", str(error)),
        )

    def check(self) -> None:
        """The pool reports for itself."""

    def close(self) -> None:
        self._pool.terminate()


def _yield_to_depth() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = "1"
    os.nice(19)
