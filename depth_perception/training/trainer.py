"""The one training loop: seeded, resumable to the bit, with weight averaging."""

import copy
import dataclasses
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from depth_perception.errors import TrainingError
from depth_perception.networks.files import save_network
from depth_perception.training.checkpoint import load_checkpoint, save_checkpoint
from depth_perception.training.config import TrainConfig
from depth_perception.training.data.fingerprint import fingerprint
from depth_perception.training.distributed import DistributedContext
from depth_perception.training.int8_linear import use_int8_products
from depth_perception.training.precision import int8_is_fastest, mixed_precision
from depth_perception.training.progress import Figures, Progress
from depth_perception.training.tasks.base import Batch, Task

MODEL_FILE = "model.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
_AVERAGE_EVERY = 8


class _Objective(nn.Module):
    """A task's whole loss as one forward pass, which is what DistributedDataParallel wraps."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self.helpers, self._task = task.network, task.helpers, task

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([term.float() for term in self._task.losses(batch).values()]).sum()


class Trainer:
    """Trains a task into a folder, going on from the checkpoint there if it finds one."""

    def __init__(self, task: Task, config: TrainConfig, folder: Path) -> None:
        self._task, self._config, self._folder = task, config, folder
        self._context = DistributedContext(config.device)
        self._checkpoint = folder / CHECKPOINT_FILE
        if not (config.from_ or self._checkpoint.exists()):
            task.start()
        self._initial = copy.deepcopy(task.network).eval() if config.from_ else None
        self._average = AveragedModel(task.network, avg_fn=_moving_average, use_buffers=True)
        self._averaged = self._average.module.eval().requires_grad_(False)
        objective = _Objective(task).to(self._context.device)
        if int8_is_fastest(self._context.device):
            use_int8_products(task.network)
        self._modules = nn.ModuleDict(
            {**dict(objective.named_children()), "averaged": self._averaged}
        )
        self._optimiser = task.optimiser()
        self._peak_rates = [group["lr"] for group in self._optimiser.param_groups]
        self._recipe = {**dataclasses.asdict(config), **task.description}
        self._recipe |= {"processes": self._context.size, "data": fingerprint(task.data)}
        del self._recipe["checkpoint_every"], self._recipe["device"]
        self.step = 0
        if self._checkpoint.exists():
            self.step = load_checkpoint(
                self._checkpoint, self._modules, self._optimiser, self._recipe
            )
            self._average.n_averaged.fill_(self.step // _AVERAGE_EVERY)
        self._objective = self._context.wrap(objective)

    def run(self) -> dict[str, Figures]:
        """Train to the last step, and save the model.

        Gives the validation figures `after`, and with `--from` `before`; none but in the first process.
        """
        steps = self._config.steps
        if self._context.rank:
            while self.step < steps:
                self.advance()
            self._context.close()
            return {}
        with Progress(self._folder, self.step, steps) as progress:
            while self.step < steps:
                progress.advance(self.advance())
                if self.step % self._config.checkpoint_every == 0 or self.step == steps:
                    self.save()
                    progress.validated(self._task.validate(self._averaged))
        self._context.close()
        if self._initial:
            initial = self._initial.state_dict()
            for name, tensor in self._averaged.state_dict().items():
                tensor.copy_(_blend(tensor, initial[name], self._task.keep))
        self._task.finish(self._averaged)
        save_network(self._folder / MODEL_FILE, self._averaged, self._task.description)
        networks = {"before": self._initial, "after": self._averaged}
        return {when: self._task.validate(each) for when, each in networks.items() if each}

    def advance(self) -> float:
        """One optimiser step. Its randomness comes from the seed and the step's number alone."""
        random = np.random.default_rng([self._config.seed, self.step, self._context.rank])
        torch.manual_seed(int(random.integers(2**62)))
        device, steps = self._context.device, self._config.steps
        self._task.progress = self.step / steps
        batch = {name: part.to(device) for name, part in self._task.batch(random).items()}
        self._objective.train()
        with mixed_precision(device, self._task.allows_bfloat16):
            loss = self._objective(batch)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        norms = [
            torch.nn.utils.clip_grad_norm_(list(part.parameters()), 2.0, foreach=True)
            for part in (self._task.network, self._task.helpers)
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
        if self.step % _AVERAGE_EVERY == 0 or self.step == steps:
            self._average.update_parameters(self._task.network)
        return loss.item()

    def save(self) -> None:
        save_checkpoint(self._checkpoint, self._modules, self._optimiser, self._recipe, self.step)


def _moving_average(average: Tensor, newest: Tensor, count: Tensor | int) -> Tensor:
    """Over about the last tenth of the steps so far. `count` is the updates before this one."""
    return _blend(average, newest, min(10 / (int(count) + 1), 1.0))


def _blend(ours: Tensor, theirs: Tensor, share: float) -> Tensor:
    return ours.lerp(theirs, share) if ours.is_floating_point() else theirs
