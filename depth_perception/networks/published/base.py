"""The frame around a paper's encoder and decoder: metres for any lens, and their uncertainty."""

import abc
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.errors import needs_extra
from depth_perception.networks.colour import ColourNetwork, standardised
from depth_perception.networks.out_of_distribution import OutOfDistributionHead
from depth_perception.weights.hub import quieten_hub


@dataclass(frozen=True)
class PublishedShape:
    """Sizes that a model file records."""

    patches: int
    width: int
    """Channels at the decoder's start."""
    patch: int = 32
    tiny: bool = False
    """A stub of the encoder, for tests."""


class DepthOutput(NamedTuple):
    log_depth: Tensor
    log_sigma: Tensor
    outdoors: Tensor


class PublishedNetwork(ColourNetwork):
    """The papers know one camera. Here their depth is scaled by the focal length."""

    Shape = PublishedShape
    hub_ids: Mapping[str, str] = {}
    """Pretrained weights, by the name of the encoder's attribute."""
    float_layers: tuple[str, ...] = ("depth", "sigma")
    cells = 16

    def __init__(self, shape: PublishedShape) -> None:
        super().__init__()
        self.patches, self.patch = shape.patches, shape.patch
        self.sizes = (shape.patches,)

    def add_heads(self, decoded: int, encoded: int) -> None:
        """For the channels of the two tensors that `features` gives."""
        self.depth = nn.Conv2d(decoded, 1, 1)
        self.sigma = nn.Conv2d(decoded, 1, 1)
        self.ood_head = OutOfDistributionHead(encoded)
        for parameter in (*self.depth.parameters(), *self.sigma.parameters()):
            nn.init.zeros_(parameter)

    @abc.abstractmethod
    def features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's last maps, at `cells` a patch, and the encoder's."""

    def uncalibrated(self, image: Tensor, rays: Tensor) -> tuple[DepthOutput, Tensor]:
        decoded, encoded = self.features(standardised(image))
        scene = encoded.mean((2, 3))
        # `patch_rays` measures the focal length against that of 192 patches.
        zoom = rays[:, 3:, :1, :1] - 0.5 * math.log(self.patches / 192)
        # Depth needs more precision than bfloat16 has.
        with torch.autocast(image.device.type, enabled=False):
            log_depth = self.depth(decoded.float()) + zoom + 1.0
        # Sigma only watches, so that the paper's loss alone shapes the network.
        log_sigma = self.sigma(functional.avg_pool2d(decoded.detach(), 2)) - 1.5
        return DepthOutput(log_depth, log_sigma, self.ood_head.outdoors(scene)), scene


def timm_encoder(name: str, **changes: Any) -> tuple[nn.Module, list[int]]:
    """A module that gives maps at strides 2, 4, 8, 16 and 32, and their channels."""
    quieten_hub()
    with needs_extra("torch"):
        import timm
    encoder = timm.create_model(name, features_only=True, **changes)
    return encoder, encoder.feature_info.channels()


def resnet(name: str, tiny: bool) -> tuple[nn.Module, list[int]]:
    stub = {"layers": (1, 1, 1, 1), "channels": (8, 8, 8, 16)}
    return timm_encoder(name, **(stub if tiny else {}))


def convolution(given: int, made: int, size: int, **options: Any) -> nn.Sequential:
    """With batch normalisation and ReLU."""
    return nn.Sequential(
        nn.Conv2d(given, made, size, padding=size // 2, bias=False, **options),
        nn.BatchNorm2d(made),
        nn.ReLU(inplace=True),
    )
