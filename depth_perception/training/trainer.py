"""The one training loop: seeded, resumable to the bit, with weight averaging."""

import copy
import dataclasses
from pathlib import Path

import numpy as np
import torch

from depth_perception.errors import TrainingError
from depth_perception.networks.files import save_network
from depth_perception.training.checkpoint import load_checkpoint, save_checkpoint
from depth_perception.training.config import TrainConfig
from depth_perception.training.precision import mixed_precision
from depth_perception.training.progress import Figures, Progress
from depth_perception.training.task import Task
from depth_perception.training.team import Team

MODEL_FILE = "model.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
_AVERAGE_EVERY = 8


class Trainer:
    """Trains a task into a folder, going on from the checkpoint there if it finds one."""

    def __init__(self, task: Task, config: TrainConfig, folder: Path) -> None:
        self._task, self._config, self._folder = task, config, folder
        self._team = Team(config.device)
        self._checkpoint = folder / CHECKPOINT_FILE
        if not (config.from_ or self._checkpoint.exists()):
            task.start()
        self._initial = copy.deepcopy(task.network).eval() if config.from_ else None
        self._averaged = copy.deepcopy(task.network).eval().requires_grad_(False)
        self._trained = torch.nn.ModuleDict({"network": task.network, "helpers": task.helpers})
        self._trained.to(self._team.device)
        self._modules = torch.nn.ModuleDict(
            {**dict(self._trained.items()), "averaged": self._averaged}
        )
        self._optimiser = task.optimiser()
        self._peak_rates = [group["lr"] for group in self._optimiser.param_groups]
        self._recipe = {**dataclasses.asdict(config), **task.description}
        self._recipe["processes"] = self._team.size
        del self._recipe["checkpoint_every"], self._recipe["device"]
        self.step = 0
        if self._checkpoint.exists():
            self.step = load_checkpoint(
                self._checkpoint, self._modules, self._optimiser, self._recipe
            )

    def run(self) -> dict[str, Figures]:
        """Train to the last step, and save the model.

        Gives the validation figures `after`, and with `--from` `before`; none but in the first process.
        """
        steps = self._config.steps
        if self._team.rank:
            while self.step < steps:
                self.advance()
            self._team.disband()
            return {}
        with Progress(self._folder, self.step, steps) as progress:
            while self.step < steps:
                progress.advance(self.advance())
                if self.step % self._config.checkpoint_every == 0 or self.step == steps:
                    self.save()
                    progress.validated(self._task.validate(self._averaged))
        self._team.disband()
        if self._initial:
            _move_towards(self._averaged, self._initial, self._task.keep)
        self._task.finish(self._averaged)
        save_network(self._folder / MODEL_FILE, self._averaged, self._task.description)
        networks = {"before": self._initial, "after": self._averaged}
        return {when: self._task.validate(each) for when, each in networks.items() if each}

    def advance(self) -> float:
        """One optimiser step. Its randomness comes from the seed and the step's number alone."""
        random = np.random.default_rng([self._config.seed, self.step, self._team.rank])
        torch.manual_seed(int(random.integers(2**62)))
        device, steps = self._team.device, self._config.steps
        self._task.progress = self.step / steps
        batch = {name: part.to(device) for name, part in self._task.batch(random).items()}
        self._trained.train()
        with mixed_precision(device, self._task.allows_bfloat16):
            loss = torch.stack([term.float() for term in self._task.losses(batch).values()]).sum()
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        self._team.average_gradients(self._trained)
        norms = [
            torch.nn.utils.clip_grad_norm_(list(part.parameters()), 2.0, foreach=True)
            for part in self._trained.values()
        ]
        if not all(map(torch.isfinite, norms)):
            raise TrainingError(
                f"the loss or its gradient is not finite at step {self.step + 1}: lower "
                f"--learning-rate or check the data; the last checkpoint in {self._folder} is kept"
            )
        share = min((self.step + 1) / min(200, steps / 10), 1.0) * self._task.rate_share()
        for group, peak in zip(self._optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * share
        self._optimiser.step()
        self.step += 1
        self._average()
        return loss.item()

    def save(self) -> None:
        save_checkpoint(self._checkpoint, self._modules, self._optimiser, self._recipe, self.step)

    def _average(self) -> None:
        """A moving average over about the last tenth of the steps so far."""
        if self.step % _AVERAGE_EVERY and self.step != self._config.steps:
            return
        weight = min(10 * _AVERAGE_EVERY / self.step, 1.0)
        _move_towards(self._averaged, self._task.network, weight)


@torch.no_grad()
def _move_towards(network: torch.nn.Module, other: torch.nn.Module, share: float) -> None:
    theirs = other.state_dict()
    for name, ours in network.state_dict().items():
        goal = theirs[name].to(ours.device)
        ours.copy_(ours.lerp(goal, share) if ours.is_floating_point() else goal)
