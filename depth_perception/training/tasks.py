"""Tasks by the name of the network they train."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from depth_perception.errors import ConfigError
from depth_perception.training import published, three_views
from depth_perception.training.config import TrainConfig
from depth_perception.training.denoising import DdrnetTask, LapdenTask
from depth_perception.training.mono import MonoAccurateTask, MonoTask
from depth_perception.training.task import Task, starting_point

_TASKS: dict[str, type[Task]] = {
    "mono": MonoTask,
    "mono_accurate": MonoAccurateTask,
    "ddrnet": DdrnetTask,
    "lapden": LapdenTask,
    "resnet_unet": published.ResnetUnetTask,
    "dense_autoencoder": published.DenseAutoencoderTask,
    "pix2pix": published.Pix2pixTask,
    "mobilenet_dilated": published.MobilenetDilatedTask,
    "semantic_pac": published.SemanticPacTask,
    "pix2vox": three_views.Pix2voxTask,
    "zgan": three_views.ZganTask,
    "d3net": three_views.D3netTask,
}


def create_task(
    data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int] | None = None
) -> Task:
    """The task, with its network initialised from the seed. `shape` overrides the config's size."""
    torch.manual_seed(config.seed)
    if (started := starting_point(config)) and config.network in ("", started[1]["network"]):
        config, shape = replace(config, network=started[1]["network"]), started[1]["shape"]
    config = replace(config, network=config.network or "mono")
    task = _TASKS[config.network]
    if config.size not in task.SHAPES:
        raise ConfigError(
            f"{config.network} has no size {config.size}: choose from {', '.join(task.SHAPES)}"
        )
    return task(data, config, task.SHAPES[config.size] if shape is None else shape)
