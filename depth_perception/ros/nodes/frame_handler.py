"""What the active node does with each frame, under one set of parameters."""

from collections.abc import Callable

from rclpy.node import Node

from depth_perception.config import NodeConfig
from depth_perception.frame import Frame
from depth_perception.io.messages.outputs import Group
from depth_perception.pipeline import Pipeline
from depth_perception.result import Result
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.late_objects import DetectorObjects, TopicObjects
from depth_perception.ros.inputs.range_anchors import RangeAnchors
from depth_perception.ros.nodes.watchdog import Watchdog
from depth_perception.ros.outputs.publishers import Publishers
from depth_perception.ros.transforms import Transforms

_OF_RESULTS = ("image content", "backend", "stream", "stamps", "navigation", "distances")
_LATE_SOURCES: dict[str, type[TopicObjects | DetectorObjects]] = {
    "topic": TopicObjects,
    "detector": DetectorObjects,
}


class FrameHandler:
    """Called on the worker's thread; `check` and `close` on the executor's."""

    def __init__(
        self,
        node: Node,
        diagnostics: Diagnostics,
        transforms: Transforms,
        outputs: Publishers,
        pipeline: Pipeline,
        config: NodeConfig,
    ) -> None:
        self._diagnostics, self._outputs, self._pipeline, self._config = (
            diagnostics,
            outputs,
            pipeline,
            config,
        )
        self._watchdog = Watchdog(diagnostics, config)
        self._is_warm = False
        late = _LATE_SOURCES.get(config.objects.source)
        self._late_objects = (
            late(node, diagnostics, config, self._publish_objects) if late else None
        )
        can_anchor = config.anchor.enabled and not pipeline.backend.uses_depth
        self._anchors = RangeAnchors(node, diagnostics, transforms) if can_anchor else None
        self._listeners = [part for part in (self._anchors, self._late_objects) if part]

    def __call__(self, load: Callable[[], Frame]) -> None:
        with self._diagnostics.reporting("frame", self._pipeline.backend.name):
            frame, wanted = load(), self._outputs.wanted()
            self._diagnostics.warn("intrinsics", frame.camera.warning)
            self._diagnostics.values["frame_id"] = frame.frame_id
            self._diagnostics.state = "running" if wanted else "idle: no output has a subscriber"
            # The first frame runs regardless, so that compiling is over before anyone waits for it.
            if wanted or not self._is_warm:
                self._publish(
                    self._pipeline(self._anchors.add_to(frame) if self._anchors else frame), wanted
                )
                self._is_warm = True
            else:
                self._diagnostics.clear(*_OF_RESULTS)

    def check(self) -> None:
        for part in self._listeners:
            part.check()
        if self._watchdog.is_starved():
            self._outputs.publish_stop(self._config)

    def close(self) -> None:
        for part in self._listeners:
            part.close()

    def _publish(self, result: Result, wanted: set[Group]) -> None:
        diagnostics, estimate = self._diagnostics, result.estimate
        self._outputs.publish(result, Group.IMAGES)
        result.fault = self._watchdog.judge(result.frame, diagnostics.published(estimate.stamp_ns))
        diagnostics.error("image content", estimate.problem)
        diagnostics.warn("backend", estimate.warning)
        if (scale := result.scale) is not None:
            anchor = f"{scale.source}, {scale.age_s:.1f} s ago" if scale.source else "none"
            diagnostics.values.update(scale=f"{scale.factor:.3f}", scale_anchor=anchor)
        if stalled := self._outputs.stalled():
            diagnostics.notice(
                "subscribers", f"a subscriber to {', '.join(stalled)} does not keep up"
            )
        stop_reason = None
        if Group.NAVIGATION in wanted:
            self._outputs.publish(result, Group.NAVIGATION)
            ground, stop_reason = result.surroundings.ground, result.surroundings.stop_reason
            diagnostics.values["floor"] = (
                f"{ground.height:.3f} m below, by {ground.source}" if ground else "unknown"
            )
            if ground is None and self._config.base_frame:
                self._outputs.publish_stop(self._config)
        diagnostics.warn("navigation", stop_reason and f"the guard stops the robot: {stop_reason}")
        if Group.OBJECTS in wanted:
            (self._late_objects.offer if self._late_objects else self._publish_objects)(result)

    def _publish_objects(self, result: Result) -> None:
        with self._diagnostics.reporting("objects", self._pipeline.backend.name):
            self._outputs.publish(result, Group.OBJECTS)
            unplaced = (
                f"no distance for {o.label}: {o.problem}" for o in result.objects if o.problem
            )
            self._diagnostics.warn("distances", next(unplaced, None))
