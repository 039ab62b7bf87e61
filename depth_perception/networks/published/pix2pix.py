"""A U-Net generator and its PatchGAN discriminator (Isola et al., 2017)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.published.base import PublishedNetwork, PublishedShape, resnet

_WIDTHS = (1, 2, 4, 8, 8, 8, 8, 8)
_LEVELS_IN_A_PATCH = 5
_GRID = (8, 8)


class Pix2pix(PublishedNetwork):
    """The first five levels are a ResNet-18: from scratch, a CPU's budget gives only the mean depth.

    The three coarsest see the 8x8 grid of a 256-pixel square, whatever the image's shape.
    """

    hub_ids: Mapping[str, str] = {"encoder": "timm/resnet18.a1_in1k"}
    cells = 32

    def __init__(self, shape: PublishedShape) -> None:
        super().__init__(shape)
        widths = [shape.width // max(_WIDTHS) * factor for factor in _WIDTHS]
        self.encoder, encoded = resnet("resnet18", shape.tiny)
        encoded = [*encoded, *widths[_LEVELS_IN_A_PATCH:]]
        self.downs = nn.ModuleList(
            _down(encoded[level - 1], encoded[level], level < len(widths) - 1)
            for level in range(_LEVELS_IN_A_PATCH, len(widths))
        )
        joined = [own + skip for own, skip in zip([*widths[:-1], 0], encoded, strict=True)]
        self.ups = nn.ModuleList(
            _up(given, made, dropout=0.5 if level < 3 else 0.0)
            for level, (given, made) in enumerate(zip(joined[::-1], widths[-2::-1], strict=False))
        )
        last = max(widths[0] // 4, 4)
        self.last = nn.Sequential(nn.ConvTranspose2d(joined[0], last, 4, 2, 1), nn.LeakyReLU(0.2))
        self.add_heads(last, encoded[_LEVELS_IN_A_PATCH - 1])
        # From zero, these few weights all take one sign, and stay too small to span a room.
        nn.init.normal_(self.depth.weight, std=0.2)

    def features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        maps = [image, *self.encoder(image)]
        for down in self.downs:
            is_first = len(maps) == _LEVELS_IN_A_PATCH + 1
            maps.append(down(_resized(maps[-1], _GRID) if is_first else maps[-1]))
        decoded = maps[-1]
        for level, up in zip(range(len(self.ups), 0, -1), self.ups, strict=True):
            decoded = up(decoded)
            if level == _LEVELS_IN_A_PATCH:
                # Simpler for the exporter than the encoder's own sizes, which are nested divisions.
                decoded = _resized(decoded, tuple(side // self.patch for side in image.shape[2:]))
            decoded = torch.cat([decoded, maps[level]], dim=1)
        return self.last(decoded), maps[_LEVELS_IN_A_PATCH]


class PatchGan(nn.Module):
    """Logits that each 70-pixel window of a picture and its depth is real."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _down(4, width, False),
            _down(width, 2 * width, True),
            _down(2 * width, 4 * width, True),
            _down(4 * width, 8 * width, True, stride=1),
            nn.Conv2d(8 * width, 1, 4, padding=1),
        )

    def forward(self, image: Tensor, depth: Tensor) -> Tensor:
        return self.layers(torch.cat([image, depth], dim=1))

    @staticmethod
    def to_windows(pixels: Tensor, logits: Tensor) -> Tensor:
        """The mean of a map under each logit."""
        return functional.adaptive_avg_pool2d(pixels, (logits.shape[2], logits.shape[3]))


def _resized(features: Tensor, size: tuple[int, ...]) -> Tensor:
    return functional.interpolate(features, size, mode="bilinear")


def _down(given: int, made: int, normalise: bool, stride: int = 2) -> nn.Sequential:
    return nn.Sequential(
        # Apart, since oneDNN's bfloat16 leaves garbage in the gradient of taps that meet only padding.
        nn.ZeroPad2d(1),
        nn.Conv2d(given, made, 4, stride, bias=not normalise),
        nn.BatchNorm2d(made) if normalise else nn.Identity(),
        nn.LeakyReLU(0.2, inplace=True),
    )


def _up(given: int, made: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.ConvTranspose2d(given, made, 4, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(made),
        nn.Dropout(dropout),
        nn.ReLU(),
    )
