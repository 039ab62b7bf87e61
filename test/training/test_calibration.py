import pytest
import torch

from depth_perception.frame import SIGMAS_IN_90
from depth_perception.networks.out_of_distribution import OutOfDistributionHead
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


def held_out(images, scale_error, log_size=0.0):
    noise = torch.distributions.Laplace(0, 0.5**0.5)
    local = torch.full((50,), 0.02).log()
    return [
        HeldOutErrors(
            image, 0.02 * noise.sample((50,)) + scale_error * noise.sample(), local, log_size
        )
        for image in images
    ]


def judged(ood_head, frames, metres=8.0):
    """The share of the errors inside the 90% interval, and of the frames refused."""
    images, error, local = map(torch.stack, list(zip(*frames, strict=True))[:3])
    sizes = torch.tensor([[frame.log_size] for frame in frames])
    log_depth = torch.full((len(frames), 1, 1, 1), metres).log()
    log_sigma, refusal = ood_head(images, log_depth, local[:, None, None], sizes)
    inside = error.abs() < SIGMAS_IN_90 * log_sigma.exp()[:, 0, 0]
    return inside.float().mean(), (refusal > 0).float().mean()


def test_sigma_comes_to_cover_the_scale_error_of_strange_images_and_small_sizes_too(ood_head):
    def groups():
        yield from (held_out(features(1500, strange), 0.1 * strange) for strange in (1, 3))
        yield held_out(features(1500), 0.25, log_size=-0.6)

    fit_sigma(ood_head, [frame for group in groups() for frame in group])
    for group in groups():
        assert judged(ood_head, group)[0] == pytest.approx(0.9, abs=0.05)


def test_outdoors_gets_metres_only_where_sigma_is_calibrated_and_small(ood_head):
    def streets(scale_error):
        return held_out(features(200) + torch.tensor([0.0] * 15 + [2.0]), scale_error)

    rooms = held_out(features(200), 0.1)
    fit_outdoors(ood_head, features(300), torch.stack([frame.features for frame in streets(0.1)]))
    fit_sigma(ood_head, rooms)
    assert judged(ood_head, streets(0.1))[1] == 1
    assert judged(ood_head, streets(0.1), metres=1.0)[1] == 0

    fit_sigma(ood_head, rooms + streets(0.15))
    inside, refused = judged(ood_head, streets(0.15))
    assert inside == pytest.approx(0.9, abs=0.05) and refused < 0.2
    # Strange in other directions than the one that means outdoors.
    gardens = [
        each._replace(features=each.features + 3 * torch.eye(16)[5]) for each in streets(0.15)
    ]
    assert judged(ood_head, gardens)[1] > 0.9

    fit_sigma(ood_head, rooms + streets(0.5))
    assert judged(ood_head, streets(0.5))[1] == 1 and judged(ood_head, rooms)[1] == 0
