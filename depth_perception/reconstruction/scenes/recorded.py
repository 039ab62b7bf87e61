"""A recording to a map."""

import dataclasses
from collections.abc import Iterator, Mapping

from depth_perception.batch import Batch
from depth_perception.config import BackendConfig, PipelineConfig
from depth_perception.frame import Frame
from depth_perception.io.recordings import Recording
from depth_perception.reconstruction.config import SceneConfig
from depth_perception.reconstruction.scenes.fusion import Fusion
from depth_perception.reconstruction.scenes.poses import PoseSource, choose_poses
from depth_perception.utils.arrays import Floats


class RecordedScene:
    def __init__(
        self,
        recording: Recording,
        config: SceneConfig,
        backend: BackendConfig,
        scoped: Mapping[str, object],
    ) -> None:
        self._recording, self._config = recording, config
        self.fusion, self.pose_source = Fusion(config), ""
        self.batch = Batch(recording, backend, recording.has_depth, scoped)
        self._poses: dict[str, Floats] = {}

    def fuse(self, pipeline: PipelineConfig) -> None:
        source: PoseSource | None = None
        entries = self.batch.entries()

        def locate(name: str, frame: Frame) -> Frame:
            nonlocal source
            if not self.pose_source:
                source, self.pose_source = choose_poses(
                    self._recording, frame.frame_id, self._config
                )
            return dataclasses.replace(frame, pose=source(name, frame) if source else None)

        for done in self.batch.run(entries, pipeline, lambda each: each, locate=locate):
            result = done.result
            pose = (
                self.fusion.add(result, result.frame.pose) if source else self.fusion.track(result)
            )
            if pose is not None:
                self._poses[done.name] = pose

    def posed_frames(self) -> Iterator[tuple[Frame, Floats]]:
        """The fused frames once more, rectified, with the sensor's own depth."""
        left = len(self._poses)
        for entry in self._recording.entries(with_depth=True, depth_leads=True):
            if entry.name in self._poses:
                yield entry.frame().rectified(), self._poses[entry.name]
                if not (left := left - 1):
                    return
