"""Backends turn a `Frame` into an `Estimate`, and keep nothing between frames."""

from depth_perception.backends.base import Backend, Stage, StageOptions
from depth_perception.backends.registry import load_backend
from depth_perception.utils.options import option

__all__ = ["Backend", "Stage", "StageOptions", "load_backend", "option"]
