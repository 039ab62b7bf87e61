"""The monocular network: a DINOv2 trunk and a light decoder, both told about the lens."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.camera.view import PATCH, RAY_CHANNELS, patch_choices
from depth_perception.networks.colour import ColourNetwork, log_size, standardised
from depth_perception.networks.layers import Residual, SubPixelUpsampling, upsample
from depth_perception.networks.mono.dinov2 import Dinov2, resized_patches
from depth_perception.networks.mono.edge_refiner import EdgeRefiner
from depth_perception.networks.out_of_distribution import OutOfDistributionHead

CLASSES = 40


@dataclass(frozen=True)
class MonoShape:
    """Sizes that a model file records. A file that lacks a field was made with its default."""

    patches: int = 192
    """The size at which it runs unless told otherwise."""
    width: int = 384
    layers: int = 12
    heads: int = 6
    decoder_width: int = 128
    patch: int = PATCH
    refiner_width: int = 0
    """Channels of the `EdgeRefiner`, which needs patches of 16 pixels; 0 for none."""
    fewest_patches: int = 0
    most_patches: int = 0
    """The range of sizes that it is trained on; 0 if it knows only `patches`."""


class MonoOutput(NamedTuple):
    """Maps at 8 cells a patch, and `labels` at 4. A refiner brings depth and boundaries to 16."""

    log_depth: Tensor
    log_sigma: Tensor
    normals: Tensor  # not yet of unit length
    boundaries: Tensor  # logits
    labels: Tensor  # logits, with the class last: reordering them would cost 5% of a frame
    outdoors: Tensor  # Bx1 logits


class MonoNetwork(ColourNetwork):
    Shape = MonoShape
    # Tiny layers, and those that give depth its last digits, are not worth quantising.
    float_layers = (
        "ray_features",
        "ray_to_trunk",
        "ray_to_decoder",
        "scene",
        "base_depth",
        "depth",
        "refiner.from_depth",
    )

    def __init__(self, shape: MonoShape) -> None:
        super().__init__()
        self.shape, self.patches, self.patch = shape, shape.patches, shape.patch
        self.sizes = patch_choices(vars(shape))
        self.cells = 16 if shape.refiner_width else 8
        wide = shape.decoder_width
        middle, narrow = wide // 2, wide * 3 // 8
        self.taps = [round(shape.layers * twelfths / 12) - 1 for twelfths in (5, 8, 10, 12)]
        self.conditioned_block = shape.layers // 3
        self.trunk = Dinov2(shape.width, shape.layers, shape.heads, shape.patch)
        self.ray_features = nn.Conv2d(RAY_CHANNELS + bool(shape.most_patches), 32, 1)
        self.ray_to_trunk = nn.Conv2d(32, shape.width, 1)
        self.ray_to_decoder = nn.Conv2d(32, wide, 1)
        self.scene = nn.Linear(shape.width, wide)
        self.gather = nn.Conv2d(4 * shape.width, wide, 1)
        self.coarse = Residual(wide)
        self.lift_coarse = nn.Conv2d(wide, middle, 1)
        self.unfold_tokens = nn.Conv2d(2 * shape.width, 4 * middle, 1)
        self.middle = Residual(middle)
        self.lift_middle = nn.Conv2d(middle, narrow, 1)
        self.edges = nn.Conv2d(3, 16, 4, stride=2, padding=1)
        self.lift_edges = nn.Conv2d(16, narrow, 3, padding=1)
        self.fine = Residual(narrow)
        self.base_depth = nn.Conv2d(wide, 1, 1)
        self.to_cells = SubPixelUpsampling(1, 8)
        self.depth = nn.Conv2d(narrow, 4, 3, padding=1)
        self.sigma = nn.Conv2d(narrow, 1, 1)
        self.surface = nn.Conv2d(narrow, 4 * 4, 1)
        self.coarse_labels = nn.Conv2d(4 * shape.width, CLASSES, 1)
        self.labels = nn.Conv2d(narrow, CLASSES, 1)
        self.refiner = EdgeRefiner(narrow, shape.refiner_width) if shape.refiner_width else None
        self.ood_head = OutOfDistributionHead(2 * shape.width)
        with torch.no_grad():
            for layer in (self.ray_to_trunk, self.base_depth, self.depth):
                for parameter in layer.parameters():
                    parameter.zero_()

    def uncalibrated(self, image: Tensor, rays: Tensor) -> tuple[MonoOutput, Tensor]:
        image = standardised(image)
        if self.shape.most_patches:
            # The field of view, which is the same at any number of patches, and then that number.
            detail = log_size(rays)
            zoom = rays[:, 3:] - detail
            rays = torch.cat([rays[:, :3], zoom, detail.expand_as(zoom)], dim=1)
        lens = functional.relu(self.ray_features(rays))
        scene, tapped = self._encode(image, lens)
        stacked = torch.cat(tapped, dim=1)

        coarse = (
            self.gather(stacked) + self.ray_to_decoder(lens) + self.scene(scene)[..., None, None]
        )
        coarse = self.coarse(functional.relu(coarse))
        detail = functional.pixel_shuffle(self.unfold_tokens(torch.cat(tapped[::2], dim=1)), 2)
        middle = self.middle(functional.relu(upsample(self.lift_coarse(coarse), 2) + detail))
        grid_image = functional.interpolate(
            image, [8 * side for side in rays.shape[2:]], mode="bilinear"
        )
        edges = self.lift_edges(functional.relu(self.edges(grid_image)))
        fine = self.fine(functional.relu(upsample(self.lift_middle(middle), 2) + edges))

        # Depth needs more precision than bfloat16 has.
        with torch.autocast(image.device.type, enabled=False):
            base = self.base_depth(coarse.float())
            # The same picture through a longer lens is that much further away.
            base = base + rays[:, 3:4] + 1.0
            base = functional.pixel_shuffle(self.to_cells(base), 8)
            log_depth = base + functional.pixel_shuffle(self.depth(fine.float()), 2)
        surface = functional.pixel_shuffle(self.surface(fine), 2)
        boundaries = surface[:, 3:]
        if self.refiner is not None:
            log_depth, boundaries = self.refiner(image, fine, log_depth, boundaries)
        features = torch.cat([scene, tapped[-1].mean((2, 3))], dim=1)
        output = MonoOutput(
            log_depth=log_depth,
            log_sigma=self.sigma(fine) - 2.0,
            normals=surface[:, :3],
            boundaries=boundaries,
            labels=(upsample(self.coarse_labels(stacked), 4) + self.labels(fine)).movedim(1, -1),
            outdoors=self.ood_head.outdoors(features),
        )
        return output, features

    def grow_from(self, trained: "MonoNetwork") -> None:
        """Take the weights of a network that may lack this one's patch size, refiner or range of sizes."""
        state = {**self.state_dict(), **trained.state_dict()}
        state["trunk.patches.weight"] = resized_patches(state["trunk.patches.weight"], self.patch)
        missing = self.ray_features.in_channels - trained.ray_features.in_channels
        state["ray_features.weight"] = functional.pad(
            state["ray_features.weight"], (0, 0, 0, 0, 0, missing)
        )
        self.load_state_dict(state)

    def _encode(self, image: Tensor, lens: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The last class token, and the tapped blocks' patch tokens as BxCxhxw."""
        tokens = self.trunk.embed(image)
        normalised = {}
        for index, block in enumerate(self.trunk.blocks):
            if index == self.conditioned_block:
                hint = self.ray_to_trunk(lens).flatten(2).transpose(1, 2)
                tokens = tokens + 0.1 * functional.pad(hint, (0, 0, 1, 0))
            tokens = block(tokens)
            if index in self.taps:
                normalised[index] = functional.layer_norm(tokens, [self.shape.width], eps=1e-6)
        grid = (-1, lens.shape[2], lens.shape[3], self.shape.width)
        maps = [normalised[tap][:, 1:].reshape(grid).permute(0, 3, 1, 2) for tap in self.taps]
        return normalised[self.taps[-1]][:, 0], maps
