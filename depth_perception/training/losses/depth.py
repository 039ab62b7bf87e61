"""Loss terms on BxCxHxW maps. NaN in a target marks a hole, which no term sees."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEWEST_CELLS = 20


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def masked_error(prediction: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Prediction minus target, zero in holes, and the mask of what is no hole."""
    known = target.isfinite()
    return (prediction - target.nan_to_num(0, 0, 0)) * known, known


def sampled(target: Tensor, width: int) -> Tensor:
    """A ...xHxW target at a coarser map's width: the pixel nearest each cell's middle."""
    stride = target.shape[-1] // width
    return target[..., stride // 2 :: stride, stride // 2 :: stride]


def pooled_error(error: Tensor, known: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """`masked_error`'s two maps over blocks of `size` cells: the mean of what is known in each."""
    share = functional.avg_pool2d(known.float(), size)
    return functional.avg_pool2d(error, size) / share.clamp(min=1e-3), share > 0


def robust(error: Tensor) -> Tensor:
    """L1 for small log errors, and less for large ones, such as glass or a wrong label."""
    return 0.5 * torch.log1p(2 * error.abs())


def metric_and_shape_losses(error: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Robust log error as it is, and after each image's scale is corrected.

    Each is a sum over the images, in which sparse depth counts as much as dense.
    """
    total = functools.partial(torch.sum, dim=(1, 2, 3), keepdim=True)
    with torch.no_grad():
        evenly = known / total(known).clamp(min=_FEWEST_CELLS)
        # One robust step from the mean, so that the sky and wrong far things do not set the scale.
        trust = known / (0.1 + (error - total(error * evenly)).abs())
        trust = trust / total(trust).clamp(min=1e-3)
    return (robust(error) * evenly).sum(), (robust(error - total(error * trust)) * evenly).sum()


def scale_invariant_loss(error: Tensor, known: Tensor, scale_discount: float) -> Tensor:
    """Eigen's loss on log errors, rooted per image; `scale_discount` is its lambda."""
    count = known.sum((1, 2, 3)).clamp(min=1)
    mean, mean_square = error.sum((1, 2, 3)) / count, error.square().sum((1, 2, 3)) / count
    return (mean_square - scale_discount * mean.square() + 1e-6).sqrt().mean()


def gradient_loss(
    error: Tensor,
    known: Tensor,
    strides: tuple[int, ...] = (1, 2, 4, 8),
    penalty: Callable[[Tensor], Tensor] = torch.abs,
) -> Tensor:
    """The difference between the gradients of prediction and target, at several scales."""
    terms = []
    for stride in strides:
        sparse, mask = error[..., ::stride, ::stride], known[..., ::stride, ::stride]
        terms.append(masked_mean(penalty(sparse.diff(dim=2)), mask[:, :, 1:] & mask[:, :, :-1]))
        terms.append(masked_mean(penalty(sparse.diff(dim=3)), mask[..., 1:] & mask[..., :-1]))
    return torch.stack(terms).sum()


def laplace_loss(error: Tensor, log_sigma: Tensor, known: Tensor) -> Tensor:
    """Negative log likelihood of the error; it trains sigma and leaves the error alone."""
    return masked_mean(math.sqrt(2) * error.detach().abs() * (-log_sigma).exp() + log_sigma, known)


def normal_loss(normals: Tensor, target: Tensor) -> Tensor:
    """Distance between unit vectors, which unlike the cosine keeps pulling at small angles."""
    error, known = masked_error(functional.normalize(normals, dim=1), target)
    return masked_mean((error.square().sum(1) + 1e-3).sqrt(), known[:, 0])


def class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy against BxHxW labels counted from 1, where 0 is none."""
    labels = labels.long() - 1
    surprise = functional.cross_entropy(logits, labels, ignore_index=-1, reduction="none")
    # The last class is mostly what nobody labelled, including the seams between objects.
    return masked_mean(surprise, (labels >= 0) * torch.where(labels == logits.shape[1] - 1, 0.4, 1))


def adversarial_losses(
    judge: nn.Module,
    condition: Tensor,
    fake: Tensor,
    real: Tensor,
    mean: Callable[[Tensor], Tensor] = torch.mean,
) -> dict[str, Tensor]:
    """Both players descend in one step, each through its own term alone."""
    fixed = {name: weight.detach() for name, weight in judge.named_parameters()}

    def surprise(logits: Tensor, is_real: bool) -> Tensor:
        return mean(functional.softplus(-logits.float() if is_real else logits.float()))

    return {
        "adversarial": surprise(torch.func.functional_call(judge, fixed, (condition, fake)), True),
        "discriminator": 0.5 * surprise(judge(condition, real), True)
        + 0.5 * surprise(judge(condition, fake.detach()), False),
    }


def ssim_loss(prediction: Tensor, target: Tensor, span: float, window: int = 7) -> Tensor:
    """(1 - SSIM) / 2, over the windows that hold no hole. `span` is the range of the values."""
    known, x, y = target.isfinite(), prediction / span, target.nan_to_num(0, 0, 0) / span
    means = functional.avg_pool2d(torch.cat([x, y, x * x + y * y, x * y, known], 1), window, 1)
    x, y, squares, product, share_known = means.split(1, dim=1)
    light = (2 * x * y + 0.01**2) / (x * x + y * y + 0.01**2)
    structure = (2 * (product - x * y) + 0.03**2) / (squares - x * x - y * y + 0.03**2)
    return masked_mean((1 - light * structure) / 2, share_known > 1 - 0.5 / window**2)
