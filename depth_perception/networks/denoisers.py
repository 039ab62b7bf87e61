"""DDRNet and LapDEN, from a depth image's bands of detail to a correction in units of its noise.

Both mostly steer an edge-aware smoothing (`backends.denoising.steered_smoothing`). That lets them work at a
quarter of the image's size, and still be sharp, and right to a fraction of a millimetre.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.denoiser_interface import DEPTH_FEATURES, LEVELS, WIDEST_RANGE
from depth_perception.networks.layers import Residual, upsample

_FAR_OFF = -100.0


@dataclass(frozen=True)
class DenoiserShape:
    """Channels of the finest features, and residual blocks at each level."""

    width: int = 16
    blocks: int = 1


class Correction(NamedTuple):
    strengths: Tensor  # for each level, at a quarter of the image's size
    tightness: Tensor
    free: Tensor  # added after the smoothing, at half the size


def apply_correction(correction: Correction, inverse: Tensor, noise: Tensor) -> Tensor:
    """The twin of `DenoisingInput.corrected` that has gradients: the change, in units of the noise.

    `inverse` and `noise` are Bx1xHxW, and NaN in holes.
    """
    noise = noise.nan_to_num(1.0)
    # A hole, or the world beyond the border, is a value too far off to pull anything.
    image = start = inverse.nan_to_num(_FAR_OFF)
    gains, scales = (
        0.25 * upsample(correction.strengths, 4),
        upsample(correction.tightness, 4) / noise,
    )
    for level, (gain, scale) in enumerate(
        zip(gains.split(1, 1), scales.square().split(1, 1), strict=True)
    ):
        reach = 1 << level
        for axis, padding in ((3, (reach, reach)), (2, (0, 0, reach, reach))):
            padded, length = functional.pad(image, padding, value=_FAR_OFF), image.shape[axis]
            first, second = (padded.narrow(axis, at, length) - image for at in (0, 2 * reach))
            bend = first + second
            paired = _tukey(bend, scale)
            alone = _tukey(first, scale) * first + _tukey(second, scale) * second
            image = image + gain * torch.lerp(alone, bend, paired)
    return (image - start) / noise + upsample(correction.free, 2)


def _tukey(difference: Tensor, squared_scale: Tensor) -> Tensor:
    room = functional.relu(1 - difference * difference * squared_scale)
    return room * room


class Denoiser(nn.Module):
    """Takes `DenoisingInput.features`, which are at half the image's size."""

    Shape = DenoiserShape
    float_layers: tuple[str, ...]
    """The first layer: faint detail would be lost in its input's rounding."""

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Two logits for each level, the first stage's free term, and what the second adds to it."""
        raise NotImplementedError

    def stages(self, features: Tensor) -> tuple[Correction, Tensor]:
        """The first stage's correction, and what the second adds to its free term."""
        logits, first, second = self.heads(features)
        strengths, ranges = logits.sigmoid().unflatten(1, (LEVELS, 2)).unbind(2)
        return Correction(1.6 * strengths, 1 / (0.3 + (WIDEST_RANGE - 0.3) * ranges), first), second

    def forward(self, features: Tensor) -> Correction:
        correction, more = self.stages(features)
        return correction._replace(free=correction.free + more)


class Ddrnet(Denoiser):
    """A residual U-Net on depth, then a hypercolumn refiner that also sees the picture."""

    float_layers = ("encode_fine.0",)

    def __init__(self, shape: DenoiserShape) -> None:
        super().__init__()
        width, fine, middle, coarse = (factor * shape.width for factor in (1, 2, 3, 4))
        self.encode_fine = _level(DEPTH_FEATURES, fine, shape.blocks)
        self.encode_middle = _level(fine, middle, shape.blocks)
        self.encode_coarse = _level(middle, coarse, shape.blocks)
        self.lift_coarse, self.lift_middle = _lift(coarse, middle), _lift(middle, fine)
        self.decode_middle = _convolution(middle, middle, 3)
        self.steering, self.free = _head(fine, 2 * LEVELS, 1), _head(fine, 4, 1)
        self.picture = nn.Sequential(nn.Conv2d(1, width, 4, stride=2, padding=1), nn.ReLU())
        self.join = _convolution(fine + width, width, 1)
        self.pooled = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), _convolution(width, width, 3)) for _ in range(2)
        )
        self.fuse = _convolution(3 * width, width, 1)
        self.detail, self.guidance = _head(width, 4, 3), _head(width, 2 * LEVELS, 3)

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.encode_fine(features[:, :DEPTH_FEATURES])
        middle = self.encode_middle(fine)
        middle = self.decode_middle(middle + self.lift_coarse(self.encode_coarse(middle)))
        fine = functional.relu(fine + self.lift_middle(middle))

        column = [self.join(torch.cat([fine, self.picture(features[:, DEPTH_FEATURES:])], dim=1))]
        for level in self.pooled:
            column.append(level(column[-1]))
        hypercolumn = torch.cat([column[0], upsample(column[1], 2), upsample(column[2], 4)], dim=1)
        fused = self.fuse(hypercolumn)
        return (
            self.steering(fine) + self.guidance(fused),
            functional.pixel_shuffle(self.free(fine), 2),
            functional.pixel_shuffle(self.detail(fused), 2),
        )


class Lapden(Denoiser):
    """Corrects what shows at a quarter of the size, then what each doubling adds."""

    float_layers = ("encode.0",)

    def __init__(self, shape: DenoiserShape) -> None:
        super().__init__()
        quarter, eighth = 2 * shape.width, 3 * shape.width
        self.encode = _level(DEPTH_FEATURES, quarter, 0)
        self.context = nn.Sequential(
            _level(quarter, eighth, 2 * shape.blocks), _lift(eighth, quarter)
        )
        self.quarter_steering, self.quarter_free = (
            _head(quarter, 2 * (LEVELS - 2), 1),
            _head(quarter, 1, 1),
        )
        self.refine = nn.Sequential(*(Residual(quarter) for _ in range(shape.blocks)))
        self.finer_steering, self.half_free = _head(quarter, 4, 1), _head(quarter, 4, 1)

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        encoded = self.encode(features[:, :DEPTH_FEATURES])
        coarse = functional.leaky_relu(encoded + self.context(encoded), 0.2)
        finer = self.refine(coarse)
        steering = torch.cat([self.finer_steering(finer), self.quarter_steering(coarse)], dim=1)
        free = functional.pixel_shuffle(self.quarter_free(coarse).expand(-1, 4, -1, -1), 2)
        return steering, free, functional.pixel_shuffle(self.half_free(finer), 2)


def _convolution(inputs: int, width: int, size: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, width, size, padding=size // 2), nn.ReLU())


def _level(inputs: int, width: int, blocks: int) -> nn.Module:
    """Halve the size, then work at it."""
    return nn.Sequential(
        nn.Conv2d(inputs, width, 2, 2), nn.ReLU(), *(Residual(width) for _ in range(blocks))
    )


def _lift(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, width, 1), nn.Upsample(scale_factor=2, mode="bilinear"))


def _head(inputs: int, outputs: int, size: int) -> nn.Module:
    """A layer that gives zero everywhere until it is trained."""
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    nn.init.zeros_(layer.weight)
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer
