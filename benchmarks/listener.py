"""A subscriber that notes how late each message comes, beside a camera and a node."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from depth_perception.io.messages import CAMERA_INFO, IMAGE, POINT_CLOUD, stamp_ns
from depth_perception.ros.children import cli_command, node_command, running
from depth_perception.ros.conversion import message_class
from depth_perception.ros.dds import isolate
from depth_perception.ros.process import ros_process

START_TIMEOUT_S = 120
_SETTLE_S = 2
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Listener:
    def __init__(self) -> None:
        self.node, self._executor = Node("listener"), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.latencies: dict[str, dict[int, float]] = {}
        for topic, msgtype in (
            ("camera_info", CAMERA_INFO),
            ("depth_perception/depth/image", IMAGE),
            ("depth_perception/points", POINT_CLOUD),
        ):
            heard = self.latencies[topic.rpartition("/")[2]] = {}
            self.node.create_subscription(
                message_class(msgtype), topic, lambda message, into=heard: _note(message, into), 5
            )

    def listen(self, seconds: float, until: str = "") -> None:
        """For so long, or until something comes on the topic with that last name."""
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
        depth, cloud = self.latencies["image"], self.latencies["points"]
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
    into[stamp_ns(message)] = (time.time_ns() - stamp_ns(message)) / 1e6


@contextlib.contextmanager
def listening() -> Iterator[Listener]:
    isolate()
    with ros_process():
        yield (listener := Listener())
        listener.node.destroy_node()


def quiet_node(kind: str, **parameters: object) -> Any:
    return running(node_command(kind, parameters), **_QUIET)


def camera(folder: Path, *flags: str, rate: float = 30) -> Any:
    return running(
        cli_command("play", folder, "--loop", "--rate", rate, "--max-frames", 90, *flags), **_QUIET
    )
