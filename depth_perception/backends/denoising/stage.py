"""`ddrnet` and `lapden`: a sensor's depth with less noise."""

from typing import ClassVar

import numpy as np

from depth_perception.backends.base import Stage
from depth_perception.backends.denoising.features import DenoisingInput
from depth_perception.backends.trained import TrainedOptions
from depth_perception.frame import Estimate, Frame, Lazy

_BRIDGED_SIGMA = 0.05


class Ddrnet(Stage):
    Options = TrainedOptions
    uses_depth = True
    NETWORK: ClassVar[str] = "ddrnet"
    FILLS_HOLES: ClassVar[bool] = False

    def __init__(self, options: TrainedOptions) -> None:
        super().__init__(options)
        self._model = options.load(self.NETWORK)
        self.device_description = self._model.device_description

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        given = DenoisingInput.of(before.depth, frame.rgb, self.FILLS_HOLES)
        maps = self._model(features=given.features[None])
        depth = given.corrected(maps["strengths"][0], maps["tightness"][0], maps["free"][0])
        return before.updated(depth=depth)


class Lapden(Ddrnet):
    NETWORK, FILLS_HOLES = "lapden", True

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        after = super().__call__(frame, before)
        sigma = Lazy(lambda: before.sigma_after_filling(after.depth, np.float32(_BRIDGED_SIGMA)))
        return after.updated(sigma=sigma)
