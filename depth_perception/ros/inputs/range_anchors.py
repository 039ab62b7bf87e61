"""Ranges from another sensor, to anchor a monocular backend's scale."""

import dataclasses
import functools
from typing import Any

from rclpy.node import Node

from depth_perception.errors import DepthPerceptionError, InputError
from depth_perception.frame import Frame
from depth_perception.geometry.poses import transform_points
from depth_perception.io.messages.assembly import frame_id_of
from depth_perception.io.messages.navigation import LASER_SCAN, message_to_points
from depth_perception.io.messages.standard import POINT_CLOUD, stamp_ns
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.subscription import AdaptiveSubscription
from depth_perception.ros.transforms import Transforms

_TOPICS = {"anchor/scan": LASER_SCAN, "anchor/points": POINT_CLOUD}
_OLDEST_NS = 250_000_000
_MOST_POINTS = 5000


class RangeAnchors:
    def __init__(self, node: Node, diagnostics: Diagnostics, transforms: Transforms) -> None:
        self._diagnostics, self._transforms = diagnostics, transforms
        self._latest: tuple[str, Any] | None = None
        self._subscriptions = [
            AdaptiveSubscription(node, msgtype, topic, functools.partial(self._receive, topic))
            for topic, msgtype in _TOPICS.items()
        ]

    def add_to(self, frame: Frame) -> Frame:
        """The frame with the latest ranges in its own axes, if they are of the same moment."""
        if self._latest is None:
            return frame
        topic, message = self._latest
        try:
            if (gap_ns := abs(stamp_ns(message) - (frame.stamp_ns or 0))) > _OLDEST_NS:
                raise InputError(f"the last message is {gap_ns / 1e9:.1f} s from the image's stamp")
            points = message_to_points(message, topic)
            points = points[:: len(points) // _MOST_POINTS + 1]
            if (source := frame_id_of(message)) != frame.frame_id:
                points = transform_points(
                    self._transforms.lookup(frame.frame_id, source, frame.stamp_ns or 0), points
                )
        except DepthPerceptionError as error:
            self._diagnostics.warn("anchor", f"{topic} is not used: {error}")
            return frame
        self._diagnostics.warn("anchor", None)
        return dataclasses.replace(frame, anchor_points=points)

    def check(self) -> None:
        for subscription in self._subscriptions:
            subscription.follow_publishers()

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()

    def _receive(self, topic: str, message: Any) -> None:
        self._latest = (topic, message)
