"""The node whose output is a map."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

from depth_perception.frame import Frame
from depth_perception.io.messages.standard import header_message, transform_message
from depth_perception.io.writers.mesh import check_suffix
from depth_perception.pipeline import Pipeline
from depth_perception.reconstruction.config import FusionNodeConfig
from depth_perception.result import Result
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.camera_topics import CameraTopics
from depth_perception.ros.nodes.frame_handler import FrameHandler, Publish
from depth_perception.ros.nodes.lifecycle import PipelineNode, Setup
from depth_perception.ros.outputs.live_map import LiveMap
from depth_perception.ros.transforms import Transforms
from depth_perception.utils.arrays import Floats

_POSE_WAIT_S = 0.2


class FusionNode(PipelineNode[FusionNodeConfig, LiveMap]):
    def __init__(self) -> None:
        super().__init__("fusion", FusionNodeConfig, CameraTopics, "passthrough")

    def _open_outputs(self, config: FusionNodeConfig) -> LiveMap:
        check_suffix(Path(config.map.file), "mesh")
        return LiveMap(self, config.map, self._service_group)

    def _create_handler(self, setup: Setup[FusionNodeConfig], outputs: LiveMap) -> FrameHandler:
        config = setup.config
        check_suffix(Path(config.map.file), "mesh")
        outputs.configure(config.map)
        pipeline = Pipeline(setup.backend.current, config, self._transforms.lookup, outputs=())
        return _FusionHandler(
            self._diagnostics, self._transforms, outputs, pipeline, config.map.world_frame
        )


class _FusionHandler(FrameHandler):
    def __init__(
        self,
        diagnostics: Diagnostics,
        transforms: Transforms,
        live_map: LiveMap,
        pipeline: Pipeline,
        world_frame: str,
    ) -> None:
        super().__init__(diagnostics, pipeline.backend.name)
        self._transforms, self._map = transforms, live_map
        self._pipeline, self._world_frame = pipeline, world_frame

    def check(self) -> None:
        self._map.publish_if_due()

    def _process(self, frame: Frame) -> Publish:
        pose = None
        if self._world_frame:
            pose = self._transforms.lookup(
                self._world_frame, frame.frame_id, frame.stamp_ns or 0, _POSE_WAIT_S
            )
        result = self._pipeline(dataclasses.replace(frame, pose=pose))
        return functools.partial(self._fuse, result, pose)

    def _fuse(self, result: Result, pose: Floats | None) -> None:
        frame, pose, fusion = result.frame, self._map.add(result, pose), self._map.fusion
        if pose is not None and not self._world_frame:
            # The camera has its parent already, so the map hangs under it.
            header = header_message(frame.stamp_ns, frame.frame_id)
            self._transforms.publish(
                transform_message(header, self._map.frame_id, np.linalg.inv(pose))
            )
        self._diagnostics.published(frame.stamp_ns)
        self._diagnostics.warn("poses", result.scale.warning)
        self._diagnostics.warn("fusion", fusion.last_skip and f"skipping frames {fusion.last_skip}")
        self._diagnostics.values.update(
            frames_fused=fusion.volume.frames, frames_skipped=fusion.skipped.total()
        )
