"""`onnx`: the user's own network, with one image in and a depth map out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception.backends.external.base import OUTPUTS, OUTPUTS_HELP, ExternalModelStage
from depth_perception.backends.trained import TrainedOptions
from depth_perception.camera import Camera
from depth_perception.camera.view import downsample, resize_nearest
from depth_perception.errors import ConfigError, WeightsError
from depth_perception.frame import Frame
from depth_perception.inference.runtimes import open_model
from depth_perception.utils.arrays import Floats
from depth_perception.utils.options import option

_MEANS_AND_SPREADS = {
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "unit": (0, 255),
    "bytes": (0, 1),
}
_INPUTS_HELP = "imagenet (standardised as for ImageNet), unit (0 to 1) or bytes (0 to 255)"


@dataclass(frozen=True)
class OnnxOptions(TrainedOptions):
    weights: str = option("", "An ONNX file, or OpenVINO's .xml.")
    output: str = option("", f"What its first output is: {OUTPUTS_HELP}.", choices=("", *OUTPUTS))
    input: str = option(
        "", f"The RGB values it takes: {_INPUTS_HELP}.", choices=("", *_MEANS_AND_SPREADS)
    )
    size: int = option(448, "The input's longer side, if the file leaves it free.", (8, 8192))
    multiple: int = option(32, "What both free sides must be a multiple of.", (1, 512))


class OnnxFile(ExternalModelStage):
    Options = OnnxOptions
    options: OnnxOptions

    def __init__(self, options: OnnxOptions) -> None:
        if not options.weights:
            raise ConfigError("backend onnx needs weights: the path of your model")
        self._path = path = Path(options.weights).expanduser()
        self._model = open_model(path, options, options.resources, is_ours=False)
        if network := self._model.description.get("network"):
            raise WeightsError(f"{path} holds a {network} network: use backend {network}")
        (self._input, shape), *others = self._model.input_shapes.items()
        if others or len(shape) != 4 or 3 not in (shape[1], shape[3]) or shape[0] not in (1, None):
            raise WeightsError(
                f"{path} takes {self._model.input_shapes}, not one 1x3xHxW or 1xHxWx3 image"
            )
        unstated = [
            f"onnx.{name} to {choices}"
            for name, choices in (("output", OUTPUTS_HELP), ("input", _INPUTS_HELP))
            if not getattr(options, name)
        ]
        if unstated:
            raise ConfigError(
                f"{path} does not say what it takes or gives: set {', and '.join(unstated)}"
            )
        self._has_planes = shape[1] == 3
        self._sides = shape[2:] if self._has_planes else shape[1:3]
        super().__init__(options, options.output)
        self.device_description = self._model.device_description

    def predict(self, frame: Frame) -> Floats:
        assert frame.rgb is not None
        height, width = self._input_sides(frame.camera)
        mean, spread = (
            np.array(each, np.float32) for each in _MEANS_AND_SPREADS[self.options.input]
        )
        image = (downsample(frame.rgb, width, height) - mean) / spread
        image = np.ascontiguousarray(image.transpose(2, 0, 1) if self._has_planes else image)
        try:
            found = next(iter(self._model(**{self._input: image[None]}).values())).squeeze()
        except Exception as error:  # Each runtime has error types of its own.
            raise WeightsError(
                f"{self._path} fails on a {width}x{height} image: see onnx.size and onnx.multiple"
            ) from error
        if found.ndim != 2:
            raise WeightsError(f"{self._path} gives an array of {found.shape}, not a depth map")
        # Blending would put points in the air between an object and the wall behind it.
        return resize_nearest(found.astype(np.float32), frame.camera)

    def _input_sides(self, camera: Camera) -> list[int]:
        step, scale = self.options.multiple, self.options.size / max(camera.shape)
        return [
            fixed or step * max(round(side * scale / step), 1)
            for fixed, side in zip(self._sides, camera.shape, strict=True)
        ]
