"""Where an image shows floor, for depth from colour. A model cannot vouch for itself without labels."""

from functools import cached_property

import numpy as np

from depth_perception import classes
from depth_perception.backends import Backend, load_backend
from depth_perception.frame import Estimate, Frame
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats

_PATCHES = 63


class FloorWitness:
    """Asks `mono` about the images of a backend that gives no labels. It is loaded on first use."""

    def floor_chance(self, estimate: Estimate, stride: int) -> Floats | Problem:
        """(h, w) from 0 to 1, for every `stride`th pixel; or why the scene cannot be checked."""
        if estimate.network_maps is None and estimate.labels is None:
            estimate = self._mono(Frame(estimate.camera, estimate.rgb))
            if estimate.problem is not None:
                return Problem(
                    Cause.UNFAMILIAR_SCENE,
                    "nothing confirms that this model suits the scene, so it clears no space: "
                    "publish ranges on anchor/scan",
                )
        if estimate.network_maps is not None:
            chance: Floats = estimate.network_maps.floor_chance(stride)
            return chance
        assert estimate.labels is not None
        return classes.FLOORS.take(estimate.labels[::stride, ::stride]).astype(np.float32)

    @cached_property
    def _mono(self) -> Backend:
        return load_backend("mono", patches=_PATCHES)
