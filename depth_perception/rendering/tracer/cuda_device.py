"""The passes on an NVIDIA GPU, with a thread for each light sample."""

from typing import Any

import numpy as np
from numba import cuda

from depth_perception.errors import ConfigError
from depth_perception.rendering.tracer.kernels.passes import Task, run_pass
from depth_perception.rendering.tracer.kernels.traversal import STACK_SIZE
from depth_perception.rendering.tracer.records import Images, Scratch, World
from depth_perception.utils.arrays import Array

# A warp covers 8x4 samples, which keeps its rays together.
_BLOCK_COLUMNS, _BLOCK_ROWS = 8, 8


class CudaDevice:
    def __init__(self) -> None:
        if not cuda.is_available():
            raise ConfigError(
                "device is 'cuda', and Numba finds no GPU or no CUDA toolkit: `numba -s` says which"
            )
        self._kernel = cuda.jit(fastmath=True)(_run)

    def upload(self, array: Array) -> Array:
        return cuda.to_device(array)

    def download(self, array: Any) -> Array:
        return array.copy_to_host()

    def run(self, task: Task, world: World, views: Array, images: Images) -> None:
        count, height, width = images.samples.shape
        blocks = -(-width // _BLOCK_COLUMNS), -(-height // _BLOCK_ROWS), count
        self._kernel[blocks, (_BLOCK_COLUMNS, _BLOCK_ROWS, 1)](task, world, views, images)


def _run(task: Task, world: World, views: Array, images: Images) -> None:
    column, row, number = cuda.grid(3)
    _, height, width = images.samples.shape
    if row < height and column < width:
        scratch = Scratch(cuda.local.array(STACK_SIZE, np.int32), cuda.local.array(1, np.int64))
        run_pass(task, world, views, images, scratch, (int(number), int(row), int(column)))
