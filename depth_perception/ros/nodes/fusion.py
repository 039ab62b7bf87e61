"""A depth node whose output is a map."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from depth_perception.frame import Frame
from depth_perception.io.messages.standard import header_message, transform_message
from depth_perception.io.writers.mesh import check_suffix
from depth_perception.pipeline import Pipeline
from depth_perception.reconstruction.config import FusionNodeConfig, LiveMapConfig
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.camera_topics import CameraTopics
from depth_perception.ros.nodes.lifecycle import DepthNode, Setup
from depth_perception.ros.outputs.live_map import LiveMap
from depth_perception.ros.transforms import Transforms


class _Topics(CameraTopics):
    Config = FusionNodeConfig


class FusionNode(DepthNode):
    def __init__(self) -> None:
        super().__init__(_Topics, "passthrough", name="fusion")

    def _open_outputs(self, setup: Setup) -> Any:
        return LiveMap(self, _map_config(setup))

    def _create_handler(self, setup: Setup) -> Any:
        self._outputs.configure(config := _map_config(setup))
        return _Handler(self._diagnostics, self._transforms, self._outputs, setup.pipeline, config)


def _map_config(setup: Setup) -> LiveMapConfig:
    assert isinstance(setup.config, FusionNodeConfig)
    check_suffix(Path(setup.config.map.file), "mesh")
    return setup.config.map


class _Handler:
    def __init__(
        self,
        diagnostics: Diagnostics,
        transforms: Transforms,
        live_map: LiveMap,
        pipeline: Pipeline,
        config: LiveMapConfig,
    ) -> None:
        self._diagnostics, self._transforms, self._map = diagnostics, transforms, live_map
        self._pipeline, self._world = pipeline, config.world_frame

    def __call__(self, load: Callable[[], Frame]) -> None:
        with self._diagnostics.reporting("frame", self._pipeline.backend.name):
            frame, pose = load(), None
            result = self._pipeline(frame)
            if self._world:
                pose = self._transforms.lookup(
                    self._world, frame.frame_id, frame.stamp_ns or 0, 0.2
                )
            pose, fusion = self._map.add(result, pose), self._map.fusion
            if pose is not None and not self._world:
                # The camera has its parent already, so the map hangs under it.
                header = header_message(frame.stamp_ns, frame.frame_id)
                self._transforms.publish(
                    transform_message(header, self._map.frame_id, np.linalg.inv(pose))
                )
            self._diagnostics.published(frame.stamp_ns)
            self._diagnostics.warn(
                "fusion", fusion.last_skip and f"skipping frames {fusion.last_skip}"
            )
            self._diagnostics.values.update(
                frames_fused=fusion.volume.frames, frames_skipped=fusion.skipped.total()
            )

    def check(self) -> None:
        self._map.publish_if_due()

    def close(self) -> None:
        """The map outlives a handler."""
