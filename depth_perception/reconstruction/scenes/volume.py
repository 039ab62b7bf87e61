"""A truncated signed distance field in Open3D's hashed blocks, which exist only near surfaces."""

import os
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.errors import ConfigError
from depth_perception.geometry.mesh import Mesh
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.rendering.casting import load_open3d
from depth_perception.utils.arrays import Bytes, Floats

BLOCK = 8
_SENSOR_NOISE_M = 0.03
_FIRST_BLOCKS = 10_000
_COUNTS = 65_000
# Twenty bytes a voxel, and twice that again while the table grows or a mesh is taken.
_BYTES_A_BLOCK = 60 * BLOCK**3
_LAYERS_OF_BLOCKS = 2


class Volume:
    def __init__(self, config: FusionConfig) -> None:
        self._config, self._open3d = config, load_open3d()
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.memory_gb = config.max_memory or machine / 2e9
        self._most_blocks = self.memory_gb * 1e9 / _BYTES_A_BLOCK
        # A wall that fills an ordinary view at the furthest depth.
        needed = _LAYERS_OF_BLOCKS * (config.max_depth / (BLOCK * config.voxel_size)) ** 2
        if needed > self._most_blocks:
            raise ConfigError(
                f"with voxel_size {config.voxel_size:g} m, one view to max_depth {config.max_depth:g} m "
                f"can take {needed * _BYTES_A_BLOCK / 1e9:.2g} GB, and max_memory is {self.memory_gb:.2g}: "
                "raise voxel_size, or lower max_depth"
            )
        self.grid = new_grid(config.voxel_size, int(min(_FIRST_BLOCKS, self._most_blocks)))
        self.frames = 0
        self.truncation = min(max(_SENSOR_NOISE_M / config.voxel_size, 3.0), BLOCK)
        """In voxels. More would swell corners, and less would split a noisy surface into layers."""

    def integrate(self, depth: Floats, rgb: Bytes, camera: Camera, pose: Floats) -> bool:
        """`depth` is 0 where it is to be left out. False, with no change, if memory is used up."""
        tensor, matrix = self._open3d.core.Tensor.from_numpy, camera.matrix
        # Open3D takes a pixel's corner for its place.
        matrix[:2, 2] += 0.5
        furthest = self._config.max_depth
        # Open3D fuses whole numbers a fifth faster than floats.
        counts = cv2.multiply(depth, _COUNTS / furthest, dtype=cv2.CV_16U)
        image, colour = (self._open3d.t.geometry.Image(tensor(each)) for each in (counts, rgb))
        view = (
            tensor(matrix),
            tensor(np.linalg.inv(pose)),
            _COUNTS / furthest,
            furthest,
            self.truncation,
        )
        blocks, table = (
            self.grid.compute_unique_block_coordinates(image, *view),
            self.grid.hashmap(),
        )
        room = self._most_blocks - table.size()
        if len(blocks) > room and np.count_nonzero(~table.find(blocks)[1].numpy()) > room:
            return False
        self.grid.integrate(blocks, image, colour, *view)
        self.frames += 1
        return True

    def mesh(self) -> Mesh:
        if not self.frames:
            return self.cloud()
        mesh = self.grid.extract_triangle_mesh(self._least_weight())
        return replace(_to_cloud(mesh.vertex), triangles=mesh.triangle.indices.numpy())

    def cloud(self) -> Mesh:
        if not self.frames:
            return Mesh(np.empty((0, 3), np.float32), colours=np.empty((0, 3), np.uint8))
        return _to_cloud(self.grid.extract_point_cloud(self._least_weight()).point)

    def _least_weight(self) -> float:
        return min(self._config.min_views, max(self.frames // 25, 1)) - 0.5


def new_grid(voxel_size: float, blocks: int = _FIRST_BLOCKS) -> Any:
    open3d = load_open3d()
    # In its smaller, integer layout, every frame rounds the mean colour down.
    kinds = (open3d.core.float32,) * 3
    return open3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight", "color"), kinds, (1, 1, 3), voxel_size, BLOCK, blocks
    )


def _to_cloud(points: Any) -> Mesh:
    colours = np.rint(points.colors.numpy() * 255).clip(0, 255).astype(np.uint8)
    return Mesh(points.positions.numpy(), colours=colours)
