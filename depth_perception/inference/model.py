"""A trained network, whichever runtime runs it."""

import abc
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depth_perception.utils.arrays import Array

Shape = tuple[int | None, ...]
"""None where the model takes any size."""


@dataclass(frozen=True)
class Resources:
    threads: int = 1
    streams: int = 1
    """How many calls may run at once, on `threads` each."""
    on_cuda: bool = False
    keep_compiled: bool = True


class Model(abc.ABC):
    """Any thread may call it."""

    device_description: str
    """The device and the runtime, in words."""
    description: dict[str, Any]
    """What `train` recorded of the network; empty for a file from elsewhere."""
    input_shapes: dict[str, Shape]

    @abc.abstractmethod
    def __init__(self, path: Path, resources: Resources) -> None: ...

    @staticmethod
    def has_cuda() -> bool:
        return False

    @abc.abstractmethod
    def __call__(self, **inputs: Array) -> dict[str, Array]:
        """The outputs by name, in the model's order."""
