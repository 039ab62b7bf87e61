"""A subscriber that notes how late each message comes, beside a camera and a node."""

import contextlib
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.io.messages.standard import CAMERA_INFO, stamp_ns
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.ros.conversion import message_class
from depth_perception.ros.dds import isolate
from depth_perception.ros.process import ros_process
from depth_perception.ros.tools.children import cli_command, node_command, running

START_TIMEOUT_S = 120
_SETTLE_S = 15
"""Long enough for a node to choose its size."""
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Listener:
    def __init__(self, topics: Sequence[str]) -> None:
        self.node, self._executor = Node("listener"), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.latencies: dict[str, dict[int, float]] = {}
        self.diagnostics: dict[str, str] = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_diagnostics, 5)
        for topic in topics:
            self.subscribe(topic)

    def subscribe(self, topic: str) -> Any:
        """To one of the node's outputs, or to the camera's `camera_info`."""
        types = {output.topic: output.msgtype for output in OUTPUTS}
        heard = self.latencies[topic] = {}
        return self.node.create_subscription(
            message_class(types.get(topic, CAMERA_INFO)),
            f"{NODE_NAME}/{topic}" if topic in types else topic,
            lambda message: _note(message, heard),
            5,
        )

    def _note_diagnostics(self, message: Any) -> None:
        self.diagnostics = {each.key: each.value for each in message.status[0].values}

    def listen(self, seconds: float, until: str = "") -> None:
        """For so long, or until something comes on that topic."""
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self.latencies.get(until):
            self._executor.spin_once(timeout_sec=0.05)

    def forget(self) -> None:
        for heard in self.latencies.values():
            heard.clear()

    def watch(self, seconds: float) -> tuple[float, list[float]]:
        """The percentage of frames whose depth and cloud both arrive, and the later one's delays."""
        self.forget()
        self.listen(seconds)
        sent = list(self.latencies["camera_info"])
        self.listen(0.5)
        depth, cloud = self.latencies["depth/image"], self.latencies["points"]
        delays = [
            max(depth[stamp], cloud[stamp]) for stamp in sent if stamp in depth and stamp in cloud
        ]
        return 100 * len(delays) / len(sent), delays

    @contextlib.contextmanager
    def settled(self, kind: str, **parameters: object) -> Iterator[psutil.Process]:
        with quiet_node(kind, **parameters) as node:
            self.forget()
            self.listen(START_TIMEOUT_S, until="points")
            self.listen(_SETTLE_S)
            yield psutil.Process(node.pid)


def _note(message: Any, into: dict[int, float]) -> None:
    stamp = stamp_ns(message.markers[0] if hasattr(message, "markers") else message)
    into[stamp] = (time.time_ns() - stamp) / 1e6


@contextlib.contextmanager
def listening(
    topics: Sequence[str] = ("camera_info", "depth/image", "points"),
) -> Iterator[Listener]:
    isolate()
    with ros_process():
        yield (listener := Listener(topics))
        listener.node.destroy_node()


def quiet_node(kind: str, **parameters: object) -> Any:
    return running(node_command(kind, parameters), **_QUIET)


def camera(folder: Path, *flags: str, rate: float = 30) -> Any:
    return running(
        cli_command("play", folder, "--loop", "--rate", rate, "--max-frames", 90, *flags), **_QUIET
    )
