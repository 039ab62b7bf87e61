"""What stages with a trained network share."""

from dataclasses import dataclass
from pathlib import Path

from depth_perception.backends.base import StageOptions
from depth_perception.errors import WeightsError
from depth_perception.inference.model import Model, Resources
from depth_perception.inference.runtimes import open_model
from depth_perception.utils.options import option
from depth_perception.weights import shipped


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
        if (found := model.description["network"]) != network:
            raise WeightsError(f"{path} holds a {found} network, not {network}")
        return model
