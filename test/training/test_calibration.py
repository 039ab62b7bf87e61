import pytest
import torch

from depth_perception.frame import SIGMAS_IN_90
from depth_perception.networks.out_of_distribution import OutOfDistributionHead, calibrated_sigma
from depth_perception.training.calibration import (
    HeldOutErrors,
    fit_familiar,
    fit_outdoors,
    fit_sigma,
)


def features(count, strangeness=1.0):
    """Images differ widely in four directions, and hardly in the others."""
    return torch.randn(count, 16) * torch.tensor([5.0] * 4 + [0.2 * strangeness] * 12)


@pytest.fixture
def ood_head():
    torch.manual_seed(0)
    fit_familiar(ood_head := OutOfDistributionHead(16), features(400))
    return ood_head


def test_novelty_is_the_log_of_the_distance_from_the_familiar(ood_head):
    assert ood_head.novelty(features(200)).mean() == pytest.approx(0, abs=0.05)
    assert ood_head.novelty(features(200, torch.e)).mean() == pytest.approx(1, abs=0.05)


def test_nothing_is_outdoors_until_the_probe_is_fitted(ood_head):
    shift = torch.tensor([0.0] * 15 + [2.0])
    assert (ood_head.outdoors(features(50) + shift) < 0).all()
    fit_outdoors(ood_head, features(300), features(40) + shift)
    assert (ood_head.outdoors(features(50) + shift) > 0).all()
    assert (ood_head.outdoors(features(50)) < 0).all()


def test_sigma_comes_to_cover_the_scale_error_of_strange_images_too(ood_head):
    def trials(strangeness):
        noise = torch.distributions.Laplace(0, 0.5**0.5)
        return [
            HeldOutErrors(
                image,
                0.02 * noise.sample((50,)) + 0.1 * strangeness * noise.sample(),
                torch.full((50,), 0.02).log(),
                1.0,
            )
            for image in features(400, strangeness)
        ]

    fit_sigma(ood_head, trials(1) + trials(3))
    for strangeness in (1, 3):
        images, error, local = map(torch.stack, list(zip(*trials(strangeness), strict=True))[:3])
        sigma = calibrated_sigma(
            local[:, None, None], ood_head.novelty(images), ood_head.sigma_terms
        ).exp()
        inside = error.abs() < SIGMAS_IN_90 * sigma[:, 0, 0]
        assert inside.float().mean() == pytest.approx(0.9, abs=0.05)
