"""What the three networks share."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

VIEWS, IMAGE_CHANNELS, HULL_CHANNELS = 3, 5, 3


@dataclass(frozen=True)
class ObjectShape:
    """Sizes that a model file records."""

    width: int = 16
    resolution: int = 32
    """Voxels along the grid."""


class VolumeOutput(NamedTuple):
    logits: Tensor
    """B x R x R x R."""


class ObjectNetwork(nn.Module):
    Shape = ObjectShape
    has_fixed_size = True
    # Few runtimes have integer 3D convolutions, and one object takes little time.
    keeps_float_inputs = True


def block(axes: int, given: int, made: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution over two or three axes, with batch normalisation and ReLU."""
    convolution, norm = (nn.Conv2d, nn.BatchNorm2d) if axes == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(
        convolution(given, made, size, stride, (size - 1) // 2, bias=False),
        norm(made),
        nn.ReLU(inplace=True),
    )


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def channels_last(features: Tensor) -> Tensor:
    """The layout in which convolutions train fastest."""
    layout = torch.channels_last if features.ndim == 4 else torch.channels_last_3d
    return features.contiguous(memory_format=layout)


class UNet(nn.Module):
    """Halves the size for each width after the first, and comes back."""

    def __init__(self, axes: int, widths: list[int]) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(widths))
        self.downs = nn.ModuleList(
            nn.Sequential(block(axes, fine, coarse, stride=2), block(axes, coarse, coarse))
            for fine, coarse in pairs
        )
        self.narrowings = nn.ModuleList(
            block(axes, coarse, fine, 1) for fine, coarse in pairs[::-1]
        )
        self.ups = nn.ModuleList(block(axes, fine, fine) for fine, _ in pairs[::-1])

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for down in self.downs:
            skips.append(features)
            features = down(features)
        for narrowing, up in zip(self.narrowings, self.ups, strict=True):
            features = up(doubled(narrowing(features)) + skips.pop())
        return features


def lift(maps: Tensor, projections: Tensor, resolution: int) -> Tensor:
    """Copy N x C x H x W maps along their rays, into N x (C + 1) x R x R x R with each voxel's depth."""
    with torch.autocast(maps.device.type, enabled=False):
        steps = (torch.arange(resolution, device=maps.device) + 0.5) / resolution - 0.5
        x, y, z = torch.meshgrid(steps, steps, steps, indexing="ij")
        points = torch.stack([x, y, z, torch.ones_like(x)], dim=-1).flatten(0, 2)
        seen = (points @ projections.transpose(1, 2))[:, None]
        copied = functional.grid_sample(
            maps.float(), seen[..., :2] / seen[..., 2:3], align_corners=False
        )
    lifted = torch.cat([copied.movedim(1, -1), 4 * seen[..., 3:]], dim=-1).to(maps.dtype)
    return lifted.reshape(len(maps), *[resolution] * 3, -1).movedim(-1, 1)
