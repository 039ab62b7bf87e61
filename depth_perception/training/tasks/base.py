"""What the trainer needs to know about the thing it trains."""

import abc
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from depth_perception.networks.registry import build_network, describe_network
from depth_perception.training.config import TrainConfig
from depth_perception.utils.arrays import Array
from depth_perception.utils.options import number_or_auto

Batch = dict[str, Tensor]


class Task(abc.ABC):
    """Data, a network, its optimiser, a loss and a validation."""

    SHAPES: ClassVar[Mapping[str, Mapping[str, int]]]
    """For each `size`, where the shape differs from the network's defaults."""
    allows_bfloat16: ClassVar[bool] = True

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        self.data, self.config = data, config
        self.description = describe_network(config.network, shape)
        self.network = build_network(self.description)
        self.helpers = nn.ModuleDict()
        """Modules that train beside the network, and are no part of the model."""
        self.keep = number_or_auto("keep", config.keep, (0, 1)) or 0.0
        """With --from, that model's share in the weights saved."""
        self.progress = 0.0
        """The share of the steps that is done."""

    def start(self) -> None:  # noqa: B027
        """Load pretrained weights. Not called when a run resumes, or starts from a trained model."""

    def start_from(self, trained: nn.Module) -> None:
        """Raises RuntimeError if its weights do not fit."""
        self.network.load_state_dict(trained.state_dict())

    @abc.abstractmethod
    def optimiser(self) -> torch.optim.Optimizer:
        """With each group at its peak rate."""

    def rate_share(self) -> float:
        """The rate now, over its peak: a cosine down to 3%. The trainer adds a warm-up."""
        return 0.03 + 0.97 * (1 + math.cos(math.pi * self.progress)) / 2

    @abc.abstractmethod
    def batch(self, random: np.random.Generator) -> Batch:
        """A training batch that depends on nothing but `random`."""

    @abc.abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms; the trainer descends their sum. `batch` is on the network's device."""

    @abc.abstractmethod
    def validate(self, network: nn.Module) -> dict[str, float]:
        """Figures on held-out data, for the averaged copy of the network, which is on the CPU."""

    def finish(self, network: nn.Module) -> None:  # noqa: B027
        """Last changes to the averaged network before it is saved as the model."""

    @abc.abstractmethod
    def calibration_inputs(self) -> Iterator[dict[str, Array]]:
        """Typical single inputs by the names of `forward`'s arguments, to set INT8 ranges."""


def collate(samples: Sequence[dict[str, Array]]) -> Batch:
    return {name: torch.from_numpy(np.stack([s[name] for s in samples])) for name in samples[0]}
