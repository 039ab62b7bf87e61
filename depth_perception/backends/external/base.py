"""What stages around other people's models share: metres where they give them, and never otherwise."""

import abc
from dataclasses import replace

import numpy as np

from depth_perception.backends.base import Stage
from depth_perception.backends.image_quality import image_quality_problem
from depth_perception.backends.mono.network import run_network
from depth_perception.backends.trained import TrainedOptions
from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate, Frame, Lazy
from depth_perception.geometry.alignment import inverse_to_depth
from depth_perception.problems import Problem
from depth_perception.utils.arrays import Floats

OUTPUTS = ("metres", "relative", "inverse")
OUTPUTS_HELP = (
    "metres, relative (depth of unknown scale) or inverse (its reciprocal, as from MiDaS)"
)


class ExternalModelStage(Stage):
    def __init__(self, options: TrainedOptions, output: str) -> None:
        super().__init__(options)
        self._output = output
        # Inverse depth has an unknown shift too, which bends a scene, and which no scale anchor finds.
        if output == "inverse":
            self._mono = replace(options, weights="", runtime="auto").load("mono")

    @abc.abstractmethod
    def predict(self, frame: Frame) -> Floats:
        """The model's output at the image's size."""

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        assert frame.rgb is not None
        if problem := image_quality_problem(frame.rgb, frame.camera):
            return before.refused(problem)
        depth = self._unshifted(frame) if self._output == "inverse" else self.predict(frame)
        if depth is None or not (is_known := np.isfinite(depth) & (depth > 0)).any():
            return before.refused("the model gives no usable depth: check its weights and options")
        depth = np.where(is_known, depth, np.float32(np.nan))
        if self._output != "metres":
            return before.guessed(depth=np.full_like(depth, np.nan), relative=depth)
        return before.guessed(depth=depth, sigma=Lazy(lambda: depth * 0 + UNCALIBRATED_SIGMA))

    def _unshifted(self, frame: Frame) -> Floats | None:
        assert frame.rgb is not None
        maps = run_network(self._mono, frame.rgb, frame.camera)
        if isinstance(maps, Problem):
            return None
        return inverse_to_depth(self.predict(frame), maps.upsampled(np.exp(maps.log_depth)))
