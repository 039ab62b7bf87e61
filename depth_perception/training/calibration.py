"""Fitting a `OutOfDistributionHead`'s probes, once the network around it is trained."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from depth_perception.frame import SIGMAS_IN_90
from depth_perception.networks.out_of_distribution import (
    NO_NOVELTY,
    SIGMA_TERMS,
    OutOfDistributionHead,
    calibrated_sigma,
)

_PROBE_DECAY = 0.005
_USUAL_SIGMA_TERMS = (0.0, -2.3, *[0.0] * (SIGMA_TERMS - 2))
"""The network's own sigma, and an error of 10% in scale."""
_FEWEST_OUTDOOR_VIEWS = 50
_FRAMES_WORTH_OF_PRIOR = 4


class HeldOutErrors(NamedTuple):
    """A held-out image: its features, and at its known pixels the error and the network's own sigma."""

    features: Tensor
    error: Tensor
    log_sigma: Tensor
    log_size: float = 0.0


def fit_familiar(ood_head: OutOfDistributionHead, features: Tensor) -> None:
    """From NxC features of training images."""
    ood_head.mean.copy_(features.mean(0))
    directions = torch.linalg.svd(features - ood_head.mean).Vh
    ood_head.familiar.copy_(directions[: ood_head.familiar.shape[1]].T)
    ood_head.usual_novelty += ood_head.novelty(features).mean()


def fit_outdoors(ood_head: OutOfDistributionHead, indoors: Tensor, outdoors: Tensor) -> None:
    """A logistic regression on NxC features, in which both sides weigh the same."""
    both = torch.cat([indoors, outdoors])
    mean, spread = both.mean(0), both.std(0) + 1e-6

    def logits(features: Tensor, terms: Tensor) -> Tensor:
        return (features - mean) / spread @ terms[1:] + terms[0]

    terms = _minimise(
        lambda terms: (
            functional.softplus(logits(indoors, terms)).mean()
            + functional.softplus(-logits(outdoors, terms)).mean()
            + _PROBE_DECAY * terms[1:].square().sum()
        ),
        torch.zeros(1 + len(mean)),
    )
    ood_head.outdoor_weights.copy_((terms[1:] / spread)[:, None])
    ood_head.outdoor_bias.copy_(logits(torch.zeros_like(mean), terms))


def fit_sigma(ood_head: OutOfDistributionHead, frames: Sequence[HeldOutErrors]) -> None:
    """The likeliest terms under a Laplace law, then widened until the 90% interval holds 90%.

    Outdoor images get metres only if `frames` has some, and only up to the novelty of those.
    """
    features = torch.stack([frame.features for frame in frames])
    covariates = ood_head.covariates(features, torch.tensor([[frame.log_size] for frame in frames]))
    error = torch.stack([frame.error for frame in frames]).abs()[:, None, None]
    local = torch.stack([frame.log_sigma for frame in frames])[:, None, None]

    # A few held-out frames must not make a model sure of itself.
    was_fitted = bool(ood_head.sigma_terms[2:].any())
    prior = ood_head.sigma_terms.clone() if was_fitted else torch.tensor(_USUAL_SIGMA_TERMS)
    prior_share = _FRAMES_WORTH_OF_PRIOR / (_FRAMES_WORTH_OF_PRIOR + len(frames))

    def loss(terms: Tensor) -> Tensor:
        log_sigma = calibrated_sigma(local, covariates, terms)
        surprise = math.sqrt(2) * error * (-log_sigma).exp() + log_sigma
        return surprise.mean() + prior_share * (terms - prior).square().sum()

    terms = _minimise(loss, prior.clone())
    ratios = (error / calibrated_sigma(local, covariates, terms).exp()).flatten()
    ninetieth = ratios.kthvalue(math.ceil(0.9 * len(ratios))).values
    terms[:2] += (1 - prior_share) * (ninetieth / SIGMAS_IN_90).log()
    ood_head.sigma_terms.copy_(terms)

    outdoor_novelty = covariates[ood_head.outdoors(features)[:, 0] > 0, 1]
    is_calibrated = len(outdoor_novelty) >= _FEWEST_OUTDOOR_VIEWS
    ood_head.outdoor_novelty.fill_(outdoor_novelty.quantile(0.9) if is_calibrated else NO_NOVELTY)


def _minimise(loss: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
    terms = start.requires_grad_()
    optimiser = torch.optim.LBFGS([terms], max_iter=100, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        (value := loss(terms)).backward()
        return value.detach()

    optimiser.step(evaluate)
    return terms.detach()
