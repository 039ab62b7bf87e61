"""A training run's whole state in one safetensors file."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from depth_perception.errors import TrainingError
from depth_perception.networks.files import load_header, load_tensors, save_tensors
from depth_perception.networks.registry import describe_network


def save_checkpoint(
    path: Path,
    modules: nn.Module,
    optimiser: torch.optim.Optimizer,
    recipe: dict[str, Any],
    step: int,
) -> None:
    tensors = dict(modules.state_dict())
    for index, state in optimiser.state_dict()["state"].items():
        tensors.update({f"optimiser.{index}.{name}": value for name, value in state.items()})
    save_tensors(path, tensors, {"recipe": recipe, "step": step})


def checkpoint_shape(path: Path, network: str) -> dict[str, int] | None:
    """The shape that a run began with, which it keeps even if the default shape has changed since.

    None if there is no checkpoint, or if it is another network's.
    """
    recipe = load_header(path)["recipe"] if path.exists() else None
    return recipe["shape"] if recipe and network in ("", recipe["network"]) else None


def load_checkpoint(
    path: Path, modules: nn.Module, optimiser: torch.optim.Optimizer, recipe: dict[str, Any]
) -> int:
    """Restore the modules and the optimiser; return the number of steps done."""
    tensors, saved = load_tensors(path)
    saved["recipe"] |= describe_network(saved["recipe"]["network"], saved["recipe"]["shape"])
    for name, value in recipe.items():
        # An option that is newer than the checkpoint is no difference.
        if saved["recipe"].get(name, value) != value:
            how = (
                "on other data"
                if name == "data"
                else f"with {name}={saved['recipe'][name]}, not {value}"
            )
            raise TrainingError(
                f"{path} was trained {how}: repeat its options to resume, or choose another --out"
            )
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key in [key for key in tensors if key.startswith("optimiser.")]:
        _, index, name = key.split(".")
        state.setdefault(int(index), {})[name] = tensors.pop(key)
    modules.load_state_dict(tensors)
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    # The file is in plain order, and a fused optimiser takes its state to be laid out as the weight is.
    for weight, own in optimiser.state.items():
        for name in (name for name in own if own[name].ndim > 1):
            own[name] = torch.empty_like(weight).copy_(own[name])
    return int(saved["step"])
