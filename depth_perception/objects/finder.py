"""A frame's objects, from whichever source is chosen."""

import dataclasses

from depth_perception.camera.rectification import rectifier
from depth_perception.config import ObjectConfig
from depth_perception.frame import Estimate, Frame
from depth_perception.navigation.rays.ray_classification import RayClassification
from depth_perception.objects.boxes import object_in_box
from depth_perception.objects.detector import detect
from depth_perception.objects.found import FoundObject
from depth_perception.objects.instances import find_instances
from depth_perception.utils.arrays import Mask


def find_objects(
    frame: Frame,
    estimate: Estimate,
    robot: Mask,
    classification: RayClassification | None,
    config: ObjectConfig,
) -> list[FoundObject]:
    """One frame's objects, not yet tracked. Boxes that come with the frame win over `config`.

    Args:
        frame: With its `detections`, if it has any.
        estimate: The depth and labels that the objects are measured in.
        robot: (H, W) bool, true where the camera sees the robot itself.
        classification: Of measured depth. With it, whatever stands on the floor is an object.
        config: Where objects come from.
    """
    if uses_labels(frame, config):
        return find_instances(estimate, robot, classification).objects
    boxes = []
    if frame.detections is not None:
        lens = rectifier(frame.camera)
        boxes = [dataclasses.replace(each, box=lens.box(each.box)) for each in frame.detections]
    elif config.source == "detector" and estimate.rgb is not None:
        boxes = detect(config.detector, estimate.rgb, config.min_score)
    return [object_in_box(box, estimate, robot) for box in boxes]


def uses_labels(frame: Frame, config: ObjectConfig) -> bool:
    """Whether this frame's objects come from per-pixel classes, and not from boxes."""
    return frame.detections is None and config.source == "labels"
