"""`ddrnet` and `lapden`: a sensor's depth with less noise."""

from typing import ClassVar

import numpy as np

from depth_perception.backends.denoising.features import DenoisingInput
from depth_perception.backends.trained import TrainedStage
from depth_perception.frame import Estimate, Frame, Lazy

_BRIDGED_SIGMA = 0.05


class Ddrnet(TrainedStage):
    uses_depth = True
    FILLS_HOLES: ClassVar[bool] = False

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        given = DenoisingInput.of(before.depth, frame.rgb, self.FILLS_HOLES)
        maps = self.model(features=given.features[None])
        depth = given.corrected(maps["strengths"][0], maps["tightness"][0], maps["free"][0])
        return before.updated(depth=depth)


class Lapden(Ddrnet):
    FILLS_HOLES = True

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        after = super().__call__(frame, before)
        sigma = Lazy(lambda: before.sigma_after_filling(after.depth, np.float32(_BRIDGED_SIGMA)))
        return after.updated(sigma=sigma)
