"""Tasks by the name of the network they train."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import torch

from depth_perception.errors import ConfigError, WeightsError
from depth_perception.networks.files import load_network
from depth_perception.training.config import TrainConfig
from depth_perception.training.tasks.base import Task
from depth_perception.weights import named_or_file
from depth_perception.weights.catalogue import NETWORKS


def create_task(
    data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int] | None = None
) -> Task:
    """The task, with its network initialised from the seed or from `--from`.

    `shape` overrides the config's size.
    """
    torch.manual_seed(config.seed)
    trained, held = load_network(named_or_file(config.from_)) if config.from_ else (None, {})
    if held and config.network in ("", held["network"]):
        config = replace(config, network=held["network"])
        shape = shape if shape is not None or config.grow else held["shape"]
    config = replace(config, network=config.network or "mono")
    kind: type[Task] = resolve_name(f"{__package__}.{NETWORKS[config.network].task}")
    if config.size not in kind.SHAPES:
        raise ConfigError(
            f"{config.network} has no size {config.size}: choose from {', '.join(kind.SHAPES)}"
        )
    task = kind(data, config, kind.SHAPES[config.size] if shape is None else shape)
    try:
        if trained is not None:
            task.start_from(trained)
    except RuntimeError as error:
        raise WeightsError(
            f"{config.from_} holds a {held['network']} network that does not fit "
            f"{config.network} at this size: leave out --network and --size"
        ) from error
    return task
