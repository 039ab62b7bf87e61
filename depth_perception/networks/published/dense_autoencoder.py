"""DenseNet-169 with an upsampling decoder (Alhashim and Wonka, 2018)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from depth_perception.networks.layers import upsample
from depth_perception.networks.published.base import (
    PublishedNetwork,
    PublishedShape,
    convolution,
    timm_encoder,
)


class DenseAutoencoder(PublishedNetwork):
    hub_ids: Mapping[str, str] = {"encoder": "timm/densenet169.tv_in1k"}
    # Its joined feature maps differ so much in range that one scale for all would spoil depth.
    keeps_float_inputs = True

    def __init__(self, shape: PublishedShape) -> None:
        super().__init__(shape)
        stub = {"growth_rate": 8, "block_config": (1, 1, 1, 1)}
        self.encoder, channels = timm_encoder("densenet169", **(stub if shape.tiny else {}))
        self.first = nn.Conv2d(channels[-1], shape.width, 1)
        self.ups = nn.ModuleList(
            _two_convolutions((shape.width >> level) + skip, shape.width >> level + 1)
            for level, skip in enumerate(channels[-2::-1])
        )
        self.add_heads(shape.width >> 4, channels[-1])

    def features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        encoded, *skips = self.encoder(image)[::-1]
        decoded = self.first(encoded)
        for up, skip in zip(self.ups, skips, strict=True):
            decoded = up(torch.cat([upsample(decoded, 2), skip], dim=1))
        return decoded, encoded


def _two_convolutions(given: int, made: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            nn.Sequential(*convolution(channels, made, 3)[:2], nn.LeakyReLU(0.2, inplace=True))
            for channels in (given, made)
        )
    )
