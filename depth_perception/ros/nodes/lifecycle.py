"""The lifecycle and the parameters of every node that runs a pipeline on a camera."""

import dataclasses
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Generic, Protocol, TypeVar

from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from depth_perception.backends.adaptive import AdaptiveBackend
from depth_perception.backends.registry import load_configured, stage_options
from depth_perception.config import BackendConfig, NodeConfig
from depth_perception.errors import BackendError, DepthPerceptionError, describe_failure
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.executor import ServiceThreadExecutor
from depth_perception.ros.inputs.source import FrameSource, LoadFrame
from depth_perception.ros.nodes import parameters
from depth_perception.ros.nodes.frame_handler import FrameHandler
from depth_perception.ros.transforms import Transforms
from depth_perception.utils.cores import useful_threads
from depth_perception.utils.options import build, describe
from depth_perception.utils.worker import NewestWorker

_TICK_S = 0.1
_LONGEST_FRAME_S = 2.0
# How long the frame in hand is waited for. At exit that allows for one that compiles.
_WAIT_AT_CHANGE_S, _WAIT_AT_EXIT_S = 1.0, 10.0


class _Closeable(Protocol):
    def close(self) -> None: ...


Config = TypeVar("Config", bound=NodeConfig)
Outputs = TypeVar("Outputs", bound=_Closeable)
SourceType = Callable[
    [LifecycleNode, Diagnostics, Transforms, Callable[[LoadFrame], None]], FrameSource[Config]
]


@dataclasses.dataclass(frozen=True)
class Setup(Generic[Config]):
    """Everything that parameters decide."""

    config: Config
    backend: AdaptiveBackend
    """Other settings may change without its being loaded again, or losing the size it has found."""
    backend_settings: tuple[BackendConfig, Mapping[str, object]]


@dataclasses.dataclass(frozen=True)
class _Running:
    handler: FrameHandler
    worker: NewestWorker[LoadFrame]


