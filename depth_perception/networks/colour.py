"""What every network that estimates depth from colour has in common."""

import abc
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from depth_perception.camera import Camera
from depth_perception.camera.view import NetworkView, patch_rays
from depth_perception.networks.layers import upsample
from depth_perception.networks.out_of_distribution import OutOfDistributionHead
from depth_perception.utils.arrays import Array


class ColourNetwork(nn.Module, abc.ABC):
    """Bx3xHxW colour in 0-255 and Bx4xhxw rays (`patch_rays`) to a named tuple of outputs.

    Among them are the maps `log_depth` and `log_sigma`, and the Bx1 score `outdoors`, which is
    positive for an outdoor image that the network cannot give metres for.
    """

    patches: int
    sizes: tuple[int, ...]
    """The numbers of patches at which it is trained and calibrated, in ascending order."""
    patch: int
    """Pixels along a patch's side."""
    cells: int
    """Cells of `log_depth` along a patch's side."""
    ood_head: OutOfDistributionHead

    def forward(self, image: Tensor, rays: Tensor) -> Any:
        output, features = self.uncalibrated(image, rays)
        size = log_size(rays, self.patches)[:, 0, 0]
        log_sigma, refusal = self.ood_head(features, output.log_depth, output.log_sigma, size)
        return output._replace(log_sigma=upsample(log_sigma, 2), outdoors=refusal)

    def example_inputs(self) -> dict[str, Array]:
        view = NetworkView.of(Camera.from_hfov(640, 480, 63), self.patches, self.patch).padded
        image = np.random.default_rng(0).uniform(0, 255, (1, 3, *view.shape)).astype(np.float32)
        return {"image": image, "rays": patch_rays(view, self.patch)[None]}

    @abc.abstractmethod
    def uncalibrated(self, image: Tensor, rays: Tensor) -> tuple[Any, Tensor]:
        """The outputs before `ood_head` has judged them, and the BxC features that it reads."""


def log_size(rays: Tensor, patches: int = 192) -> Tensor:
    """Bx1x1x1: the log of the image's side over its side at `patches`, from Bx4xhxw rays."""
    return 0.5 * (torch.ones_like(rays[:, :1]).sum((2, 3), keepdim=True) / patches).log()


def standardised(image: Tensor) -> Tensor:
    """By ImageNet's mean and spread."""
    return (image - 114.5) / 57.6
