"""Layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.second(functional.relu(self.first(features))))


def upsample(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=factor, mode="bilinear")


class SubPixelUpsampling(nn.Module):
    """BxCxHxW to the Bx(C*factor^2)xHxW that `pixel_shuffle` makes a bilinear upsampling of.

    For a few channels, runtimes do this convolution several times as fast as they interpolate.
    """

    kernel: Tensor

    def __init__(self, channels: int, factor: int) -> None:
        super().__init__()
        taps = functional.interpolate(torch.eye(3)[None], scale_factor=factor, mode="linear")
        taps = taps[0, :, factor : 2 * factor].T
        single = torch.einsum("yi,xj->yxij", taps, taps).flatten(0, 1)
        kernel = torch.einsum("cd,sij->csdij", torch.eye(channels), single).flatten(0, 1)
        self.register_buffer("kernel", kernel.contiguous(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        # Depth needs more precision than bfloat16 has.
        with torch.autocast(maps.device.type, enabled=False):
            padded = functional.pad(maps.float(), (1, 1, 1, 1), "replicate")
            return functional.conv2d(padded, self.kernel)
