"""How far a network can be trusted on an image: its calibrated sigma, and whether to refuse it."""

import math

import torch
from torch import Tensor, nn

SIGMA_TERMS = 8
"""For each of the four `covariates`: what it adds to the logs of the local and of the scale's error."""
NO_NOVELTY = -10.0
"""Less novel than any image."""
LARGEST_OUTDOOR_SIGMA = 0.3
"""Beyond this, fewer than two pixels in three would be within 25% of the truth."""
LARGEST_SIGMA = 1.0
"""Beyond this a whole image, indoors or out, may be wrong by a factor of three."""
_NEAR_M = 2.5
_FAMILIAR_DIRECTIONS = 64


class OutOfDistributionHead(nn.Module):
    """Small probes on a whole image's BxC features. They are fitted after training, not descended."""

    mean: Tensor
    familiar: Tensor
    usual_novelty: Tensor
    outdoor_weights: Tensor
    outdoor_bias: Tensor
    outdoor_novelty: Tensor
    sigma_terms: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        # The directions in which training images differ most.
        self.register_buffer("familiar", torch.zeros(width, min(_FAMILIAR_DIRECTIONS, width // 4)))
        self.register_buffer("usual_novelty", torch.zeros(1))
        self.register_buffer("outdoor_weights", torch.zeros(width, 1))
        self.register_buffer("outdoor_bias", torch.full((1,), -10.0))
        # The novelty up to which sigma has been checked outdoors.
        self.register_buffer("outdoor_novelty", torch.full((1,), NO_NOVELTY))
        self.register_buffer("sigma_terms", torch.tensor([0.0, -10.0] + [0.0] * (SIGMA_TERMS - 2)))

    def forward(
        self, features: Tensor, log_depth: Tensor, log_sigma: Tensor, log_size: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The calibrated Bx1xhxw log sigma, and a Bx1 score that is positive for an image to refuse.

        An outdoor image is refused, unless it is like those on which sigma was calibrated and its
        sigma is small. Any image is refused if its sigma is huge. One that is near throughout, such
        as a wall, never is: to call a thing near is safe. `log_size` is Bx1, and 0 at the usual size.
        """
        covariates = self.covariates(features, log_size)
        log_sigma = calibrated_sigma(log_sigma, covariates, self.sigma_terms)
        typical, too_novel = log_sigma.mean((2, 3)), covariates[:, 1:2] - self.outdoor_novelty
        unchecked = torch.maximum(too_novel, typical - math.log(LARGEST_OUTDOOR_SIGMA))
        outdoors = torch.minimum(self.outdoors(features), unchecked)
        unfamiliar = torch.maximum(outdoors, typical - math.log(LARGEST_SIGMA))
        return log_sigma, torch.minimum(unfamiliar, log_depth.amax((2, 3)) - math.log(_NEAR_M))

    def covariates(self, features: Tensor, log_size: Tensor) -> Tensor:
        """Bx4: one, the novelty, the log of the size, and the chance of being outdoors."""
        parts = (self.novelty(features), log_size, self.outdoors(features).sigmoid())
        return torch.cat([torch.ones_like(log_size), *parts], dim=1)

    def outdoors(self, features: Tensor) -> Tensor:
        """Bx1 logits."""
        return features @ self.outdoor_weights + self.outdoor_bias

    def novelty(self, features: Tensor) -> Tensor:
        """Bx1: the log of the distance from what training images look like, over their own."""
        offset = features - self.mean
        strange = offset - offset @ self.familiar @ self.familiar.T
        return 0.5 * (strange.square().mean(1, keepdim=True) + 1e-6).log() - self.usual_novelty


def calibrated_sigma(log_sigma: Tensor, covariates: Tensor, terms: Tensor) -> Tensor:
    """Add the error of the whole scale, which training rooms do not show, to Bx1xhxw local errors."""
    shifts = (covariates @ terms.reshape(-1, 2))[..., None, None]
    return 0.5 * ((2 * (log_sigma + shifts[:, :1])).exp() + (2 * shifts[:, 1:]).exp()).log()
