"""What the pipeline makes of one frame."""

import enum
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depth_perception.config import PipelineConfig
from depth_perception.errors import ConfigError
from depth_perception.filters.scale import Scale
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.cloud import depth_to_cloud, mark_measured
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.navigation.outputs import NavigationOutputs
from depth_perception.navigation.safety import SafetyState
from depth_perception.navigation.scan import Scan
from depth_perception.objects import FoundObject
from depth_perception.problems import Problem
from depth_perception.utils.arrays import Array, Bytes, Mask


class OutputGroup(enum.Enum):
    """What a pipeline can be asked for."""

    DEPTH = "depth"
    """`estimate`, `points` and `preview`. Every result has these."""
    NAVIGATION = "navigation"
    """`safety`, `scan` and `surroundings`."""
    OBJECTS = "objects"
    """`objects`."""


@dataclass(frozen=True, eq=False)
class Result:
    """One frame's outputs. Reading them changes nothing, in any order and on any thread.

    Attributes:
        frame: The input.
        estimate: Depth in metres, after its scale is corrected and it is filtered over time.
        config: The settings that it was made with.
        is_monocular: Whether the depth is estimated from colour alone.
        scale: The `Scale` by which depth from colour was corrected.
        robot: (H, W) bool, true where the camera sees the robot itself.
        stream_problem: Why the frame may not show the present: it is late, or a repeat.
    """

    frame: Frame
    estimate: Estimate
    config: PipelineConfig
    is_monocular: bool
    scale: Scale
    robot: Mask
    stream_problem: Problem | None
    _navigation: NavigationOutputs | None
    _objects: list[FoundObject] | None

    @cached_property
    def points(self) -> Array:
        """An organised cloud of every `cloud.decimation`th pixel, in metres in the optical frame.

        It is an (h, w) structured array with the float32 fields x, y, z, rgb (packed, as in PCL) and,
        from a depth sensor, measured.
        """
        estimate, cloud = self.estimate, self.config.cloud
        rgb = estimate.rgb
        if rgb is None:
            rgb = np.full((*estimate.camera.shape, 3), 128, np.uint8)
        points = depth_to_cloud(
            estimate.depth, rgb, estimate.camera, cloud.decimation, cloud.min_range, cloud.max_range
        )
        if self.is_monocular:
            return points
        return mark_measured(points, estimate.measured[:: cloud.decimation, :: cloud.decimation])

    @cached_property
    def preview(self) -> Bytes:
        """Depth as an (H, W, 3) uint8 RGB picture."""
        return depth_to_preview(
            self.estimate.depth, self.config.preview.near, self.config.preview.far
        )

    @property
    def surroundings(self) -> NavigationOutputs:
        """The clouds, the scan and the camera's pose, for a navigation stack."""
        if self._navigation is None:
            raise _not_asked_for(OutputGroup.NAVIGATION)
        return self._navigation

    @property
    def safety(self) -> SafetyState:
        """Go or stop, and why."""
        return self.surroundings.safety

    @property
    def scan(self) -> Scan:
        """The nearest obstacle or drop by bearing, in the level frame at the camera."""
        return self.surroundings.scan

    @property
    def objects(self) -> list[FoundObject]:
        """The tracked objects, with metres in the optical frame."""
        if self._objects is None:
            raise _not_asked_for(OutputGroup.OBJECTS)
        return self._objects


def _not_asked_for(group: OutputGroup) -> ConfigError:
    return ConfigError(f"this result has no {group.value}: add it to the Pipeline's outputs")
