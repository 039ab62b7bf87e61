"""The denoisers' own loss terms, on Bx1xHxW inverse depth that is finite everywhere."""

import torch
from torch import Tensor
from torch.nn import functional

from depth_perception.training.losses.depth import masked_mean


def normals_of(inverse: Tensor, lens: Tensor) -> Tensor:
    """Bx3x(H-2)x(W-2): `geometry.surface.depth_to_normals`, with gradients. `lens` is Bx4: fx, fy, cx, cy."""
    fx, fy, cx, cy = lens.T[..., None, None, None]
    across = (inverse[..., 1:-1, 2:] - inverse[..., 1:-1, :-2]) / 2
    down = (inverse[..., 2:, 1:-1] - inverse[..., :-2, 1:-1]) / 2
    u = torch.arange(1, inverse.shape[3] - 1, device=inverse.device)
    v = torch.arange(1, inverse.shape[2] - 1, device=inverse.device)[:, None]
    forward = inverse[..., 1:-1, 1:-1] - across * (u - cx) - down * (v - cy)
    normals = -torch.cat([across * fx, down * fy, forward], dim=1)
    return normals * (normals.square().sum(1, keepdim=True) + 1e-12).rsqrt()


def shading_loss(normals: Tensor, guide: Tensor, grey: Tensor, mask: Tensor) -> Tensor:
    """DDRNet's: the surface, lit by second-order spherical harmonics, must look like the picture.

    The light is fitted to the `guide` normals, and the albedo is what is left of the picture's
    local mean. Where even so the picture is not explained, it shows paint and is left out.
    """
    with torch.no_grad():
        basis = (_harmonics(guide) * mask).flatten(2)
        normal_matrix = basis @ basis.mT + torch.eye(9, device=basis.device)
        light = torch.linalg.solve(normal_matrix, basis @ grey.flatten(2).mT)[..., None]
        guessed = (_harmonics(guide) * light).sum(1, keepdim=True)
        albedo = _local_mean(grey * mask) / _local_mean(guessed * mask).clamp(min=0.02)
        unpainted = mask & (_local_mean((albedo * guessed - grey).abs() * mask) < 0.015)
    error = albedo * (_harmonics(normals) * light).sum(1, keepdim=True) - grey
    across = masked_mean(error.diff(dim=3).abs(), unpainted[..., 1:] & unpainted[..., :-1])
    down = masked_mean(error.diff(dim=2).abs(), unpainted[:, :, 1:] & unpainted[:, :, :-1])
    return masked_mean(error.abs(), unpainted) + across + down


def structure_loss(inverse: Tensor, given: Tensor, known: Tensor) -> Tensor:
    """LapDEN's: the steepest step in each 5x5 window stays as steep as in the input.

    Only true jumps count; elsewhere the input's steepest step is noise.
    """

    def steepest(image: Tensor) -> Tensor:
        across = (image.diff(dim=3).abs() * (known[..., 1:] & known[..., :-1]))[:, :, 1:]
        down = (image.diff(dim=2).abs() * (known[:, :, 1:] & known[:, :, :-1]))[..., 1:]
        return functional.max_pool2d(torch.maximum(across, down), 5, stride=2)

    before = steepest(given.log())
    return masked_mean((steepest(inverse.clamp(min=1e-3).log()) - before).abs(), before > 0.1)


def _harmonics(normals: Tensor) -> Tensor:
    x, y, z = normals.unbind(1)
    return torch.stack(
        [torch.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1], dim=1
    )


def _local_mean(image: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(image, 8, ceil_mode=True)
    return functional.interpolate(coarse, image.shape[2:], mode="bilinear")
