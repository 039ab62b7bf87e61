"""A 2D-to-3D U-Net generator, and its 3D patch discriminator (after Kniaz et al., 2018)."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.three_views.base import (
    HULL_CHANNELS,
    IMAGE_CHANNELS,
    VIEWS,
    ObjectNetwork,
    ObjectShape,
    VolumeOutput,
    block,
    channels_last,
    doubled,
    lift,
)

_SMALLEST = 4
_WIDTHS = (6, 4, 2, 1)
"""Of the grids from 4 to 32 voxels, which have skips. Finer ones are half as wide."""


class Zgan(ObjectNetwork):
    """Each skip copies a level of the 2D encoder along the rays, into the 3D decoder's grid."""

    def __init__(self, shape: ObjectShape) -> None:
        super().__init__()
        widths = [shape.width * factor for factor in _WIDTHS]
        skips = [max(width // 4, 1) for width in widths]
        self.downs = nn.ModuleList(
            nn.Sequential(block(2, given, made, 4, stride=2), block(2, made, made))
            for given, made in zip([IMAGE_CHANNELS, *widths[::-1]], widths[::-1], strict=False)
        )
        self.skips = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(widths, skips, strict=True))
        self.ups = nn.ModuleList(
            nn.Sequential(
                block(3, before + VIEWS * (skip + 1) + HULL_CHANNELS, made, 1), block(3, made, made)
            )
            for before, skip, made in zip([0, *widths], skips, widths, strict=False)
        )
        finer = int(math.log2(shape.resolution // _SMALLEST)) + 1 - len(widths)
        thin = [widths[-1], *[max(shape.width // 2, 2)] * finer]
        self.finer = nn.Sequential(
            *(
                nn.Sequential(nn.ConvTranspose3d(given, made, 2, 2), nn.ReLU(inplace=True))
                for given, made in itertools.pairwise(thin)
            )
        )
        self.last = nn.Conv3d(thin[-1], 1, 1)
        self.hull_weights = nn.Parameter(torch.tensor([1.0, 1.0, 6.0]))

    def forward(self, images: Tensor, projections: Tensor, hull: Tensor) -> VolumeOutput:
        maps = [channels_last(images.flatten(0, 1))]
        volumes: list[Tensor] = []
        for down in self.downs:
            maps.append(down(maps[-1]))
        hulls = [hull]
        while hulls[-1].shape[-1] > _SMALLEST:
            hulls.append(functional.avg_pool3d(hulls[-1], 2))
        for skip, up in zip(self.skips, self.ups, strict=True):
            coarse = hulls.pop()
            lifted = lift(skip(maps.pop()), projections.flatten(0, 1), coarse.shape[-1])
            views = lifted.unflatten(0, (-1, VIEWS)).unbind(1)
            parts = [*map(doubled, volumes), *views, channels_last(coarse.to(lifted.dtype))]
            volumes = [up(torch.cat(parts, dim=1))]
        prior = (hull * self.hull_weights[:, None, None, None]).sum(dim=1) - 7
        return VolumeOutput(2 * self.last(self.finer(volumes[0])).float()[:, 0] + prior)


class PatchGan3d(nn.Module):
    """Logits that each block of 22 voxels is real, given the hull."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv3d(2, width, 2, 2),
            nn.LeakyReLU(0.2, inplace=True),
            nn.Conv3d(width, 2 * width, 3, 2),
            nn.LeakyReLU(0.2, inplace=True),
            nn.Conv3d(2 * width, 4 * width, 3, 2),
            nn.LeakyReLU(0.2, inplace=True),
            nn.Conv3d(4 * width, 1, 2),
        )

    def forward(self, hull: Tensor, voxels: Tensor) -> Tensor:
        return self.layers(torch.stack([hull, voxels], dim=-1).movedim(-1, 1))
