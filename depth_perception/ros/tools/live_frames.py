"""A camera's topics as a plain stream of frames, for commands that are no depth node."""

import functools
from collections import deque
from collections.abc import Callable, Iterator

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from depth_perception.config import NodeConfig
from depth_perception.errors import DepthPerceptionError, InputError
from depth_perception.frame import Frame
from depth_perception.io.topic_names import camera_remappings
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.camera_topics import CameraTopics
from depth_perception.ros.process import ros_process
from depth_perception.ros.transforms import Transforms

_POLL_S = 0.1


def live_frames(config: NodeConfig, topics: dict[str, str]) -> Iterator[Callable[[], Frame]]:
    """The newest aligned colour and depth, until a signal comes. Faults are logged, and waited out."""
    rules = [word for pair in camera_remappings(topics) for word in ("-r", ":=".join(pair))]
    with ros_process() as stop:
        node = Node("depth_capture", cli_args=["--ros-args", *rules])
        diagnostics, executor = Diagnostics(node), SingleThreadedExecutor()
        waiting: deque[Callable[[], Frame]] = deque(maxlen=1)
        try:
            camera = CameraTopics(node, diagnostics, Transforms(node), waiting.append)
            camera.open(config, with_depth=True)
            node.create_timer(_POLL_S, camera.check)
            executor.add_node(node)
            while not stop.is_set():
                executor.spin_once(timeout_sec=_POLL_S)
                if waiting:
                    yield functools.partial(_reported, waiting.pop(), diagnostics)
        finally:
            node.destroy_node()


def _reported(load: Callable[[], Frame], diagnostics: Diagnostics) -> Frame:
    """What is missing, such as TF or CameraInfo, may yet come: it spoils this frame alone."""
    try:
        return load()
    except DepthPerceptionError as error:
        diagnostics.error("frame", str(error))
        raise InputError(str(error)) from error
