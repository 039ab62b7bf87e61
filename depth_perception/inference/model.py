"""A trained network, whichever runtime runs it."""

import abc
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depth_perception.errors import WeightsError
from depth_perception.utils.arrays import Array
from depth_perception.utils.atomic import make_writable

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


def damaged(path: Path) -> WeightsError:
    return WeightsError(f"{path}: the model file is damaged; export it again")


def cache_folder() -> Path | None:
    """Where compiled networks are kept, which saves time at each start; None if that cannot be."""
    folder = Path(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "depth_perception"
    )
    return folder if make_writable(folder) else None
