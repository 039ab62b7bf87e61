"""MobileNet with two skips and a dilated decoder (Cheng and Meng)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.layers import upsample
from depth_perception.networks.published.base import (
    PublishedNetwork,
    PublishedShape,
    convolution,
    timm_encoder,
)

_DILATIONS = (1, 2, 5)
_HUB_IDS = {1: "timm/mobilenetv1_100.ra4_e3600_r224_in1k", 2: "timm/mobilenetv2_100.ra_in1k"}


@dataclass(frozen=True)
class MobilenetShape(PublishedShape):
    version: int = 1


class DilatedSum(nn.Module):
    """Three depthwise 3x3 convolutions, whose dilations leave no regular gaps between them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=step, dilation=step, groups=width, bias=False)
            for step in _DILATIONS
        )
        self.norm = nn.BatchNorm2d(width)

    def forward(self, features: Tensor) -> Tensor:
        # oneDNN's bfloat16 leaves garbage in the gradient of taps that meet only padding.
        with torch.autocast(features.device.type, enabled=False):
            precise = features.float()
            first, second, third = (branch(precise) for branch in self.branches)
        return functional.relu(features + self.norm(first + second + third).to(features))


class MobilenetDilated(PublishedNetwork):
    """The paper's last doubling is left to the backend, which follows the picture's edges."""

    Shape = MobilenetShape

    def __init__(self, shape: MobilenetShape) -> None:
        super().__init__(shape)
        self.hub_ids = {"encoder": _HUB_IDS[shape.version]}
        self.encoder, channels = timm_encoder(f"mobilenetv{shape.version}_100")
        given = [channels[-1], *(shape.width >> level for level in range(4))]
        self.stages = nn.ModuleList(
            nn.Sequential(
                convolution(width, width, 5, groups=width),
                convolution(width, made := shape.width >> level, 1),
                DilatedSum(made) if level < 3 else nn.Identity(),
            )
            for level, width in enumerate(given)
        )
        self.skips = nn.ModuleList(
            convolution(channels[level], given[4 - level], 1) for level in (2, 1)
        )
        self.add_heads(shape.width >> 4, channels[-1])
        # A depthwise layer's channels differ too much in range to share one INT8 scale.
        depthwise = (
            name for name, layer in self.named_modules() if getattr(layer, "groups", 1) > 1
        )
        self.float_layers = (*self.float_layers, "encoder.conv_stem", *depthwise)

    def features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        _, quarter, eighth, _, encoded = self.encoder(image)
        decoded = self.stages[1](upsample(self.stages[0](encoded), 2))
        decoded = self.stages[2](upsample(decoded, 2) + self.skips[0](eighth))
        decoded = self.stages[3](upsample(decoded, 2) + self.skips[1](quarter))
        return self.stages[4](upsample(decoded, 2)), encoded
