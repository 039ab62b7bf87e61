"""A depth decoder of pixel-adaptive convolutions (Su et al., 2019), guided by segmentation (Wu)."""

import itertools
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.layers import upsample
from depth_perception.networks.published.base import (
    PublishedNetwork,
    PublishedShape,
    convolution,
    resnet,
)

_GUIDE_CHANNELS = 8


class PixelAdaptiveConvolution(nn.Module):
    """A 3x3 convolution in which a neighbour counts as much as its guide is like the centre's."""

    def __init__(self, given: int, made: int) -> None:
        super().__init__()
        self.taps = nn.Conv2d(9 * given, made, 1)

    def forward(self, features: Tensor, guide: Tensor) -> Tensor:
        weighted = [
            neighbour
            * (-0.5 * (its_guide - guide).square().sum(1, keepdim=True)).exp().to(neighbour)
            for neighbour, its_guide in zip(_neighbours(features), _neighbours(guide), strict=True)
        ]
        return self.taps(torch.cat(weighted, dim=1))


class FeaturePyramid(nn.Module):
    """Maps of one width at strides 32, 16, 8 and 4, from an encoder's."""

    def __init__(self, channels: list[int], width: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(nn.Conv2d(given, width, 1) for given in channels[:0:-1])
        self.smoothers = nn.ModuleList(_normalised(width, width, 3) for _ in self.laterals)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        laterals = (layer(each) for layer, each in zip(self.laterals, maps[:0:-1], strict=True))
        merged = itertools.accumulate(laterals, lambda above, own: upsample(above, 2) + own)
        return [layer(each) for layer, each in zip(self.smoothers, merged, strict=True)]


class SemanticPac(PublishedNetwork):
    """Depth does not train the segmentation branch: `segmentation` learns from classes alone."""

    hub_ids: Mapping[str, str] = {
        "encoder": "timm/resnet18.a1_in1k",
        "semantic_encoder": "timm/resnet50.a1_in1k",
    }

    def __init__(self, shape: PublishedShape) -> None:
        super().__init__(shape)
        self.semantic_width = shape.width // 2
        self.semantic_encoder, semantic_channels = resnet("resnet50", shape.tiny)
        self.pyramid = FeaturePyramid(semantic_channels, self.semantic_width)
        self.encoder, channels = resnet("resnet18", shape.tiny)
        widths = [max(shape.width >> level, 16) for level in range(5)]
        self.joins = nn.ModuleList(
            convolution(above + own, made, 3)
            for above, own, made in zip([0, *widths], channels[::-1], widths, strict=False)
        )
        self.guides = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(self.semantic_width, 16, 3, padding=1),
                _normalised(16, _GUIDE_CHANNELS, 1),
            )
            for _ in widths[:-1]
        )
        self.adaptive = nn.ModuleList(PixelAdaptiveConvolution(each, each) for each in widths[:-1])
        self.add_heads(widths[-1], semantic_channels[-1])

    def train(self, mode: bool = True) -> "SemanticPac":
        super().train(mode)
        self.semantic_encoder.eval()
        return self

    def segmentation(self, image: Tensor) -> tuple[list[Tensor], Tensor]:
        """The pyramid's maps, and the frozen encoder's last."""
        maps = [each.detach() for each in self.semantic_encoder(image)]
        return self.pyramid(maps), maps[-1]

    def features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        semantic, encoded = self.segmentation(image)
        decoded, *skips = self.encoder(image)[::-1]
        for level, skip in enumerate(skips):
            guide = self.guides[level](semantic[level].detach())
            decoded = functional.elu(self.adaptive[level](self.joins[level](decoded), guide))
            decoded = torch.cat([upsample(decoded, 2), skip], dim=1)
        return self.joins[-1](decoded), encoded


def _neighbours(features: Tensor) -> list[Tensor]:
    padded = functional.pad(features, (1, 1, 1, 1))
    spans = (slice(None, -2), slice(1, -1), slice(2, None))
    return [padded[..., rows, columns] for rows, columns in itertools.product(spans, spans)]


def _normalised(given: int, made: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(given, made, size, padding=size // 2), nn.GroupNorm(4, made), nn.ELU()
    )
