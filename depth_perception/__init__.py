"""Metric depth and point clouds from any camera, at camera rate on a CPU."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depth_perception.backends import load_backend
    from depth_perception.camera import Camera
    from depth_perception.camera.stereo import StereoRig
    from depth_perception.frame import Detection, Estimate, Frame
    from depth_perception.navigation.safety import SafetyState
    from depth_perception.pipeline import Pipeline
    from depth_perception.problems import Cause, Problem
    from depth_perception.result import Result

__version__ = "0.1.0"
__all__ = [
    "Camera",
    "Cause",
    "Detection",
    "Estimate",
    "Frame",
    "Pipeline",
    "Problem",
    "Result",
    "SafetyState",
    "StereoRig",
    "load_backend",
]

_HOMES = {
    "Camera": "camera",
    "Cause": "problems",
    "Detection": "frame",
    "Estimate": "frame",
    "Frame": "frame",
    "Pipeline": "pipeline",
    "Problem": "problems",
    "Result": "result",
    "SafetyState": "navigation.safety",
    "StereoRig": "camera.stereo",
    "load_backend": "backends",
}


def __getattr__(name: str) -> Any:
    # Late, so that launch files and `--help` do not pay for NumPy and OpenCV.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        home = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    except AttributeError as error:
        # Python would take it to mean that there is no such name, and drop the cause.
        raise ImportError(f"a library that {name} needs failed to load: {error}") from error
    return getattr(home, name)
