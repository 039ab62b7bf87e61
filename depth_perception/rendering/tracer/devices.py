"""What the renderer needs of a device, and the CPU as one."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from depth_perception.errors import ConfigError
from depth_perception.rendering.tracer.kernels.passes import Task, run_pass
from depth_perception.rendering.tracer.kernels.traversal import STACK_SIZE
from depth_perception.rendering.tracer.records import Images, Scratch, World
from depth_perception.utils.arrays import Array, bare_kernel


class Device(Protocol):
    def upload(self, array: Array) -> Array: ...

    def download(self, array: Array) -> Array: ...

    def run(self, task: Task, world: World, views: Array, images: Images) -> None: ...


def open_device(name: str) -> Device:
    if name not in ("cpu", "cuda"):
        raise ConfigError(f"device is {name!r}: choose from cpu, cuda")
    if name == "cpu":
        return _Cpu()
    from depth_perception.rendering.tracer.cuda_device import CudaDevice

    return CudaDevice()


class _Cpu:
    """One thread, free of the GIL. Callers render several scenes side by side."""

    def upload(self, array: Array) -> Array:
        return array

    def download(self, array: Array) -> Array:
        return array

    def run(self, task: Task, world: World, views: Array, images: Images) -> None:
        scratch = Scratch(np.empty(STACK_SIZE, np.int32), np.empty(1, np.int64))
        _cpu_kernel()(task, world, views, images, scratch)


@functools.cache
def _cpu_kernel() -> Callable[[Task, World, Array, Images, Scratch], int]:
    # Numba's cache watches only a kernel's own file and closure, and this one spans the package.
    files = sorted(Path(__file__).parent.rglob("*.py"))
    checksum = zlib.crc32(b"".join(file.read_bytes() for file in files))

    @bare_kernel
    def run(task: Task, world: World, views: Array, images: Images, scratch: Scratch) -> int:
        count, height, width = images.samples.shape
        for number in range(count):
            for row in range(height):
                for column in range(width):
                    run_pass(task, world, views, images, scratch, (number, row, column))
        return checksum

    return run
