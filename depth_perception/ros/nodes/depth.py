"""The node that publishes depth, clouds, navigation outputs and objects."""

import contextlib
from collections.abc import Sequence

from rclpy.parameter import Parameter

from depth_perception.config import PipelineConfig
from depth_perception.errors import ConfigError
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.navigation.freeze_detector import FreezeDetector
from depth_perception.pipeline import Pipeline
from depth_perception.ros.nodes import parameters
from depth_perception.ros.nodes.depth_handler import DepthHandler
from depth_perception.ros.nodes.lifecycle import Config, PipelineNode, Setup, SourceType
from depth_perception.ros.outputs.guard import GuardPublisher
from depth_perception.ros.outputs.publishers import Publishers
from depth_perception.utils.options import build

_GUARD_PARAMETERS = (
    *("base_frame", "base_height", "stale_after", "check_stamps"),
    *("corridor.width", "corridor.length", "obstacles.min_range", "obstacles.max_range"),
)


class DepthNode(PipelineNode[Config, Publishers]):
    """Its guard and its freeze detector last as long as it does, through every state."""

    ADAPTS_PATCHES = True

    def __init__(
        self, config_type: type[Config], source: SourceType[Config], default_backend: str
    ) -> None:
        super().__init__(NODE_NAME, config_type, source, default_backend)
        self._freeze_detector = FreezeDetector()
        self._guard = GuardPublisher(
            self, self._diagnostics, self._transforms, self._guard_config()
        )

    def destroy_node(self) -> None:
        self._guard.close()
        super().destroy_node()

    def _open_outputs(self, config: Config) -> Publishers:
        return Publishers(self, self._transforms, self._guard)

    def _create_handler(self, setup: Setup[Config], outputs: Publishers) -> DepthHandler:
        pipeline = Pipeline(
            setup.backend.current,
            setup.config,
            self._transforms.lookup,
            clock=lambda: self.get_clock().now().nanoseconds,
            freeze_detector=self._freeze_detector,
        )
        return DepthHandler(
            self,
            self._diagnostics,
            self._transforms,
            outputs,
            pipeline,
            setup.backend,
            setup.config,
        )

    def _on_parameters_accepted(self, changes: Sequence[Parameter]) -> None:
        self._guard.configure(self._guard_config(changes))

    def _on_starting(self) -> None:
        self._guard.release()

    def _on_stopping(self) -> None:
        self._guard.hold()

    def _guard_config(self, changes: Sequence[Parameter] = ()) -> PipelineConfig:
        """The guard must speak even when the node refuses its parameters."""
        given = parameters.values(self, self._options, changes)
        with contextlib.suppress(ConfigError):
            return build(PipelineConfig, {name: given[name] for name in _GUARD_PARAMETERS})
        return PipelineConfig(base_frame=str(given["base_frame"]))
