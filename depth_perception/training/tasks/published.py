"""The five published networks, each with its paper's loss, optimiser and schedule."""

import abc
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from depth_perception.networks.colour import standardised
from depth_perception.networks.layers import upsample
from depth_perception.networks.mono.network import CLASSES
from depth_perception.networks.pretrained import load_matching
from depth_perception.networks.published.base import PublishedNetwork
from depth_perception.networks.published.pix2pix import PatchGan
from depth_perception.networks.published.semantic_pac import SemanticPac
from depth_perception.training.config import TrainConfig
from depth_perception.training.losses import depth as losses
from depth_perception.training.tasks.base import Batch
from depth_perception.training.tasks.colour import ColourTask, predict

_Shapes = Mapping[str, Mapping[str, int]]
_FURTHEST_M = 10.0
_TINY = {"patches": 12, "width": 64, "tiny": True}
_ADAM = functools.partial(torch.optim.Adam, fused=True)


@dataclass(frozen=True)
class Recipe:
    optimiser: Callable[..., torch.optim.Optimizer]
    rate: float
    halvings: tuple[float, ...] = ()
    """The shares of the run after which the rate halves."""
    encoder_share: float = 0.15
    """A pretrained encoder's rate over the rest's. On few rooms, the full rate undoes what it knew."""
    own_rates: tuple[tuple[str, float], ...] = ()
    """Modules with a rate of their own."""


