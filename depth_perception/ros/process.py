"""A ROS process's start and clean end."""

import contextlib
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import rclpy

from depth_perception.ros.arguments import init_rclpy
from depth_perception.ros.dds import large_message_settings
from depth_perception.utils.atomic import make_writable


@contextlib.contextmanager
def ros_process() -> Iterator[threading.Event]:
    """Initialise rclpy, and yield an event that SIGINT and SIGTERM set.

    rclpy's own handlers would end the context under threads that are still publishing.
    """
    stop = threading.Event()
    before = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    os.environ.update(large_message_settings(os.environ))
    _find_log_folder()
    init_rclpy(sys.argv)
    try:
        yield stop
    finally:
        rclpy.shutdown()
        # A terminal and `ros2 launch` may each send one; the second must not cut the end short.
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if stop.is_set() else handler)


def _find_log_folder() -> None:
    """rclpy does not start if it cannot write its log, as under a read-only home."""
    if os.environ.get("ROS_LOG_DIR"):
        return
    folder = Path(os.path.expanduser(os.environ.get("ROS_HOME") or "~/.ros"), "log")
    if not make_writable(folder):
        os.environ["ROS_LOG_DIR"] = tempfile.mkdtemp(prefix="ros_log_")
