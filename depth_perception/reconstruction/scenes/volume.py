"""A truncated signed distance field in Open3D's hashed blocks, which exist only near surfaces."""

import os

import numpy as np

from depth_perception.camera import Camera
from depth_perception.errors import ConfigError
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.pieces import without_crumbs
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.reconstruction.scenes.integration import (
    BLOCK,
    COLOUR_STEPS,
    blocks_near,
    integrate,
)
from depth_perception.rendering.casting import load_open3d
from depth_perception.utils.arrays import Bytes, Floats

_FIELDS = ("tsdf", "precision", "weight", "color")
_FIRST_BLOCKS = 10_000
# Sixteen bytes a voxel, and twice that again while the table grows or a mesh is taken.
_BYTES_A_BLOCK = 48 * BLOCK**3
_LAYERS_OF_BLOCKS = 2
# The truncation. More would swell corners, and less would split a noisy surface into layers.
_DEVIATIONS, _LEAST_VOXELS, _MOST_VOXELS = 1.5, 3, 16
# A loose piece is a crumb if it is smaller than both of these squares.
_CRUMB_VOXELS, _CRUMB_M = 10, 0.2
_SENSOR_VOXEL_M, _COLOUR_VOXEL_M = 0.01, 0.04


def choose_voxel_size(config: FusionConfig, is_monocular: bool) -> float:
    """Depth from colour is centimetres off, so finer voxels would only cost memory."""
    return config.voxel_size or (_COLOUR_VOXEL_M if is_monocular else _SENSOR_VOXEL_M)


class Volume:
    def __init__(self, config: FusionConfig, voxel_size: float) -> None:
        self._config, self._open3d, self.voxel_size = config, load_open3d(), voxel_size
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.memory_gb = config.max_memory or machine / 2e9
        self._most_blocks = self.memory_gb * 1e9 / _BYTES_A_BLOCK
        # A wall that fills an ordinary view at the furthest depth.
        needed = _LAYERS_OF_BLOCKS * (config.max_depth / (BLOCK * voxel_size)) ** 2
        if needed > self._most_blocks:
            raise ConfigError(
                f"with voxel_size {voxel_size:g} m, one view to max_depth {config.max_depth:g} m "
                f"can take {needed * _BYTES_A_BLOCK / 1e9:.2g} GB, and max_memory is {self.memory_gb:.2g}: "
                "raise voxel_size, or lower max_depth"
            )
        core = self._open3d.core
        # Open3D meshes where "weight" passes a threshold, so that holds the count of views.
        self.grid = self._open3d.t.geometry.VoxelBlockGrid(
            _FIELDS,
            (core.float32, core.float32, core.uint16, core.uint16),
            (1, 1, 1, 3),
            voxel_size,
            BLOCK,
            int(min(_FIRST_BLOCKS, self._most_blocks)),
        )
        self.frames = 0

    def integrate(
        self, depth: Floats, noise: Floats, rgb: Bytes, camera: Camera, pose: Floats
    ) -> bool:
        """`depth` is 0 where it is to be left out, and `noise` is its relative deviation.

        False, with no change, if memory is used up.
        """
        size, table = self.voxel_size, self.grid.hashmap()
        band = np.array([_DEVIATIONS, _LEAST_VOXELS * size, _MOST_VOXELS * size], np.float32)
        rays = np.c_[pose[:3, :3] @ np.linalg.inv(camera.matrix), pose[:3, 3]] / (BLOCK * size)
        blocks = blocks_near(depth, noise, band, rays)
        keys = self._open3d.core.Tensor.from_numpy(blocks)
        is_new = ~table.find(keys)[1].numpy()
        if table.size() + np.count_nonzero(is_new) > self._most_blocks:
            return False
        if is_new.any():
            table.activate(self._open3d.core.Tensor(blocks[is_new]))
        fields = (self.grid.attribute(name).numpy() for name in _FIELDS)
        distance, weight, views, colour = (each.reshape(len(each), -1) for each in fields)
        projection = camera.matrix @ np.linalg.inv(pose)[:3] * (size, size, size, 1)
        images = (depth, noise, np.ascontiguousarray(rgb))
        slots = table.find(keys)[0].numpy()
        integrate((distance, weight, views, colour), slots, blocks, images, band, projection)
        self.frames += 1
        return True

    def mesh(self) -> Mesh:
        if not self.frames:
            return Mesh(np.empty((0, 3), np.float32), colours=np.empty((0, 3), np.uint8))
        least_views = min(self._config.min_views, max(self.frames // 25, 1))
        found = self.grid.extract_triangle_mesh(least_views - 0.5)
        colours = np.rint(found.vertex.colors.numpy() * (255 / COLOUR_STEPS)).clip(0, 255)
        mesh = Mesh(
            found.vertex.positions.numpy(), found.triangle.indices.numpy(), colours.astype(np.uint8)
        )
        side = min(_CRUMB_VOXELS, _CRUMB_M / self.voxel_size)
        return without_crumbs(mesh, least_triangles=round(2 * side**2))

    def cloud(self) -> Mesh:
        return self.mesh().as_cloud()
