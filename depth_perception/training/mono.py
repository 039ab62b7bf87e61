"""The recipe for `mono`: depth, uncertainty, normals, boundaries and classes together."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.errors import WeightsError
from depth_perception.networks import dinov2
from depth_perception.networks.mono import MonoNetwork, MonoOutput
from depth_perception.networks.pretrained import hub_tensors
from depth_perception.training import losses
from depth_perception.training.colour import ColourTask, predict
from depth_perception.training.task import Batch

_TRUNK_RATE_SHARE = 0.04
_RATE_DECAY_PER_BLOCK = 0.88
_BLOCK_DROP_RATE = 0.1


class MonoTask(ColourTask):
    SHAPES: ClassVar[Mapping[str, Mapping[str, int]]] = {
        "default": {},
        "large": {"width": 768, "heads": 12},
        "tiny": {"patches": 48, "width": 32, "layers": 4, "heads": 2, "decoder_width": 32},
    }
    network: MonoNetwork
    _original: nn.Module | None = None

    def start_from(self, trained: nn.Module) -> None:
        super().start_from(trained)
        self._original = trained.requires_grad_(False) if self.config.distil else None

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

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        output, _ = predict(self.network, batch)
        error, known = losses.masked_error(output.log_depth, batch["depth"].log())
        # A rendered room says less of its size than a real one, so most of that error is let go.
        offset = error.sum((1, 2, 3), keepdim=True) / known.sum((1, 2, 3), keepdim=True).clamp(1)
        # So it is with a short capture, where the network would learn each view's scale by heart.
        let_go = (0.6 * batch["is_rendered"]).clamp(min=min(1.6 * self.scarcity, 0.85))
        error = error - let_go * offset * known
        # A hole may hide a jump.
        beside_hole = functional.max_pool2d((~known).float(), 3, 1, 1) > 0
        boundary = functional.binary_cross_entropy_with_logits(
            output.boundaries, batch["boundaries"], reduction="none"
        )
        labels = losses.class_loss(output.labels.movedim(-1, 1), batch["labels"][:, ::2, ::2])
        return {
            "depth": 2 * losses.scale_invariant_loss(error, known, 0.5)
            + losses.masked_mean(error.abs(), known),
            "gradient": losses.gradient_loss(error, known),
            "sigma": 0.1 * losses.laplace_loss(error, output.log_sigma, known),
            "normals": 0.5 * losses.normal_loss(output.normals, batch["normals"]),
            "boundaries": losses.masked_mean(boundary, ~beside_hole),
            "labels": 0.15 * labels,
            **self._distillation(output, batch),
        }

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
        "default": {"patches": 432},
        "tiny": {**MonoTask.SHAPES["tiny"], "patches": 108},
    }
