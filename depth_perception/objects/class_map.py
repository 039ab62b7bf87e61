"""The classes of a coarse grid of pixels, and their vote over frames."""

import math
from dataclasses import dataclass, replace

import numpy as np

from depth_perception import classes
from depth_perception.camera import Camera
from depth_perception.frame import Estimate
from depth_perception.geometry.poses import transform_points
from depth_perception.navigation.rays.level_rays import sample_stride
from depth_perception.navigation.rays.ray_classification import OBSTACLE, ROBOT, RayClassification
from depth_perception.utils.arrays import Bytes, Floats, Mask

_MEMORY_S = 0.2
# Beyond this ratio of depths, a cell shows another surface than it did. Guesses vary more.
_OTHER_MEASURED, _OTHER_GUESSED = 1.05, 1.2
# A class that wins a cell starts with this share of its chance, so that it is not lost at once.
_HEAD_START = 0.6


def cell_stride(camera: Camera) -> int:
    """Objects are found on every this many pixels."""
    return 2 * sample_stride(camera)


@dataclass(frozen=True)
class ClassMap:
    """(h, w) cells, which `camera` describes.

    Attributes:
        depth: In metres.
        kinds: The kind of object, as `classes.AS_OBJECT` has it; 0 for none.
        chances: How sure the network is of that.
        same_surface: The ratio of depths within which an earlier class has a vote. It is 1 on the
            floor, where whatever moves would leave a trail.
        was_named: Whether the cell was part of a named object in the frame before.
    """

    camera: Camera
    depth: Floats
    kinds: Bytes
    chances: Floats
    same_surface: Floats
    was_named: Mask

    @classmethod
    def of(
        cls, estimate: Estimate, robot: Mask, classification: RayClassification | None = None
    ) -> "ClassMap":
        """With a `classification` of measured depth, whatever stands on the floor is an object."""
        stride = cell_stride(estimate.camera)
        grid = np.s_[::stride, ::stride]
        depth = estimate.depth[grid].copy()
        labels = (
            np.zeros(depth.shape, np.uint8) if estimate.labels is None else estimate.labels[grid]
        )
        kinds = np.where(robot[grid], 0, classes.AS_OBJECT.take(labels)).astype(np.uint8)
        # NYU's frames have an unlabelled rim, which the network learnt to call "other".
        rim = np.ones(kinds.shape, bool)
        rim[2:-2, 2:-2] = False
        kinds[rim & (kinds == classes.UNNAMED)] = 0
        if classification is not None:
            state = classification.state[::2, ::2]
            is_unlabelled = (labels == 0) | classes.FLOORS.take(labels)
            kinds[(state == OBSTACLE) & is_unlabelled] = classes.UNNAMED
            kinds[state == ROBOT] = 0
        chances = np.ones_like(depth)
        if (maps := estimate.network_maps) is not None:
            chances = maps.grid(maps.label_chances).coarsened(stride).upsample(maps.label_chances)
        camera = estimate.camera.decimated(stride)
        same_surface = np.where(estimate.measured[grid], _OTHER_MEASURED, _OTHER_GUESSED)
        same_surface[classes.FLOORS.take(labels)] = 1
        return cls(camera, depth, kinds, chances, same_surface, np.zeros(depth.shape, bool))

    def voted(self, before: "ClassMap", now_from_before: Floats, seconds: float) -> "ClassMap":
        """Each surface keeps its earlier class until another has outvoted it."""
        x, y = self.camera.slopes()
        depth = np.where(np.isfinite(self.depth), self.depth, np.float32(np.nan))
        points = np.dstack([x * depth, y[:, None] * depth, depth]).reshape(-1, 3)
        points = transform_points(np.linalg.inv(now_from_before), points)
        with np.errstate(invalid="ignore", divide="ignore"):
            rows, columns, inside = self.camera.pixels_along(points[:, :2] / points[:, 2:])
            sources = (rows * self.camera.width + columns).reshape(depth.shape)
            ratios = before.depth.take(sources) / points[:, 2].reshape(depth.shape)
        is_same = inside.reshape(depth.shape) & (ratios < self.same_surface)
        is_same &= ratios > 1 / self.same_surface
        kinds, kept = before.kinds.take(sources), math.exp(-seconds / _MEMORY_S)
        votes = np.where(kinds == self.kinds, self.chances, -self.chances)
        leads = kept * before.chances.take(sources) + (1 - kept) * votes
        stays = is_same & (leads > 0)
        fresh = np.where(is_same, max(_HEAD_START, 1 - kept) * self.chances, self.chances)
        return replace(
            self,
            kinds=np.where(stays, kinds, self.kinds),
            chances=np.where(stays, leads, fresh),
            was_named=stays & before.was_named.take(sources),
        )