class PipelineNode(LifecycleNode, Generic[Config, Outputs]):
    """A subclass says what its outputs are, and what becomes of each frame.

    The executor's thread receives messages. A worker thread decodes, infers and publishes the
    newest frame. Transitions, parameter changes and other services run one at a time on a third,
    so that loading a model holds up neither.
    """

    ADAPTS_PATCHES: ClassVar[bool] = False
    """Whether its handler lets `mono.patches` follow the camera's rate."""

    def __init__(
        self, name: str, config_type: type[Config], source: SourceType[Config], default_backend: str
    ) -> None:
        super().__init__(name)
        self._config_type, self._default_backend = config_type, default_backend
        self._options = list(describe(config_type))
        self._diagnostics = Diagnostics(self)
        self._transforms = Transforms(self)
        self._source = source(self, self._diagnostics, self._transforms, self._offer)
        self._setup: Setup[Config] | None = None
        self._outputs: Outputs | None = None
        self._running: _Running | None = None
        self._unfinished: list[NewestWorker[LoadFrame]] = []
        self._executor_lock = threading.Lock()
        self._service_group = MutuallyExclusiveCallbackGroup()
        # rclpy makes the parameter and lifecycle services itself, in the default group.
        for service in self.services:
            service.callback_group = self._service_group
            self._service_group.add_entity(service)
        parameters.declare(self, self._options)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._autostart = self.create_guard_condition(self._on_autostart, self._service_group)
        self._autostart.trigger()
        # A steady clock, so that faults are reported while simulated time stands still.
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def spin_until(self, stop: threading.Event) -> None:
        """Run the node, and then destroy it."""
        executor = ServiceThreadExecutor(self._service_group, self._executor_lock)
        executor.add_node(self)
        try:
            # The node's own timer wakes this. A timeout would cost a new timer in every turn.
            while not stop.is_set():
                executor.spin_once()
        finally:
            self._on_stopping()
            executor.wait_for_services()
            self._release()
            for worker in self._unfinished:
                worker.stop(_WAIT_AT_EXIT_S)
            self.destroy_node()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._enter("configuring")
        try:
            setup = self._prepare()
            self._outputs, self._setup = self._open_outputs(setup.config), setup
        except DepthPerceptionError as error:
            return self._refuse_transition(error)
        for warning in parameters.slips(self):
            self.get_logger().warning(warning)
        self._enter("inactive")
        return super().on_configure(state)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._setup is not None
        # The publishers come first, or the first frame's messages could be lost.
        outcome = super().on_activate(state)
        try:
            self._start(self._setup)
        except DepthPerceptionError as error:
            super().on_deactivate(state)
            return self._refuse_transition(error)
        return outcome

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        self._enter("inactive")
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._release()
        self._enter("unconfigured")
        return super().on_cleanup(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._release()
        self._enter("shut down")
        return super().on_shutdown(state)

    def _open_outputs(self, config: Config) -> Outputs:
        """What lasts from configuring to cleaning up."""
        raise NotImplementedError

    def _create_handler(self, setup: Setup[Config], outputs: Outputs) -> FrameHandler:
        """What is done with each frame, under one set of parameters."""
        raise NotImplementedError

    def _on_parameters_accepted(self, changes: Sequence[Parameter]) -> None:
        """Called in any state, just before `changes` are made."""

    def _on_starting(self) -> None:
        """Called before a new handler gets its first frame."""

    def _on_stopping(self) -> None:
        """Called as soon as it is known that no more frames will be handled."""

    def _tick(self) -> None:
        if self._running is not None:
            self._source.check()
            self._running.handler.check()
            busy_s = self._running.worker.busy_s
            text = (
                f"one frame has taken {busy_s:.0f} s so far: it is compiling, or the backend hangs"
            )
            self._diagnostics.warn("busy", text if busy_s > _LONGEST_FRAME_S else None)
        self._diagnostics.report()

    def _offer(self, load: LoadFrame) -> None:
        if (running := self._running) is not None:
            self._diagnostics.received(replaced_another=running.worker.offer(load))

    def _on_autostart(self) -> None:
        if str(self.get_parameter("autostart").value).lower() == "false" or self._running:
            return
        if self._setup is not None or self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    def _on_parameters(self, changes: Sequence[Parameter]) -> SetParametersResult:
        # Declaring a parameter calls this too, before the parameter exists.
        changes = [
            change
            for change in changes
            if self.has_parameter(change.name) and change.name != "use_sim_time"
        ]
        if not changes:
            return SetParametersResult(successful=True)
        try:
            parameters.check(self._options, changes)
            if self._setup is not None:
                setup = self._prepare(changes)
                if self._running is not None:
                    self._start(setup)
                self._setup = setup
        except DepthPerceptionError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._on_parameters_accepted(changes)
        if self._diagnostics.state == "failed":
            self._autostart.trigger()
        return SetParametersResult(successful=True)

    def _prepare(self, changes: Sequence[Parameter] = ()) -> Setup[Config]:
        """A setup from the parameters and `changes`. Nothing that runs is touched."""
        config = build(self._config_type, parameters.values(self, self._options, changes))
        RobotBody(config.robot)  # It checks the mask's file and the boxes.
        name = config.backend or self._default_backend
        try:
            return self._load(config, name, changes)
        except DepthPerceptionError:
            raise
        except Exception as error:  # A plug-in's fault must not end the node.
            raise BackendError(describe_failure(name, error)) from error

    def _load(self, config: Config, name: str, changes: Sequence[Parameter]) -> Setup[Config]:
        """The backend is kept if its settings are."""
        own_options = list(stage_options(name))
        parameters.declare(self, own_options)
        scoped = parameters.values(self, own_options, changes)
        # One core is left to the camera driver and DDS, which lowers latency on small machines.
        threads = config.threads or useful_threads(spare_cores=1)
        shared = BackendConfig(config.device, config.runtime, threads, name, config.weights)
        if self._setup is not None and self._setup.backend_settings == (shared, scoped):
            return dataclasses.replace(self._setup, config=config)
        backend = AdaptiveBackend(load_configured(shared, scoped), self.ADAPTS_PATCHES)
        return Setup(config, backend, (shared, scoped))

    def _start(self, setup: Setup[Config]) -> None:
        """Run with this setup. If it is refused, whatever was running goes on."""
        assert self._outputs is not None
        handler, backend = self._create_handler(setup, self._outputs), setup.backend.current
        try:
            with self._executor_lock:
                self._source.open(setup.config, backend.uses_depth, backend.uses_pair)
                before, self._running = self._running, None
        except DepthPerceptionError:
            handler.close()
            raise
        self._retire(before)
        self._setup = setup
        self._enter("running")
        self._diagnostics.values["device"] = backend.device_description
        self.get_logger().info(f"running {backend.name} on {backend.device_description}")
        self._on_starting()
        self._running = _Running(handler, NewestWorker(handler, "inference"))

    def _stop(self) -> None:
        self._on_stopping()
        with self._executor_lock:
            self._source.close()
            before, self._running = self._running, None
        self._retire(before)

    def _retire(self, running: _Running | None) -> None:
        """A worker whose backend hangs is left behind. Its handler publishes nothing more."""
        if running is not None:
            running.worker.stop(_WAIT_AT_CHANGE_S)
            running.handler.close()
            workers = (*self._unfinished, running.worker)
            self._unfinished = [worker for worker in workers if not worker.stop(0)]

    def _release(self) -> None:
        self._stop()
        if self._outputs is not None:
            self._outputs.close()
        self._setup = self._outputs = None

    def _refuse_transition(self, error: DepthPerceptionError) -> TransitionCallbackReturn:
        self._stop()
        self._enter("failed")
        self._diagnostics.error("settings", str(error))
        return TransitionCallbackReturn.FAILURE

    def _enter(self, state: str) -> None:
        self._diagnostics.clear()
        self._diagnostics.state = state
        self._diagnostics.values.pop("patches", None)
        self._diagnostics.values["backend"] = (
            self._setup.backend.current.name if self._setup else ""
        )