class PublishedTask(ColourTask):
    RECIPE: ClassVar[Recipe]
    PAPERS_RECIPE: ClassVar[Recipe | None] = None
    """For `--size paper`, where the paper's own needs more steps than a CPU can give."""
    STRONG_LENS_SHARE = 0.1
    network: PublishedNetwork

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        self._recipe = (config.size == "paper" and self.PAPERS_RECIPE) or self.RECIPE
        # Convolutions train much faster with the channels last.
        self.network.to(memory_format=torch.channels_last)
        is_bare = config.size == "tiny" or config.pretrained == "none"
        self._is_pretrained = bool(self.network.hub_ids) and not is_bare

    @abc.abstractmethod
    def depth_losses(self, log_depth: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The paper's terms."""

    def start(self) -> None:
        if not self._is_pretrained:
            return
        for name, hub_id in self.network.hub_ids.items():
            chosen = self.config.pretrained if name == "encoder" else ""
            load_matching(self.network.get_submodule(name), chosen or hub_id)

    def optimiser(self) -> torch.optim.Optimizer:
        rate, own_rates = self.config.peak_rate(self._recipe.rate), dict(self._recipe.own_rates)
        if self._is_pretrained:
            own_rates["encoder"] = rate * self._recipe.encoder_share
        groups: defaultdict[float, list[Tensor]] = defaultdict(list)
        for name, part in (*self.network.named_parameters(), *self.helpers.named_parameters()):
            groups[own_rates.get(name.partition(".")[0], rate)].append(part)
        return self._recipe.optimiser([{"params": groups[lr], "lr": lr} for lr in groups], rate)

    def rate_share(self) -> float:
        return 0.5 ** sum(self.progress >= share for share in self._recipe.halvings)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self._is_pretrained:
            # The statistics of a small batch would shake each image's scale.
            self.network.get_submodule("encoder").eval()
        image = batch["image"].contiguous(memory_format=torch.channels_last)
        output, _ = predict(self.network, batch | {"image": image})
        error, known = losses.masked_error(output.log_depth, batch["depth"].log())
        sigma = 0.1 * losses.laplace_loss(error, output.log_sigma, known)
        return {**self.depth_losses(output.log_depth, batch), "sigma": sigma}


class ResnetUnetTask(PublishedTask):
    SHAPES: ClassVar[_Shapes] = {
        "default": {"patches": 48, "width": 256},
        "paper": {"patches": 80, "width": 1024},
        "tiny": _TINY,
    }
    RECIPE = Recipe(_ADAM, 5e-4, (0.7, 0.9))

    def depth_losses(self, log_depth: Tensor, batch: Batch) -> dict[str, Tensor]:
        error, known = losses.masked_error(log_depth.exp(), batch["depth"])
        return {"mse": losses.masked_mean(error.square(), known)}


class DenseAutoencoderTask(PublishedTask):
    SHAPES: ClassVar[_Shapes] = {
        "default": {"patches": 48, "width": 256},
        "paper": {"patches": 300, "width": 1664},
        "tiny": _TINY,
    }
    RECIPE = Recipe(_ADAM, 5e-4, (0.7, 0.9))

    def depth_losses(self, log_depth: Tensor, batch: Batch) -> dict[str, Tensor]:
        depth = log_depth.exp()
        error, known = losses.masked_error(depth, batch["depth"])
        return {
            "l1": 0.1 * losses.masked_mean(error.abs(), known),
            "gradient": losses.gradient_loss(error, known, (1,)),
            "ssim": losses.ssim_loss(depth, batch["depth"], _FURTHEST_M),
        }


class Pix2pixTask(PublishedTask):
    SHAPES: ClassVar[_Shapes] = {
        "default": {"patches": 48, "width": 256},
        "paper": {"patches": 64, "width": 512},
        "tiny": _TINY,
    }
    PAPERS_RECIPE = Recipe(functools.partial(_ADAM, betas=(0.5, 0.999)), 2e-4)
    RECIPE = Recipe(PAPERS_RECIPE.optimiser, 1e-3, (0.7, 0.9))

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        self.helpers["discriminator"] = PatchGan(shape["width"] // 8)

    def depth_losses(self, log_depth: Tensor, batch: Batch) -> dict[str, Tensor]:
        fake, real = (2 * depth / _FURTHEST_M - 1 for depth in (log_depth.exp(), batch["depth"]))
        error, known = losses.masked_error(fake, real)
        # Holes look the same on both sides, or they would give the real one away.
        fake, real, image = fake * known, real.nan_to_num(0, 0, 0), standardised(batch["image"])

        def mean(surprise: Tensor) -> Tensor:
            return losses.masked_mean(surprise, PatchGan.to_windows(known.float(), surprise))

        contest = losses.adversarial_losses(self.helpers["discriminator"], image, fake, real, mean)
        return {"l1": 100 * losses.masked_mean(error.abs(), known), **contest}


class MobilenetDilatedTask(PublishedTask):
    SHAPES: ClassVar[_Shapes] = {
        "default": {"patches": 49, "width": 256, "version": 2},
        "paper": {"patches": 49, "width": 512},
        "tiny": _TINY,
    }
    RECIPE = Recipe(_ADAM, 1e-3, (0.7, 0.9))

    def depth_losses(self, log_depth: Tensor, batch: Batch) -> dict[str, Tensor]:
        error, known = losses.masked_error(
            _FURTHEST_M * (-log_depth).exp(), _FURTHEST_M / batch["depth"]
        )
        return {"l1": losses.masked_mean(error.abs(), known)}


class SemanticPacTask(PublishedTask):
    """The segmentation branch learns the classes first, and is frozen before depth starts."""

    SHAPES: ClassVar[_Shapes] = {
        "default": {"patches": 48, "width": 128},
        "paper": {"patches": 300, "width": 512},
        "tiny": _TINY,
    }
    RECIPE = Recipe(_ADAM, 1e-3, (0.55, 0.7, 0.85))
    PAPERS_RECIPE = Recipe(
        functools.partial(torch.optim.SGD, momentum=0.9, weight_decay=1e-4),
        1e-3,
        (0.4, 0.55, 0.7, 0.85),
        encoder_share=1.0,
        own_rates=(("pyramid", 1e-2), ("classifier", 1e-2)),
    )
    SEGMENTATION_SHARE = 0.25
    network: SemanticPac

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        self.network.semantic_encoder.requires_grad_(False)
        self.helpers["classifier"] = nn.Conv2d(self.network.semantic_width, CLASSES, 1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.config.from_ or self.progress >= self.SEGMENTATION_SHARE:
            return super().losses(batch)
        pyramid, _ = self.network.segmentation(standardised(batch["image"]))
        merged = functools.reduce(lambda above, own: upsample(above, 2) + own, pyramid)
        logits = self.helpers["classifier"](merged).float()
        return {"labels": losses.class_loss(logits, batch["labels"][:, ::2, ::2])}

    def depth_losses(self, log_depth: Tensor, batch: Batch) -> dict[str, Tensor]:
        error, known = losses.masked_error(log_depth, batch["depth"].log())
        return {"scale_invariant": losses.scale_invariant_loss(error, known, 0.5)}
