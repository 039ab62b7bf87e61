"""A U-Net of dense blocks that gives one view's depth (after Carvalho et al., 2018)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.layers import upsample
from depth_perception.networks.three_views.base import (
    IMAGE_CHANNELS,
    VIEWS,
    ObjectNetwork,
    ObjectShape,
    block,
    channels_last,
    doubled,
)

_LAYERS = (2, 3, 4, 4)
"""In the dense blocks at 64, 32, 16 and 8 pixels."""


class ReliefOutput(NamedTuple):
    relief: Tensor
    """B x 3 x 256 x 256: depth from the cube's centre, in cube sides."""


class _DenseBlock(nn.Module):
    def __init__(self, given: int, growth: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(block(2, given + n * growth, growth) for n in range(layers))

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = torch.cat([features, layer(features)], dim=1)
        return features


class D3net(ObjectNetwork):
    """It gives how far the surface lies behind the hull's."""

    def __init__(self, shape: ObjectShape) -> None:
        super().__init__()
        growth = shape.width
        self.first = block(2, IMAGE_CHANNELS + 1, growth, 4, stride=2)
        widths, downs = [growth], []
        for level, layers in enumerate(_LAYERS):
            entry = growth * (level + 1)
            transition = block(2, widths[-1], entry, 2, stride=2)
            downs.append(nn.Sequential(transition, _DenseBlock(entry, growth, layers)))
            widths.append(entry + layers * growth)
        self.downs = nn.ModuleList(downs)
        made = [growth * factor for factor in (3, 2, 1, 1)]
        self.ups = nn.ModuleList(
            nn.Sequential(block(2, before + skip, own, 1), block(2, own, own))
            for before, skip, own in zip([widths[-1], *made], widths[-2::-1], made, strict=False)
        )
        self.last = nn.Conv2d(growth, 2, 1)

    def forward(self, images: Tensor) -> ReliefOutput:
        images = channels_last(images.flatten(0, 1))
        maps = [self.first(images)]
        for down in self.downs:
            maps.append(down(maps[-1]))
        features = maps.pop()
        for up in self.ups:
            features = up(torch.cat([doubled(features), maps.pop()], dim=1))
        behind, own = upsample(self.last(features).float(), 2).unbind(1)
        # Where a ray misses the hull, its front means nothing.
        front = torch.where(images[:, -1] > 0.87, 0.1 * own, images[:, -1])
        return ReliefOutput((front + 0.05 * functional.softplus(behind)).unflatten(0, (-1, VIEWS)))
