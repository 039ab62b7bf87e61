"""The product's own executables as child processes."""

import contextlib
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from typing import Any


def node_command(
    kind: str, parameters: Mapping[str, object] | None = None, *ros_arguments: str
) -> list[str]:
    """`kind` is mono, rgbd, stereo, realsense or fusion."""
    given = [
        word for name, value in (parameters or {}).items() for word in ("-p", f"{name}:={value}")
    ]
    return [
        sys.executable,
        "-m",
        "depth_perception.ros.main",
        kind,
        "--ros-args",
        *given,
        *ros_arguments,
    ]


def cli_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "depth_perception", *map(str, arguments)]


@contextlib.contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Start a process; on leaving, interrupt it, and kill it if it does not end."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
