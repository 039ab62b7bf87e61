"""The executables."""

import contextlib
import sys
from typing import TYPE_CHECKING, Any

from depth_perception.errors import DepthPerceptionError, needs_extra
from depth_perception.memory import keep_freed_memory

if TYPE_CHECKING:
    from depth_perception.ros.nodes.lifecycle import PipelineNode


def mono_node() -> None:
    _spin("mono")


def rgbd_node() -> None:
    _spin("rgbd")


def stereo_node() -> None:
    _spin("stereo")


def realsense_node() -> None:
    _spin("realsense")


def fusion_node() -> None:
    _spin("fusion")


def _spin(kind: str) -> None:
    keep_freed_memory()
    try:
        with needs_extra("ros"), contextlib.suppress(KeyboardInterrupt):
            from depth_perception.ros.process import ros_process

            with ros_process() as stop:
                _create(kind).spin_until(stop)
    except DepthPerceptionError as error:
        sys.exit(f"error: {error}")


def _create(kind: str) -> "PipelineNode[Any, Any]":
    import cv2

    # OpenCV's pool would only fight the network and DDS for the same cores.
    cv2.setNumThreads(1)
    if kind == "fusion":
        from depth_perception.ros.nodes.fusion import FusionNode

        return FusionNode()
    from depth_perception.backends.registry import default_backend
    from depth_perception.config import NodeConfig, RealSenseConfig
    from depth_perception.ros.inputs.camera_topics import CameraTopics
    from depth_perception.ros.inputs.realsense import RealSenseInput
    from depth_perception.ros.nodes.depth import DepthNode

    backend = default_backend(has_depth=kind in ("rgbd", "realsense"), has_pair=kind == "stereo")
    if kind == "realsense":
        return DepthNode(RealSenseConfig, RealSenseInput, backend)
    return DepthNode(NodeConfig, CameraTopics, backend)


if __name__ == "__main__":
    _spin(sys.argv[1])
