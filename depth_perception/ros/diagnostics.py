"""Diagnostics: what is wrong, and how fast things go."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from depth_perception.errors import DepthPerceptionError, describe_failure
from depth_perception.navigation.safety import OTHER_CLOCK_S
from depth_perception.ros.events import publisher_events

_REPORT_EVERY_S = 1.0
_REPEAT_LOG_AFTER_S = 30.0
_WINDOW_S = 2.0
_NOTICE_S = 3.0
_NOTICED_DROPS = 15


class Diagnostics:
    """Each subject has at most one complaint. Any thread may call this."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(
            DiagnosticArray, "/diagnostics", 10, event_callbacks=publisher_events()
        )
        self._lock = threading.Lock()
        self._complaints: dict[str, tuple[bytes, str]] = {}
        self._notices: dict[str, tuple[float, str]] = {}
        self._drops: deque[float] = deque(maxlen=2 * _NOTICED_DROPS)
        self._logged: dict[str, tuple[float, str]] = {}
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._latencies: deque[tuple[float, float]] = deque(maxlen=1000)
        self._reported: tuple[float, object] = (0.0, None)
        self.state = "starting"
        self.values: dict[str, Any] = dict.fromkeys(
            ("frames_received", "frames_published", "frames_dropped", "frames_lost"), 0
        )

    def error(self, subject: str, text: str | None) -> None:
        """Complain; with None, withdraw the subject's complaint."""
        self._complain(subject, DiagnosticStatus.ERROR, text)

    def warn(self, subject: str, text: str | None) -> None:
        self._complain(subject, DiagnosticStatus.WARN, text)

    def notice(self, subject: str, text: str) -> None:
        """Something that happened and is no fault. It shows for a few seconds."""
        with self._lock:
            self._notices[subject] = (time.monotonic() + _NOTICE_S, text)

    def clear(self, *subjects: str) -> None:
        """Withdraw these complaints, or all."""
        with self._lock:
            for subject in subjects or list(self._complaints):
                self._complaints.pop(subject, None)

    @contextlib.contextmanager
    def reporting(
        self, subject: str, backend: str, is_obsolete: Callable[[], bool] = lambda: False
    ) -> Iterator[None]:
        """Turn whatever the block raises into a complaint, unless that no longer matters."""
        text = None
        try:
            yield
        except DepthPerceptionError as error:
            text = str(error)
        except Exception as error:  # A plug-in's fault must not end the node.
            text = describe_failure(backend, error)
        if not is_obsolete():
            self.error(subject, text)

    def received(self, replaced_another: bool) -> None:
        with self._lock:
            self._arrivals.append(time.monotonic())
            self._count("frames_received", 1)
            self._count("frames_dropped", replaced_another)
            if replaced_another:
                self._drops.append(self._arrivals[-1])

    def published(self, stamp_ns: int | None) -> None:
        """Count a result, and note its latency."""
        latency_ms = (self._node.get_clock().now().nanoseconds - (stamp_ns or 0)) / 1e6
        with self._lock:
            self._latencies.append((time.monotonic(), latency_ms))
            self._count("frames_published", 1)

    def report(self) -> None:
        """Publish once a second, and at once when a complaint comes or goes."""
        now = time.monotonic()
        with self._lock:
            notices = {name: text for name, (end, text) in self._notices.items() if now < end}
            subjects = (self.state, sorted(self._complaints), sorted(notices))
            if now - self._reported[0] < _REPORT_EVERY_S and subjects == self._reported[1]:
                return
            self._reported = (now, subjects)
            complaints = sorted(self._complaints.values(), reverse=True)
            values = {**self._timing(now), **self.values}
            if sum(now - moment < _WINDOW_S for moment in self._drops) > _NOTICED_DROPS:
                notices["drops"] = "frames come faster than they are done, so the newest is taken"
        texts = [text for _, text in complaints] or [self.state]
        status = DiagnosticStatus(
            level=complaints[0][0] if complaints else DiagnosticStatus.OK,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: depth",
            hardware_id=str(values.get("frame_id", "none")),
            message="; ".join([*texts, *notices.values()]),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _count(self, name: str, more: int) -> None:
        self.values[name] += more

    def _timing(self, now: float) -> dict[str, object]:
        recent = [entry for entry in self._latencies if now - entry[0] < _WINDOW_S]
        latencies = [latency for _, latency in recent if abs(latency) < 1000 * OTHER_CLOCK_S]
        unknown = "unknown: the stamps are on another clock" if recent else "unknown"
        return {
            "rate_hz": _rate([moment for moment, _ in recent]),
            "input_rate_hz": _rate(
                [moment for moment in self._arrivals if now - moment < _WINDOW_S]
            ),
            "latency_ms": f"{np.median(latencies):.1f}" if latencies else unknown,
            "latency_p95_ms": f"{np.percentile(latencies, 95):.1f}" if latencies else unknown,
        }

    def _complain(self, subject: str, level: bytes, text: str | None) -> None:
        now = time.monotonic()
        with self._lock:
            if text is None:
                self._complaints.pop(subject, None)
                return
            self._complaints[subject] = (level, text)
            # A message that differs only in its figures is the same message.
            wording = "".join(letter for letter in text if not letter.isdigit())
            then, said = self._logged.get(subject, (-np.inf, ""))
            if now - then < (_REPEAT_LOG_AFTER_S if wording == said else _REPORT_EVERY_S):
                return
            self._logged[subject] = (now, wording)
        if level == DiagnosticStatus.ERROR:
            self._node.get_logger().error(text)
        else:
            self._node.get_logger().warning(text)


def _rate(moments: list[float]) -> str:
    span = moments[-1] - moments[0] if moments else 0
    return f"{(len(moments) - 1) / span if span else 0:.1f}"
