"""A stream's objects, from whichever source is chosen."""

import dataclasses
from collections.abc import Iterator

from depth_perception.camera import Camera
from depth_perception.camera.rectification import rectifier
from depth_perception.config import ObjectConfig
from depth_perception.frame import Detection, Estimate, Frame
from depth_perception.navigation.rays.ray_classification import RayClassification
from depth_perception.objects.boxes import object_in_box
from depth_perception.objects.class_map import ClassMap, cell_stride
from depth_perception.objects.detector import detect
from depth_perception.objects.found import FoundObject
from depth_perception.objects.instances import find_instances
from depth_perception.objects.motion.keyframes import KeyframeMotion, Step
from depth_perception.objects.tracking import ObjectTracker
from depth_perception.utils.arrays import Mask


class ObjectFinder:
    """Finds each frame's objects with the help of the frames before, and tracks them."""

    def __init__(self, numbers: Iterator[int]) -> None:
        """Sharing the track `numbers` with an earlier finder keeps an id from being used twice."""
        self._numbers = numbers
        self._restart(None)

    def _restart(self, camera: Camera | None) -> None:
        self._camera, self._stamp_ns, self._tracker = camera, 0, ObjectTracker(self._numbers)
        self._motion = KeyframeMotion()
        self._classed: ClassMap | None = None

    def update(
        self,
        frame: Frame,
        estimate: Estimate,
        robot: Mask,
        classification: RayClassification | None,
        config: ObjectConfig,
    ) -> list[FoundObject]:
        """The next frame's objects. Boxes that come with the frame win over `config`.

        Args:
            frame: With its `detections`, if it has any.
            estimate: The depth and labels that the objects are measured in.
            robot: (H, W) bool, true where the camera sees the robot itself.
            classification: Of measured depth. With it, whatever stands on the floor is an object.
            config: Where objects come from.
        """
        camera, stamp_ns = estimate.camera, frame.stamp_ns or 0
        if not 0 < self._stamp_ns < stamp_ns or camera != self._camera:
            self._restart(camera)
        seconds = (stamp_ns - self._stamp_ns) / 1e9 if self._stamp_ns else 0.0
        step, classed = Step(), None
        if stamp_ns:
            step = self._motion.update(estimate, robot, cell_stride(camera), seconds)

        if is_labelled := uses_labels(frame, config):
            classed = ClassMap.of(estimate, robot, classification)
            if step.now_from_before is not None and self._classed and estimate.labels is not None:
                classed = classed.voted(self._classed, step.now_from_before, seconds)
            instances = find_instances(estimate, classed)
            found = instances.objects
            classed = dataclasses.replace(classed, was_named=instances.named)
        else:
            found = [object_in_box(box, estimate, robot) for box in _boxes(frame, estimate, config)]

        self._stamp_ns, self._classed = stamp_ns, classed
        return self._tracker.update(found, camera, step, must_confirm=is_labelled)


def uses_labels(frame: Frame, config: ObjectConfig) -> bool:
    """Whether this frame's objects come from per-pixel classes, and not from boxes."""
    return frame.detections is None and config.source == "labels"


def _boxes(frame: Frame, estimate: Estimate, config: ObjectConfig) -> list[Detection]:
    """In pixels of the rectified image."""
    if frame.detections is not None:
        lens = rectifier(frame.camera)
        return [dataclasses.replace(each, box=lens.box(each.box)) for each in frame.detections]
    if config.source == "detector" and estimate.rgb is not None:
        return detect(config.detector, estimate.rgb, config.min_score)
    return []
