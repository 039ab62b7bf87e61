"""From a frame to the depth node's topics and diagnostics."""

import functools
import time

from rclpy.node import Node

from depth_perception.backends.adaptive import AdaptiveBackend
from depth_perception.backends.patch_chooser import FrameTiming
from depth_perception.config import NodeConfig
from depth_perception.frame import Detection, Frame
from depth_perception.pipeline import Pipeline
from depth_perception.result import OutputGroup, Result
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.late_objects import DetectorObjects, TopicObjects
from depth_perception.ros.inputs.odometry import OdometryTopic
from depth_perception.ros.inputs.range_anchors import RangeAnchors
from depth_perception.ros.inputs.source import LoadFrame
from depth_perception.ros.nodes.frame_handler import FrameHandler, Publish
from depth_perception.ros.nodes.stream_report import StreamReport
from depth_perception.ros.outputs.publishers import Publishers
from depth_perception.ros.transforms import Transforms

_OF_RESULTS = ("image content", "backend", "stream", "stamps", "navigation", "distances", "poses")
_LATE_SOURCES: dict[str, type[TopicObjects | DetectorObjects]] = {
    "topic": TopicObjects,
    "detector": DetectorObjects,
}


class DepthHandler(FrameHandler):
    def __init__(
        self,
        node: Node,
        diagnostics: Diagnostics,
        transforms: Transforms,
        outputs: Publishers,
        pipeline: Pipeline,
        adaptive: AdaptiveBackend,
        config: NodeConfig,
    ) -> None:
        super().__init__(diagnostics, pipeline.backend.name)
        self._outputs, self._pipeline, self._adaptive = outputs, pipeline, adaptive
        self._logger = node.get_logger()
        self._started_s = 0.0
        self._stream_report = StreamReport(diagnostics)
        self._is_warm = False
        late = _LATE_SOURCES.get(config.objects.source)
        self._late_objects = late(node, diagnostics, config, self._on_detections) if late else None
        can_anchor = config.anchor.enabled and not pipeline.backend.measures
        self._anchors: list[RangeAnchors | OdometryTopic] = []
        if can_anchor:
            self._anchors.append(RangeAnchors(node, diagnostics, transforms))
        if can_anchor and not config.odom_frame:
            self._anchors.append(OdometryTopic(node, diagnostics, transforms))
        self._listeners = [part for part in (*self._anchors, self._late_objects) if part]

    def __call__(self, load: LoadFrame) -> None:
        self._started_s = time.monotonic()
        super().__call__(load)

    def check(self) -> None:
        for part in self._listeners:
            part.check()

    def close(self) -> None:
        super().close()
        for part in self._listeners:
            part.close()

    def _process(self, frame: Frame) -> Publish:
        wanted = self._outputs.wanted()
        self._diagnostics.warn("intrinsics", frame.camera.warning)
        self._diagnostics.values["frame_id"] = frame.frame_id
        # The first frame runs regardless, so that compiling is over before anyone waits for it.
        if self._is_warm and not wanted:
            self._pipeline.observe(frame)
            return self._report_idle
        self._pipeline.select_outputs(
            wanted - {OutputGroup.OBJECTS} if self._late_objects else wanted
        )
        self._pipeline.backend = self._adaptive.current
        for anchor in self._anchors:
            frame = anchor.add_to(frame)
        result = self._pipeline(frame)
        self._is_warm = True
        return functools.partial(self._publish, result, wanted)

    def _report_idle(self) -> None:
        self._diagnostics.state = "idle: no output has a subscriber"
        self._diagnostics.clear(*_OF_RESULTS)

    def _publish(self, result: Result, wanted: set[OutputGroup]) -> None:
        # The robot's stop must not wait for a cloud.
        if OutputGroup.NAVIGATION in wanted:
            self._outputs.publish(result, OutputGroup.NAVIGATION)
        self._outputs.publish(result, OutputGroup.DEPTH)
        self._report(result, wanted)
        if OutputGroup.OBJECTS in wanted:
            (self._late_objects.offer if self._late_objects else self._publish_objects)(result)
        self._adapt(result)

    def _adapt(self, result: Result) -> None:
        """Let `mono.patches` follow the time that the whole frame took, publishing included."""
        patches = self._pipeline.backend.patches
        if patches and "patches" not in self._diagnostics.values:
            self._logger.info(f"the network sees the image as {patches} patches")
        if patches:
            self._diagnostics.values["patches"] = patches
        # A frame that the network did not see, such as a dark one, says nothing of its speed.
        if result.estimate.network_maps is None:
            return
        now_s, counts = time.monotonic(), self._diagnostics.values
        timing = FrameTiming(
            now_s, now_s - self._started_s, counts["frames_received"], counts["frames_dropped"]
        )
        if line := self._adaptive.update(result.frame, timing):
            self._logger.info(line)

    def _report(self, result: Result, wanted: set[OutputGroup]) -> None:
        diagnostics, estimate, scale = self._diagnostics, result.estimate, result.scale
        diagnostics.published(estimate.stamp_ns)
        if not wanted:
            self._report_idle()
            return
        diagnostics.state = "running"
        self._stream_report.update(result)
        diagnostics.error("image content", estimate.problem)
        diagnostics.warn("backend", estimate.warning)
        diagnostics.warn("poses", scale.warning)
        if result.is_monocular:
            anchor = f"{scale.source}, {scale.age_s:.1f} s ago" if scale.source else "none"
            diagnostics.values.update(scale=f"{scale.factor:.3f}", scale_anchor=anchor)
        if stalled := self._outputs.stalled():
            text = f"a subscriber to {', '.join(stalled)} does not keep up"
            diagnostics.notice("subscribers", text)
        stop_reason = None
        if OutputGroup.NAVIGATION in wanted:
            ground, stop_reason = result.surroundings.ground, result.surroundings.stop_reason
            diagnostics.values["floor"] = (
                f"{ground.height:.3f} m below, by {ground.source}" if ground else "unknown"
            )
        diagnostics.warn("navigation", stop_reason and f"the guard stops the robot: {stop_reason}")

    def _on_detections(self, result: Result, detections: list[Detection]) -> None:
        with self._diagnostics.reporting("objects", self._backend_name, lambda: self._is_closed):
            result = self._pipeline.add_detections(result, detections)
            if not self._is_closed:
                self._publish_objects(result)

    def _publish_objects(self, result: Result) -> None:
        self._outputs.publish(result, OutputGroup.OBJECTS)
        unplaced = (f"no distance for {o.label}: {o.problem}" for o in result.objects if o.problem)
        self._diagnostics.warn("distances", next(unplaced, None))
