"""A shared encoder and decoder, a context-aware merger and a refiner (after Xie et al., 2019).

The paper's decoder starts from one code a picture. A few hundred meshes are little to learn that
from, so here it starts from the picture's features along their rays, and from the visual hull.
"""

import torch
from torch import Tensor, nn

from depth_perception.networks.three_views.base import (
    HULL_CHANNELS,
    IMAGE_CHANNELS,
    VIEWS,
    ObjectNetwork,
    ObjectShape,
    UNet,
    VolumeOutput,
    block,
    channels_last,
    doubled,
    lift,
)


class Pix2vox(ObjectNetwork):
    def __init__(self, shape: ObjectShape) -> None:
        super().__init__()
        width, self.resolution = shape.width, shape.resolution
        lifted = max(width - 4 - HULL_CHANNELS - 1, 2)
        self.encoder = nn.Sequential(
            block(2, IMAGE_CHANNELS, width, 4, stride=2),
            UNet(2, [width, 2 * width, 4 * width, 6 * width]),
            nn.Conv2d(width, lifted, 1),
        )
        self.decoder = block(3, lifted + 1 + HULL_CHANNELS, width, 1)
        self.context = nn.Sequential(block(3, width, width, 2, stride=2), block(3, width, width))
        self.merger = nn.Conv3d(width, width, 1)
        self.coarse = nn.Conv3d(width, 1, 1)
        self.refiner = nn.Sequential(
            block(3, width, width),
            UNet(3, [width, 2 * width, 4 * width, 6 * width]),
            nn.Conv3d(width, 1, 1),
        )

    def stages(self, images: Tensor, projections: Tensor, hull: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the merged volume, and of the refined one."""
        maps = self.encoder(channels_last(images.flatten(0, 1)))
        lifted = lift(maps, projections.flatten(0, 1), self.resolution)
        shared = channels_last(hull.to(maps.dtype).repeat_interleave(VIEWS, dim=0))
        own = self.decoder(torch.cat([lifted, shared], dim=1))
        volumes = own + doubled(self.context(own))
        # With the channels last, the views are weighed without a copy.
        scores, volumes = (
            part.movedim(1, -1).unflatten(0, (-1, VIEWS))
            for part in (self.merger(volumes), volumes)
        )
        merged = (scores.softmax(dim=1) * volumes).sum(dim=1).movedim(-1, 1)
        coarse = self.coarse(merged).float()[:, 0] + 8 * (hull[:, 2] - 1)
        return coarse, coarse + 2 * self.refiner(merged).float()[:, 0]

    def forward(self, images: Tensor, projections: Tensor, hull: Tensor) -> VolumeOutput:
        return VolumeOutput(self.stages(images, projections, hull)[1])
