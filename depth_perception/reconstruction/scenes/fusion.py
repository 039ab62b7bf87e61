"""Results, one by one, into a map."""

from collections import Counter

import numpy as np

from depth_perception.geometry.poses import is_rigid
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.reconstruction.scenes.noise import DepthNoise
from depth_perception.reconstruction.scenes.odometry import Odometry
from depth_perception.reconstruction.scenes.tracked_frame import TrackedFrame
from depth_perception.reconstruction.scenes.trust import trusted_depth
from depth_perception.reconstruction.scenes.volume import Volume, choose_voxel_size
from depth_perception.result import Result
from depth_perception.utils.arrays import Floats

_LEAST_TRUSTED_SHARE = 0.02
_FURTHEST_VOXEL = 2**20


class Fusion:
    def __init__(self, config: FusionConfig | None = None) -> None:
        self.config = config or FusionConfig()
        self.volume = Volume(self.config, choose_voxel_size(self.config, is_monocular=False))
        self.skipped: Counter[str] = Counter()
        """Frames, by why they were left out."""
        self.last_skip: str | None = None
        self.mean_pose = np.zeros((4, 4))
        """Of the fused frames. It tells which way is up, and where the map was seen from."""
        self._odometry, self._noise = Odometry(), DepthNoise()

    def add(self, result: Result, pose: Floats | None) -> Floats | None:
        """Fuse a frame at its camera-to-world pose, and return that; None if it was left out.

        Depth from colour is at the map's scale if the pipeline was given that pose with the frame.
        """
        return self._fuse(result, pose, tracks=False)

    def track(self, result: Result) -> Floats | None:
        """The same, with the pose found from the images."""
        return self._fuse(result, np.eye(4), tracks=True)

    @property
    def up(self) -> Floats:
        return -self.mean_pose[:3, 1]

    def summary(self) -> str:
        skipped = ", ".join(f"{count} {why}" for why, count in self.skipped.most_common())
        total = self.volume.frames + self.skipped.total()
        return f"fused {self.volume.frames} of {total} frames" + (
            skipped and f"; skipped {skipped}"
        )

    def _fuse(self, result: Result, pose: Floats | None, tracks: bool) -> Floats | None:
        estimate, is_monocular = result.estimate, result.is_monocular
        size = choose_voxel_size(self.config, is_monocular)
        if not self.volume.frames and size != self.volume.voxel_size:
            self.volume = Volume(self.config, size)
        if pose is None or not is_rigid(pose):
            return self._skip("with no pose")
        if np.abs(pose[:3, 3]).max() > _FURTHEST_VOXEL * self.volume.voxel_size:
            return self._skip("too far from the world's origin for float32: shift the poses")
        if estimate.problem:
            return self._skip("that could not be judged")
        depth = trusted_depth(result, self.config)
        rgb = np.full((*depth.shape, 3), 128, np.uint8) if estimate.rgb is None else estimate.rgb
        if tracks and self._has_enough(depth):
            tracked = TrackedFrame(estimate.camera, rgb, depth, pose)
            if (factor := self._odometry(tracked, is_monocular)) is None:
                return self._skip("where tracking was lost")
            pose, depth = tracked.pose, depth * np.float32(factor)
        if not self._has_enough(depth):
            return self._skip("with hardly any trusted depth within max_depth")
        noise = self._noise(result, depth, pose)
        if not self.volume.integrate(depth, noise, rgb, estimate.camera, pose):
            return self._skip(
                f"after the map had filled max_memory, {self.volume.memory_gb:.2g} GB"
            )
        self.mean_pose += (pose - self.mean_pose) / self.volume.frames
        self.last_skip = None
        return pose

    def _has_enough(self, depth: Floats) -> bool:
        """Open3D looks at every fourth pixel, and fails if none of them has depth."""
        some = depth[::4, ::4]
        return bool(np.mean((some > 0) & (some < self.config.max_depth)) > _LEAST_TRUSTED_SHARE)

    def _skip(self, why: str) -> Floats | None:
        self.skipped[why] += 1
        self.last_skip = why
        return None
