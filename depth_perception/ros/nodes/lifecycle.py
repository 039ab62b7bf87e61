"""The lifecycle node behind every executable."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import cv2
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter

from depth_perception.backends.registry import load_configured, stage_options
from depth_perception.config import BackendConfig, NodeConfig
from depth_perception.errors import BackendError, DepthPerceptionError, describe_failure
from depth_perception.frame import Frame
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.pipeline import Pipeline
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.nodes import parameters
from depth_perception.ros.nodes.frame_handler import FrameHandler
from depth_perception.ros.outputs.publishers import Publishers
from depth_perception.ros.transforms import Transforms
from depth_perception.utils.cores import useful_threads
from depth_perception.utils.options import build, describe
from depth_perception.utils.worker import NewestWorker

_TICK_S = 0.1
_LONGEST_FRAME_S = 2.0


@dataclasses.dataclass(frozen=True)
class Setup:
    """Everything that parameters decide."""

    config: NodeConfig
    backend_settings: object
    pipeline: Pipeline


class DepthNode(LifecycleNode):
    """The executor receives; one worker thread decodes, infers and publishes."""

    def __init__(self, source: Any, usual_backend: str, name: str = NODE_NAME) -> None:
        """`source` is the class of the input, such as `CameraTopics`."""
        super().__init__(name)
        # OpenCV's pool would only fight the network and DDS for the same cores.
        cv2.setNumThreads(1)
        self._usual_backend = usual_backend
        self._diagnostics = Diagnostics(self)
        self._transforms = Transforms(self)
        self._source = source(self, self._diagnostics, self._transforms, self._offer)
        self._options = list(describe(source.Config))
        self._setup: Setup | None = None
        self._outputs: Any = None
        self._handler: FrameHandler | None = None
        self._worker: NewestWorker[Callable[[], Frame]] | None = None
        parameters.declare(self, self._options)
        self._should_autostart = self._autostart_is_set()
        self.add_on_set_parameters_callback(self._on_parameters)
        # A steady clock, so that faults are reported while simulated time stands still.
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._tick()

    def on_configure(self, state: Any) -> Any:
        try:
            self._outputs, self._setup = self._open_outputs(setup := self._prepare()), setup
        except DepthPerceptionError as error:
            return self._refuse_transition(error)
        self._enter("inactive")
        return super().on_configure(state)

    def on_activate(self, state: Any) -> Any:
        assert self._setup is not None
        self._setup.pipeline.reset()
        try:
            self._start(self._setup)
        except DepthPerceptionError as error:
            return self._refuse_transition(error)
        return super().on_activate(state)

    def on_deactivate(self, state: Any) -> Any:
        self._stop()
        self._enter("inactive")
        return super().on_deactivate(state)

    def on_cleanup(self, state: Any) -> Any:
        self._release()
        self._enter("unconfigured")
        return super().on_cleanup(state)

    def on_shutdown(self, state: Any) -> Any:
        self._release()
        self._enter("shut down")
        return super().on_shutdown(state)

    def close(self) -> None:
        self._release()
        self.destroy_node()

    def _open_outputs(self, setup: Setup) -> Any:
        """What lasts from configuring to cleaning up."""
        return Publishers(self, self._transforms)

    def _create_handler(self, setup: Setup) -> FrameHandler:
        """What is done with each frame, under one set of parameters."""
        return FrameHandler(
            self, self._diagnostics, self._transforms, self._outputs, setup.pipeline, setup.config
        )

    def _tick(self) -> None:
        if self._should_autostart:
            self._should_autostart = False
            if (
                self._setup is not None
                or self.trigger_configure() == TransitionCallbackReturn.SUCCESS
            ):
                self.trigger_activate()
        if self._handler is not None and self._worker is not None:
            self._source.check()
            self._handler.check()
            busy_s = self._worker.busy_s
            text = (
                f"one frame has taken {busy_s:.0f} s so far: it is compiling, or the backend hangs"
            )
            self._diagnostics.warn("busy", text if busy_s > _LONGEST_FRAME_S else None)
        self._diagnostics.report()

    def _offer(self, load: Callable[[], Frame]) -> None:
        if (worker := self._worker) is not None:
            self._diagnostics.received(replaced_another=worker.offer(load))

    def _start(self, setup: Setup) -> None:
        """Run with this setup. If it is refused, whatever was running goes on."""
        handler = self._create_handler(setup)
        try:
            self._source.open(setup.config, setup.pipeline.backend.uses_depth)
        except DepthPerceptionError:
            handler.close()
            raise
        self._stop_working()
        self._handler, self._worker = handler, NewestWorker(handler, "inference")
        self._setup, backend = setup, setup.pipeline.backend
        self._enter("running")
        self._diagnostics.values["device"] = backend.device_description
        self.get_logger().info(f"running {backend.name} on {backend.device_description}")

    def _prepare(self, changes: Sequence[Parameter] = ()) -> Setup:
        """A setup from the parameters and `changes`; the backend is kept if its settings are."""
        config = build(self._source.Config, parameters.values(self, self._options, changes))
        name = config.backend or self._usual_backend
        try:
            return self._load(config, name, changes)
        except DepthPerceptionError:
            raise
        except Exception as error:  # A plug-in's fault must not end the node.
            raise BackendError(describe_failure(name, error)) from error

    def _load(self, config: NodeConfig, name: str, changes: Sequence[Parameter]) -> Setup:
        own_options = list(stage_options(name))
        parameters.declare(self, own_options)
        scoped = parameters.values(self, own_options, changes)
        # One core is left to the camera driver and DDS, which lowers latency on small machines.
        threads = config.threads or useful_threads(spare_cores=1)
        settings = (
            BackendConfig(config.device, config.runtime, threads, name, config.weights),
            scoped,
        )
        if self._setup is not None and self._setup.backend_settings == settings:
            backend = self._setup.pipeline.backend
        else:
            backend = load_configured(*settings)
        return Setup(config, settings, Pipeline(backend, config, self._transforms.lookup))

    def _on_parameters(self, changes: Sequence[Parameter]) -> SetParametersResult:
        # Declaring a parameter calls this too, before the parameter exists.
        changes = [
            change
            for change in changes
            if self.has_parameter(change.name) and change.name != "use_sim_time"
        ]
        try:
            if changes and self._setup is not None:
                setup = self._prepare(changes)
                if self._handler is not None:
                    self._start(setup)
                self._setup = setup
            for spec in self._options:
                for change in changes:
                    if change.name == spec.name:
                        spec.check(change.value)
        except DepthPerceptionError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changes and self._diagnostics.state == "failed":
            self._should_autostart = self._autostart_is_set()
        return SetParametersResult(successful=True)

    def _autostart_is_set(self) -> bool:
        return str(self.get_parameter("autostart").value).lower() != "false"

    def _refuse_transition(self, error: DepthPerceptionError) -> Any:
        self._stop()
        self._enter("failed")
        self._diagnostics.error("settings", str(error))
        return TransitionCallbackReturn.FAILURE

    def _enter(self, state: str) -> None:
        self._diagnostics.clear()
        self._diagnostics.state = state
        self._diagnostics.values["backend"] = (
            self._setup.pipeline.backend.name if self._setup else ""
        )

    def _stop(self) -> None:
        self._source.close()
        self._stop_working()

    def _stop_working(self) -> None:
        worker, handler, self._worker, self._handler = self._worker, self._handler, None, None
        if worker is not None and handler is not None:
            worker.stop()
            handler.close()

    def _release(self) -> None:
        self._stop()
        if self._outputs is not None:
            self._outputs.close()
        self._setup = self._outputs = None
