"""The executables."""

import contextlib
import sys
from typing import Any

from depth_perception.errors import DepthPerceptionError, needs_extra
from depth_perception.memory import keep_freed_memory


def mono_node() -> None:
    _spin("mono")


def rgbd_node() -> None:
    _spin("rgbd")


def realsense_node() -> None:
    _spin("realsense")


def fusion_node() -> None:
    _spin("fusion")


def _spin(kind: str) -> None:
    keep_freed_memory()
    try:
        with needs_extra("ros"), contextlib.suppress(KeyboardInterrupt):
            from rclpy.executors import SingleThreadedExecutor

            from depth_perception.ros.process import ros_process

            with ros_process() as stop:
                executor, node = SingleThreadedExecutor(), _create(kind)
                executor.add_node(node)
                # The node's own timer wakes this. A timeout would cost a new timer in every turn.
                while not stop.is_set():
                    executor.spin_once()
                node.close()
    except DepthPerceptionError as error:
        sys.exit(f"error: {error}")


def _create(kind: str) -> Any:
    if kind == "fusion":
        from depth_perception.ros.nodes.fusion import FusionNode

        return FusionNode()
    from depth_perception.backends.registry import default_backend
    from depth_perception.ros.inputs.camera_topics import CameraTopics
    from depth_perception.ros.inputs.realsense import RealSenseInput
    from depth_perception.ros.nodes.lifecycle import DepthNode

    return DepthNode(
        RealSenseInput if kind == "realsense" else CameraTopics, default_backend(kind != "mono")
    )


if __name__ == "__main__":
    _spin(sys.argv[1])
