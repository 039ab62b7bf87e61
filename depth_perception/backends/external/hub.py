"""`hub`: a depth model from the Hugging Face hub, or from a folder."""

from dataclasses import dataclass

from depth_perception.backends.external.base import OUTPUTS, OUTPUTS_HELP, ExternalModelStage
from depth_perception.backends.trained import TrainedOptions
from depth_perception.errors import ConfigError, needs_extra
from depth_perception.frame import Frame
from depth_perception.utils.arrays import Floats
from depth_perception.utils.options import option

DEFAULT_MODEL = "depth-anything/Depth-Anything-V2-Metric-Indoor-Small-hf"


@dataclass(frozen=True)
class HubOptions(TrainedOptions):
    weights: str = option(DEFAULT_MODEL, "A transformers depth model: its hub id or folder.")
    output: str = option(
        "auto",
        f"What it gives: {OUTPUTS_HELP}. auto reads that from it.",
        choices=("auto", *OUTPUTS),
    )


class Hub(ExternalModelStage):
    Options = HubOptions

    def __init__(self, options: HubOptions) -> None:
        if options.runtime == "onnxruntime":
            raise ConfigError("hub runs on torch or openvino; for an ONNX file, use backend onnx")
        with needs_extra("hub"):
            from depth_perception.inference.hub_model import HubModel
        self._model = HubModel(
            options.weights or DEFAULT_MODEL,
            options.device,
            options.thread_count,
            convert=options.runtime == "openvino",
        )
        output = self._model.output if options.output == "auto" else options.output
        if output is None:
            raise ConfigError(
                f"{options.weights} does not say what it gives: set hub.output to {OUTPUTS_HELP}"
            )
        super().__init__(options, output)
        self.device_description = self._model.device_description

    def predict(self, frame: Frame) -> Floats:
        assert frame.rgb is not None
        return self._model(frame.rgb, frame.camera.hfov_deg)
