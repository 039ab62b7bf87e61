"""A frame's objects, from whichever source is chosen."""

import dataclasses
from collections.abc import Callable, Iterator

from depth_perception.camera.rectification import rectifier
from depth_perception.config import ObjectConfig
from depth_perception.frame import Detection, Estimate, Frame
from depth_perception.navigation.ray_classification import RayClassification
from depth_perception.objects.boxes import object_in_box
from depth_perception.objects.detector import detect
from depth_perception.objects.found import FoundObject
from depth_perception.objects.instances import find_instances
from depth_perception.objects.tracking import Tracker
from depth_perception.utils.arrays import Mask


class ObjectFinder:
    def __init__(self, config: ObjectConfig, track_numbers: Iterator[int]) -> None:
        self._config, self._track = config, Tracker(track_numbers)

    def __call__(
        self,
        frame: Frame,
        estimate: Estimate,
        robot: Mask,
        survey: Callable[[], RayClassification | None],
        now_s: float,
    ) -> list[FoundObject]:
        """Boxes that come with the frame win over any other source."""
        config = self._config
        if frame.detections is not None:
            lens = rectifier(frame.camera)
            boxes = [dataclasses.replace(each, box=lens.box(each.box)) for each in frame.detections]
        elif config.source == "detector" and estimate.rgb is not None:
            boxes = detect(config.detector, estimate.rgb, config.min_score)
        elif config.source == "labels":
            return self._track(find_instances(estimate, robot, survey()).objects, now_s)
        else:
            boxes = list[Detection]()
        return self._track([object_in_box(box, estimate, robot) for box in boxes], now_s)
