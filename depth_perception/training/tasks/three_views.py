"""The recipes for an object's shape from three views."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.errors import InputError
from depth_perception.evaluation.metrics import mean_metrics
from depth_perception.evaluation.shape_metrics import iou
from depth_perception.geometry.voxels import Cube, coarsened, in_other_cube
from depth_perception.networks.three_views.pix2vox import Pix2vox
from depth_perception.networks.three_views.zgan import PatchGan3d
from depth_perception.reconstruction.three_views import inputs
from depth_perception.reconstruction.three_views.hull import Hull
from depth_perception.reconstruction.three_views.triplets import Triplet, find_triplets
from depth_perception.training.config import TrainConfig
from depth_perception.training.losses import depth as losses
from depth_perception.training.tasks.base import Batch, Task, collate
from depth_perception.utils.arrays import Array

_Shapes = Mapping[str, Mapping[str, int]]
_VALIDATED_OF_A_MESH = 3


class ObjectTask(Task):
    """Whole meshes are held out. A sample has the network's inputs, and the `truth`."""

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        meshes = [mesh for root in data for mesh in find_triplets(root)]
        if len(meshes) < 2:
            raise InputError("this needs --data: the triplets of two meshes or more")
        count = max(round(len(meshes) * config.validation_share), 1)
        held = [meshes[(2 * n + 1) * len(meshes) // (2 * count)] for n in range(count)]
        self._training = [folder for mesh in meshes if mesh not in held for folder in mesh]
        self._validation = [folder for mesh in held for folder in mesh[:_VALIDATED_OF_A_MESH]]

    def optimiser(self) -> torch.optim.Optimizer:
        parameters = [*self.network.parameters(), *self.helpers.parameters()]
        return torch.optim.AdamW(parameters, self.config.peak_rate(3e-3), weight_decay=0.05)

    def batch(self, random: np.random.Generator) -> Batch:
        return collate([self._varied(random) for _ in range(self.config.batch_size)])

    def validate(self, network: nn.Module) -> dict[str, float]:
        def scores(folder: Path) -> dict[str, float]:
            batch = collate([self._sample(Triplet.load(folder), Cube())])
            truth = batch.pop("truth")
            with torch.no_grad():
                return self._scores(network(**batch)[0], batch, truth)

        return mean_metrics(map(scores, self._validation))

    def calibration_inputs(self) -> Iterator[dict[str, Array]]:
        for folder in self._validation[:8]:
            sample = self._sample(Triplet.load(folder), Cube())
            yield {name: part[None] for name, part in sample.items() if name != "truth"}

    def _varied(self, random: np.random.Generator) -> dict[str, Array]:
        triplet = Triplet.load(self._training[random.integers(len(self._training))])
        cube = Cube()
        # In use the cube is fitted to the hull, which is larger than the object.
        if random.random() < 0.4:
            spare = random.uniform(0, 0.3)
            x, y, z = random.uniform(-spare, spare, 3) / 2
            cube = Cube((x, y, z), 1 + spare)
        sample = self._sample(triplet.mirrored() if random.random() < 0.5 else triplet, cube)
        # Colour is one's own to trust: sometimes faint, sometimes harsh, or of no help at all.
        contrast = random.choice([0, 1], p=[0.05, 0.95]) * np.exp(random.normal(0, 0.25))
        sample["images"][:, :3] = sample["images"][:, random.permutation(3)] * contrast
        return sample

    def _sample(self, triplet: Triplet, cube: Cube) -> dict[str, Array]:
        resolution = self.description["shape"]["resolution"]
        voxels = triplet.voxels if cube == Cube() else in_other_cube(triplet.voxels, Cube(), cube)
        truth = coarsened(voxels, resolution).astype(np.float32)
        return {**inputs.volume_inputs(Hull(triplet.views, cube), resolution), "truth": truth}

    def _scores(self, output: Tensor, batch: Batch, truth: Tensor) -> dict[str, float]:
        solid, hull = truth.numpy() > 0, batch["hull"][:, 2].numpy() > 0
        return {"iou": iou(output.numpy() > 0, solid), "hull_iou": iou(hull, solid)}


class Pix2voxTask(ObjectTask):
    SHAPES: ClassVar[_Shapes] = {"default": {}, "paper": {"width": 64}, "tiny": {"width": 4}}
    network: Pix2vox

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        coarse, refined = self.network.stages(batch["images"], batch["projections"], batch["hull"])
        return {
            "merged": 0.2 * _occupancy_loss(coarse, batch),
            "refined": _occupancy_loss(refined, batch),
        }


class ZganTask(ObjectTask):
    SHAPES: ClassVar[_Shapes] = {
        "default": {"resolution": 64},
        "paper": {"width": 64, "resolution": 128},
        "tiny": {"width": 4},
    }

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        self.helpers["discriminator"] = PatchGan3d(self.description["shape"]["width"] // 2)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        (logits,) = self.network(batch["images"], batch["projections"], batch["hull"])
        judge, hull = self.helpers["discriminator"], batch["hull"][:, 1]
        contest = losses.adversarial_losses(judge, hull, logits.sigmoid(), batch["truth"])
        return {"occupancy": _occupancy_loss(logits, batch)} | {
            name: 0.01 * term for name, term in contest.items()
        }


class D3netTask(ObjectTask):
    SHAPES: ClassVar[_Shapes] = {"default": {}, "paper": {"width": 32}, "tiny": {"width": 4}}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        error, known = losses.masked_error(self.network(batch["images"]).relief, batch["truth"])
        return {"l1": 10 * losses.masked_mean(error.abs(), known)}

    def _sample(self, triplet: Triplet, cube: Cube) -> dict[str, Array]:
        hull = Hull(triplet.views, cube)
        return {**inputs.depth_inputs(hull), "truth": inputs.true_relief(hull)}

    def _scores(self, output: Tensor, batch: Batch, truth: Tensor) -> dict[str, float]:
        return {"l1": (output - truth).abs().nanmean().item()}


def _occupancy_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross entropy over each object's own volume, so that a thin one counts as much as a stout one."""
    surprise = functional.binary_cross_entropy_with_logits(logits, batch["truth"], reduction="none")
    return (surprise.sum((1, 2, 3)) / (batch["truth"].sum((1, 2, 3)) + 100)).mean()
