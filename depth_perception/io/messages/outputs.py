"""The one table of what is published, for the node and for bags alike."""

from collections.abc import Callable
from dataclasses import dataclass

from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.navigation import (
    LASER_SCAN,
    RANGE,
    level_frame,
    range_message,
    scan_message,
    xyz_message,
)
from depth_perception.io.messages.objects import (
    DETECTIONS_3D,
    MARKERS,
    detections_message,
    markers_message,
)
from depth_perception.io.messages.standard import (
    CAMERA_INFO,
    IMAGE,
    POINT_CLOUD,
    Message,
    camera_info_message,
    cloud_message,
    header_message,
    image_message,
)
from depth_perception.navigation.guard import base_stop_frame, base_stop_points
from depth_perception.result import OutputGroup, Result


@dataclass(frozen=True)
class Output:
    """`build` gives the message for a frame, or None where the frame has none."""

    topic: str
    msgtype: str
    description: str
    build: Callable[[Result], Message | None]
    group: OutputGroup = OutputGroup.DEPTH


def _header(result: Result) -> Message:
    return header_message(result.estimate.stamp_ns, result.frame.frame_id)


def _level_header(result: Result) -> Message:
    return header_message(result.estimate.stamp_ns, level_frame(result.frame.frame_id))


def _navigation_cloud(topic: str, description: str) -> Output:
    def build(result: Result) -> Message:
        return xyz_message(_header(result), getattr(result.surroundings, topic))

    return Output(topic, POINT_CLOUD, description, build, OutputGroup.NAVIGATION)


def guard_message(result: Result, stamp_ns: int | None) -> Message:
    """In the optical frame; but a stop is in the robot's own, if the camera's cannot be believed."""
    surroundings, config = result.surroundings, result.config
    if base_frame := base_stop_frame(surroundings.ground_state, config):
        return xyz_message(header_message(stamp_ns, base_frame), base_stop_points(config))
    return xyz_message(header_message(stamp_ns, result.frame.frame_id), surroundings.guard)


def _depth(result: Result) -> Message:
    depth = result.estimate.depth
    in_millimetres = result.config.depth_encoding == "16UC1"
    return image_message(_header(result), metres_to_millimetres(depth) if in_millimetres else depth)


def _rectified_image(result: Result) -> Message | None:
    rgb = result.estimate.rgb
    return None if rgb is None else image_message(_header(result), rgb)


OUTPUTS = (
    Output(
        "depth/camera_info",
        CAMERA_INFO,
        "The pinhole camera of every image below.",
        lambda result: camera_info_message(_header(result), result.estimate.camera),
    ),
    Output("depth/image", IMAGE, "Depth along z: 32FC1 metres, or 16UC1 millimetres.", _depth),
    Output(
        "points",
        POINT_CLOUD,
        "An organised, coloured cloud, without the stray points between an edge and its background.",
        lambda result: cloud_message(_header(result), result.points),
    ),
    Output(
        "depth/confidence",
        IMAGE,
        "32FC1: the chance that the error is under 10%.",
        lambda result: image_message(_header(result), result.estimate.confidence),
    ),
    Output(
        "depth/preview",
        IMAGE,
        "rgb8 on a fixed scale: red is near, blue far, black unknown.",
        lambda result: image_message(_header(result), result.preview),
    ),
    Output(
        "image_rect", IMAGE, "rgb8: the colour image that depth lines up with.", _rectified_image
    ),
    Output(
        "guard",
        POINT_CLOUD,
        "For the collision monitor: obstacles, and stop points when the way is unknown.",
        lambda result: guard_message(result, result.estimate.stamp_ns),
        OutputGroup.NAVIGATION,
    ),
    Output(
        "nearest",
        RANGE,
        "The first obstacle in the corridor; max_range if clear, min_range if unknown.",
        lambda result: range_message(
            _level_header(result), result.surroundings.nearest, result.config
        ),
        OutputGroup.NAVIGATION,
    ),
    Output(
        "scan",
        LASER_SCAN,
        "The nearest obstacle or drop by bearing; +inf if free, NaN if unknown.",
        lambda result: scan_message(_level_header(result), result.scan),
        OutputGroup.NAVIGATION,
    ),
    _navigation_cloud("obstacles", "Obstacles and the edges of drops, for marking a costmap."),
    _navigation_cloud(
        "clearing", "The ends of rays that are known to be free, for clearing a costmap."
    ),
    Output(
        "objects",
        DETECTIONS_3D,
        "Class, box, distance with its variance, and track id.",
        lambda result: detections_message(_header(result), result.objects),
        OutputGroup.OBJECTS,
    ),
    Output(
        "objects/markers",
        MARKERS,
        "The same for RViz, labelled, with closing speeds.",
        lambda result: markers_message(_header(result), result.objects),
        OutputGroup.OBJECTS,
    ),
)
