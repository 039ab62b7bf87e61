"""What a node needs of its camera, wherever the frames come from."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from depth_perception.config import NodeConfig
from depth_perception.frame import Frame

LoadFrame = Callable[[], Frame]
"""Decodes one frame. A source delivers these, so that a frame which is dropped costs nothing."""

_Config = TypeVar("_Config", bound=NodeConfig, contravariant=True)


class FrameSource(Protocol[_Config]):
    def open(self, config: _Config, with_depth: bool, with_pair: bool = False) -> None:
        """Start, or take up new settings. If it raises, the old ones stay."""

    def check(self) -> None:
        """Report to the diagnostics. It is called ten times a second while open."""

    def close(self) -> None:
        """Stop delivering frames."""
