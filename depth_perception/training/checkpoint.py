"""A training run's whole state in one safetensors file."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from depth_perception.errors import TrainingError
from depth_perception.networks.files import load_tensors, save_tensors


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


def load_checkpoint(
    path: Path, modules: nn.Module, optimiser: torch.optim.Optimizer, recipe: dict[str, Any]
) -> int:
    """Restore the modules and the optimiser; return the number of steps done."""
    tensors, saved = load_tensors(path)
    for name, value in recipe.items():
        # An option that is newer than the checkpoint is no difference.
        if saved["recipe"].get(name, value) != value:
            raise TrainingError(
                f"{path} was trained with {name}={saved['recipe'].get(name)}, not {value}: "
                "repeat its options to resume, or choose another --out"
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
