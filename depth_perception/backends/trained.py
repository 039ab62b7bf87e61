"""What stages with a trained network share."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from depth_perception.backends.base import Stage, StageOptions
from depth_perception.errors import WeightsError
from depth_perception.inference.model import Model, Resources
from depth_perception.inference.runtimes import open_model
from depth_perception.utils.options import option
from depth_perception.weights import shipped
from depth_perception.weights.catalogue import shipped_name


@dataclass(frozen=True)
class TrainedOptions(StageOptions):
    weights: str = option("", "This stage's model file. Empty uses the shipped model.")

    @property
    def resources(self) -> Resources:
        return Resources(self.thread_count, self.streams)

    def load(self, network: str, data_command: str = "capture MY_BAG --out rooms") -> Model:
        """`data_command` makes the network's training data, in the folder that it ends with."""
        path = Path(self.weights).expanduser() if self.weights else shipped(network)
        if not self.weights and not path.is_file():
            raise WeightsError(
                f"{network} ships no weights; make them with `depth-perception {data_command} && "
                f"depth-perception train --network {network} --data {data_command.split()[-1]} "
                f"--out {network}`, then give {network}/model.onnx as weights:= or --weights"
            )
        model = open_model(path, self, self.resources)
        if not model.description:
            raise WeightsError(
                f"{path} was not written by depth-perception: use backend onnx for it"
            )
        if (found := model.description["network"]) not in (network, shipped_name(network)):
            raise WeightsError(f"{path} holds a {found} network, not {network}")
        return model


class TrainedStage(Stage):
    """A stage around one of the networks that `train` makes."""

    Options: ClassVar[type[TrainedOptions]] = TrainedOptions
    network: ClassVar[str]
    """Its name in the catalogue."""

    def __init__(self, options: TrainedOptions) -> None:
        super().__init__(options)
        self.model = options.load(self.network)
        self.device_description = self.model.device_description
