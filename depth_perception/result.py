"""A frame's estimate and what follows from it. Each product is computed when first read."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception.config import PipelineConfig
from depth_perception.filters.scale import Scale
from depth_perception.frame import Detection, Estimate, Frame, Lazy
from depth_perception.geometry.cloud import depth_to_cloud, mark_measured
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.ground.estimator import GroundPose
from depth_perception.navigation.outputs import NavigationOutputs, UnknownNavigationOutputs
from depth_perception.navigation.ray_classification import RayClassification
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.navigation.scan import Scan
from depth_perception.objects import FoundObject
from depth_perception.utils.arrays import Array, Bytes, Mask


@dataclass
class Result:
    frame: Frame
    estimate: Estimate
    config: PipelineConfig
    scale: Scale | None
    """How a monocular depth was corrected; None for a sensor's."""
    _ground: Lazy[GroundPose | str]
    _body: RobotBody
    _find_objects: Callable[
        [Frame, Estimate, Mask, Callable[[], RayClassification | None]], list[FoundObject]
    ]
    fault: str | None = None
    """Something wrong with the stream, which makes the surroundings unknown."""

    @cached_property
    def points(self) -> Array:
        """An organised cloud with fields x, y, z, rgb and, from a depth sensor, measured."""
        estimate, cloud = self.estimate, self.config.cloud
        rgb = estimate.rgb
        if rgb is None:
            rgb = np.full((*estimate.camera.shape, 3), 128, np.uint8)
        points = depth_to_cloud(
            estimate.depth, rgb, estimate.camera, cloud.decimation, cloud.min_range, cloud.max_range
        )
        if self.scale is not None:
            return points
        return mark_measured(points, estimate.measured[:: cloud.decimation, :: cloud.decimation])

    @cached_property
    def preview(self) -> Bytes:
        """Depth as an HxWx3 RGB picture."""
        return depth_to_preview(
            self.estimate.depth, self.config.preview.near, self.config.preview.far
        )

    @cached_property
    def surroundings(self) -> NavigationOutputs | UnknownNavigationOutputs:
        """`obstacles`, `clearing`, `guard`, `scan`, `nearest`, `ground` and `stop_reason`."""
        ground, hfov_deg = self._ground.get(), self.estimate.camera.hfov_deg
        problem = self.fault or self.estimate.problem
        if isinstance(ground, str):
            return UnknownNavigationOutputs(problem or ground, None, hfov_deg, self.config)
        if problem:
            return UnknownNavigationOutputs(problem, ground, hfov_deg, self.config)
        return NavigationOutputs(
            self.estimate, ground, self.scale, self.robot, self._body, self.config
        )

    @property
    def scan(self) -> Scan:
        return self.surroundings.scan

    @cached_property
    def objects(self) -> list[FoundObject]:
        """Read them in frame order, since they are tracked."""
        return self._find_objects(
            self.frame,
            self.estimate,
            self.robot,
            lambda: self.surroundings.survey if self.scale is None else None,
        )

    def with_detections(self, detections: Sequence[Detection]) -> "Result":
        """The same result, with objects from boxes that came later."""
        return dataclasses.replace(
            self, frame=dataclasses.replace(self.frame, detections=detections)
        )

    @property
    def robot(self) -> Mask:
        """Where the camera sees the robot itself."""
        return self._body.in_image(self.frame.camera)
