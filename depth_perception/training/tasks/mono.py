"""The recipe for `mono`: depth, uncertainty, normals, boundaries and classes together."""

import copy
from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.errors import WeightsError
from depth_perception.networks.mono import dinov2
from depth_perception.networks.mono.network import MonoNetwork, MonoOutput
from depth_perception.networks.pretrained import hub_tensors
from depth_perception.training.losses import depth as losses
from depth_perception.training.tasks.base import Batch
from depth_perception.training.tasks.colour import ColourTask, predict

_TRUNK_RATE_SHARE = 0.06
_RATE_DECAY_PER_BLOCK = 0.88
_BLOCK_DROP_RATE = 0.1
_SHAPE = {"patch": 16, "refiner_width": 16, "fewest_patches": 48, "most_patches": 432}
_TINY = {"width": 32, "layers": 4, "heads": 2, "decoder_width": 32, "refiner_width": 4}


class MonoTask(ColourTask):
    SHAPES: ClassVar[Mapping[str, Mapping[str, int]]] = {
        "default": _SHAPE,
        "large": {**_SHAPE, "width": 768, "heads": 12},
        "huge": {**_SHAPE, "width": 1024, "layers": 24, "heads": 16},
        "tiny": {**_SHAPE, **_TINY, "patches": 48, "most_patches": 63},
    }
    network: MonoNetwork
    _original: nn.Module | None = None

    def start_from(self, trained: nn.Module) -> None:
        if not isinstance(trained, MonoNetwork):
            raise RuntimeError("not a monocular network")
        self.network.grow_from(trained)
        if self.config.distil:
            self._original = copy.deepcopy(self.network).eval().requires_grad_(False)

    def start(self) -> None:
        if self.config.size == "tiny" or self.config.pretrained == "none":
            return
        hub_id = self.config.pretrained or dinov2.HUB_IDS[self.network.shape.width]
        try:
            self.network.trunk.load_pretrained(hub_tensors(hub_id))
        except (KeyError, RuntimeError) as error:
            raise WeightsError(f"{hub_id} is not a DINOv2 model of this --size") from error

    def optimiser(self) -> torch.optim.Optimizer:
        """The decoder at the full rate; the trunk gently, and its first third not at all."""
        trunk, rate = self.network.trunk, self.config.peak_rate()
        trunk.requires_grad_(False)
        self.network.ray_to_trunk.requires_grad_(not self.config.freeze_trunk)
        groups = [{"params": [p for p in self.network.parameters() if p.requires_grad], "lr": rate}]
        tuned = [] if self.config.freeze_trunk else list(trunk.blocks)
        for index, block in enumerate(reversed(tuned[self.network.conditioned_block :])):
            assert isinstance(block, dinov2.Block)
            block.requires_grad_(True)
            block.drop_rate = _BLOCK_DROP_RATE
            block_rate = rate * _TRUNK_RATE_SHARE * _RATE_DECAY_PER_BLOCK**index
            groups.append({"params": list(block.parameters()), "lr": block_rate})
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.05, fused=True)

    def rate_share(self) -> float:
        """Level at first, then straight down."""
        return min((1.02 - self.progress) / 0.7, 1.0)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        image = batch["image"].contiguous(memory_format=torch.channels_last)
        output, _ = predict(self.network, batch := batch | {"image": image})
        error, known = losses.masked_error(output.log_depth, batch["depth"].log())
        teaches_edges = batch["teaches_edges"]
        # A hole may hide a jump.
        beside_hole = functional.max_pool2d((~known).float(), 3, 1, 1) > 0
        boundary = functional.binary_cross_entropy_with_logits(
            output.boundaries, batch["boundaries"], reduction="none"
        )
        normals = losses.sampled(batch["normals"], output.normals.shape[3])
        labels = losses.sampled(batch["labels"], output.labels.shape[2])
        return {
            **self._depth_losses(error, known, teaches_edges),
            "sigma": 0.05 * losses.laplace_loss(error, output.log_sigma, known),
            "normals": 0.25 * losses.normal_loss(output.normals, normals),
            "boundaries": 0.7 * losses.masked_mean(boundary, teaches_edges & ~beside_hole),
            "labels": 0.08 * losses.class_loss(output.labels.movedim(-1, 1), labels),
            **self._distillation(output, batch),
        }

    def _depth_losses(self, error: Tensor, known: Tensor, is_sharp: Tensor) -> dict[str, Tensor]:
        """A sensor blurs and misplaces edges, so its depth counts only by halves of a patch."""
        sharp = error * is_sharp, known & is_sharp
        coarse = losses.pooled_error(error * ~is_sharp, known & ~is_sharp, self.network.cells // 2)
        metric, shape = map(
            torch.add, *(losses.metric_and_shape_losses(*part) for part in (sharp, coarse))
        )
        fine_slopes, coarse_slopes = (
            losses.gradient_loss(*part, penalty=losses.robust) for part in (sharp, coarse)
        )
        gradient = 1.5 * is_sharp.sum() * fine_slopes + 0.3 * (~is_sharp).sum() * coarse_slopes
        # From a short capture, the network would learn each view's scale by heart.
        metric_weight = 1.3 * (1 - min(1.6 * self.scarcity, 0.85))
        terms = {"metric": metric_weight * metric, "shape": 1.5 * shape, "gradient": gradient}
        return {name: term / len(error) for name, term in terms.items()}

    def _distillation(self, output: MonoOutput, batch: Batch) -> dict[str, Tensor]:
        """A capture has no labels and rough edges, on which these heads would decay."""
        if self._original is None:
            return {}
        taught, _ = predict(self._original.to(batch["image"].device), batch)
        return {
            "kept_labels": 0.3
            * functional.cross_entropy(
                output.labels.flatten(0, 2), taught.labels.flatten(0, 2).softmax(1)
            ),
            "kept_normals": 0.25
            * losses.normal_loss(output.normals, functional.normalize(taught.normals, dim=1)),
            "kept_boundaries": functional.binary_cross_entropy_with_logits(
                output.boundaries, taught.boundaries.sigmoid()
            ),
        }


class MonoAccurateTask(MonoTask):
    """The same network on more patches."""

    SHAPES: ClassVar[Mapping[str, Mapping[str, int]]] = {
        "default": {**_SHAPE, "patches": 432},
        "tiny": {**MonoTask.SHAPES["tiny"], "patches": 63},
    }
