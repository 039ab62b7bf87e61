"""Objects as vision_msgs, RViz markers and JSON."""

import colorsys
import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from depth_perception.frame import Detection
from depth_perception.io.messages.standard import (
    Message,
    quaternion_message,
    time_message,
    vector_message,
)
from depth_perception.objects import FoundObject

DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
MARKERS = "visualization_msgs/msg/MarkerArray"

_MARKER = "visualization_msgs/msg/Marker"
_CUBE, _TEXT, _DELETE_ALL = 1, 9, 3
# Shares of an object's distance, so that near and far labels look alike.
_SPACE_WIDTH, _LETTER_HEIGHT, _LABEL_AHEAD = 0.012, 0.03, 0.07
_MARKER_LIFETIME_NS = 5 * 10**9
_Z_VARIANCE = 14
_UPRIGHT = quaternion_message((0, 0, 0, 1))


def message_to_detections(message: Any) -> list[Detection]:
    detections = []
    for each in message.detections:
        centre, half_x, half_y = (
            each.bbox.center.position,
            each.bbox.size_x / 2,
            each.bbox.size_y / 2,
        )
        box = (centre.x - half_x, centre.y - half_y, centre.x + half_x, centre.y + half_y)
        best = max(
            (result.hypothesis for result in each.results), key=lambda h: h.score, default=None
        )
        detections.append(
            Detection(best.class_id, box, best.score) if best else Detection("obstacle", box)
        )
    return detections


def detections_message(header: Message, objects: Sequence[FoundObject]) -> Message:
    """The hypothesis's pose has the distance as z, and its variance. Objects with none are left out."""
    detections = []
    for found in objects:
        if found.centre_m is None or found.distance_sigma_m is None:
            continue
        covariance = np.zeros(36)
        covariance[_Z_VARIANCE] = found.distance_sigma_m**2
        result = Message(
            "vision_msgs/msg/ObjectHypothesisWithPose",
            hypothesis=Message(
                "vision_msgs/msg/ObjectHypothesis", class_id=found.label, score=float(found.score)
            ),
            pose=Message(
                "geometry_msgs/msg/PoseWithCovariance",
                pose=_pose((*found.centre_m[:2], found.distance_m)),
                covariance=covariance,
            ),
        )
        box = Message(
            "vision_msgs/msg/BoundingBox3D",
            center=_pose(found.centre_m),
            size=vector_message(found.size_m),
        )
        detections.append(
            Message(
                "vision_msgs/msg/Detection3D",
                header=header,
                results=[result],
                bbox=box,
                id=str(found.track_id),
            )
        )
    return Message(DETECTIONS_3D, header=header, detections=detections)


def markers_message(header: Message, objects: Sequence[FoundObject]) -> Message:
    markers = [Message(_MARKER, header=header, action=_DELETE_ALL)]
    lifetime = time_message(_MARKER_LIFETIME_NS, "builtin_interfaces/msg/Duration")
    for found in objects:
        if found.centre_m is None or found.size_m is None:
            continue
        red, green, blue = object_colour(found)
        # At the box's top front edge, since the cloud hides a label at its centre.
        (x, y, z), (_, height, depth) = found.centre_m, found.size_m
        label_at = (x, y - height / 2, z - depth / 2 - _LABEL_AHEAD * z)
        # Without a scale.x, RViz makes a space a metre wide.
        letters = (_SPACE_WIDTH * z, 0.0, _LETTER_HEIGHT * z)
        parts = (
            (_CUBE, "boxes", 0.25, found.centre_m, [max(side, 0.01) for side in found.size_m], ""),
            (_TEXT, "labels", 1.0, label_at, letters, caption(found)),
        )
        for kind, group, alpha, position, scale, text in parts:
            colour = Message("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=alpha)
            shape = {
                "type": kind,
                "pose": _pose(position),
                "scale": vector_message(scale),
                "text": text,
            }
            markers.append(
                Message(
                    _MARKER,
                    header=header,
                    ns=group,
                    id=found.track_id,
                    color=colour,
                    lifetime=lifetime,
                    **shape,
                )
            )
    return Message(MARKERS, markers=markers)


def json_lines(frame: str, objects: Sequence[FoundObject]) -> str:
    def rounded(value: Any) -> Any:
        if isinstance(value, tuple):
            return [rounded(part) for part in value]
        return round(value, 3) if isinstance(value, float) else value

    names = [field.name for field in dataclasses.fields(FoundObject)]
    rows = (
        {"format": 1, "frame": frame, **{name: rounded(getattr(found, name)) for name in names}}
        for found in objects
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


def caption(found: FoundObject) -> str:
    distance = "?" if found.distance_m is None else f"{found.distance_m:.1f} m"
    is_moving = found.closing_speed_mps is not None and abs(found.closing_speed_mps) >= 0.1
    return f"{found.label} {distance}" + (
        f", closing at {found.closing_speed_mps:.1f} m/s" if is_moving else ""
    )


def object_colour(found: FoundObject) -> tuple[float, float, float]:
    """Red, green and blue from 0 to 1; golden-ratio hues keep neighbouring ids apart."""
    return colorsys.hsv_to_rgb((found.track_id or 0) * 0.618 % 1, 0.7, 1.0)


def _pose(position: Any) -> Message:
    return Message(
        "geometry_msgs/msg/Pose",
        position=vector_message(position, "geometry_msgs/msg/Point"),
        orientation=_UPRIGHT,
    )
