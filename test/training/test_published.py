"""The five published networks, at tiny widths."""

import dataclasses
import itertools

import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity
from support.marks import in_full
from torch.nn import functional

from depth_perception import Frame, load_backend
from depth_perception.backends.mono.network import run_network
from depth_perception.errors import WeightsError
from depth_perception.networks import pretrained
from depth_perception.networks.files import load_network, load_tensors
from depth_perception.networks.published.base import resnet
from depth_perception.networks.published.resnet_unet import FastUpConvolution
from depth_perception.networks.published.semantic_pac import PixelAdaptiveConvolution
from depth_perception.training.config import TrainConfig
from depth_perception.training.losses.depth import ssim_loss
from depth_perception.training.tasks.colour import predict
from depth_perception.training.tasks.registry import create_task
from depth_perception.training.trainer import Trainer

PUBLISHED = ("resnet_unet", "dense_autoencoder", "pix2pix", "mobilenet_dilated", "semantic_pac")


def tiny(network, **changes):
    return TrainConfig(network, size="tiny", batch_size=2, rendered_share=0.0, **changes)


def test_the_fast_up_convolution_equals_unpooling_and_a_5x5():
    fast, whole, features = (
        FastUpConvolution(3, 4),
        torch.randn(4, 3, 5, 5),
        torch.randn(2, 3, 4, 7),
    )
    for phase, (row, column) in zip(fast.phases, itertools.product((0, 1), repeat=2), strict=True):
        phase.weight.data = whole[..., row::2, column::2]
    unpooled = torch.zeros(2, 3, 8, 14)
    unpooled[..., ::2, ::2] = features
    torch.testing.assert_close(fast(features), functional.conv2d(unpooled, whole, padding=2))


def test_the_pixel_adaptive_convolution_equals_a_plain_loop():
    layer, features, guide = PixelAdaptiveConvolution(3, 2), *torch.randn(2, 1, 3, 4, 5)
    weights, expected = layer.taps.weight.view(2, 3, 3, 3), layer.taps.bias.expand(4, 5, 2).clone()
    for y, x, down, right in itertools.product(range(4), range(5), range(3), range(3)):
        v, u = y + down - 1, x + right - 1
        if 0 <= v < 4 and 0 <= u < 5:
            likeness = torch.exp(-0.5 * (guide[0, :, y, x] - guide[0, :, v, u]).square().sum())
            expected[y, x] += likeness * weights[:, down, right] @ features[0, :, v, u]
    torch.testing.assert_close(layer(features, guide)[0], expected.permute(2, 0, 1))


def test_the_ssim_loss_is_scikit_images():
    first, second = 10 * torch.rand(2, 1, 1, 20, 24, dtype=torch.float64)
    second = (first + second) / 2
    expected = structural_similarity(
        first[0, 0].numpy(), second[0, 0].numpy(), data_range=10, use_sample_covariance=False
    )
    assert ssim_loss(first, second, 10).item() == pytest.approx((1 - expected) / 2)


@pytest.mark.parametrize("network", PUBLISHED)
def test_each_overfits_a_small_batch(network, rooms):
    task = create_task([rooms], tiny(network))
    task.progress, batch = 0.5, task.batch(np.random.default_rng(0))
    # Depth that follows the picture, which no mean map can give.
    brightness = functional.adaptive_avg_pool2d(batch["image"].mean(1, keepdim=True), (3, 4))
    brightness = (brightness - brightness.mean()) / brightness.std()
    shape = batch["depth"].shape[2:]
    batch["depth"] = 3 * functional.interpolate(0.4 * brightness, shape, mode="bilinear").exp()
    optimiser = torch.optim.Adam([*task.network.parameters(), *task.helpers.parameters()], 0.005)
    errors = []
    for _ in range(60):
        with torch.no_grad():
            errors.append(
                (predict(task.network, batch)[0].log_depth - batch["depth"].log()).abs().mean()
            )
        optimiser.zero_grad()
        sum(task.losses(batch).values()).backward()
        optimiser.step()
    assert min(errors) < 0.35 * errors[0]


@pytest.mark.parametrize("network", PUBLISHED)
def test_what_is_predicted_in_a_hole_changes_no_loss(network, rooms):
    task = create_task([rooms], tiny(network))
    batch = task.batch(np.random.default_rng(0))
    batch["depth"][..., 10:30, 10:30] = torch.nan
    log_depth = torch.rand_like(batch["depth"], requires_grad=True)
    sum(task.depth_losses(log_depth, batch).values()).backward()
    is_hole = batch["depth"].isnan()
    assert not log_depth.grad[is_hole].any() and log_depth.grad[~is_hole].abs().mean() > 0


@pytest.mark.parametrize(
    "network",
    [
        "mono",
        "mobilenet_dilated",
        "pix2pix",
        *in_full("resnet_unet", "dense_autoencoder", "semantic_pac"),
    ],
)
def test_each_trains_exports_and_runs_on_any_lens(network, trained, photo):
    exported, model = (trained(network) / f"model.{suffix}" for suffix in ("onnx", "safetensors"))
    backend = load_backend(network, weights=exported)
    estimate = backend(photo)
    assert np.median(estimate.depth[:40]) > 1.1 * np.median(estimate.depth[-40:])
    assert estimate.confidence.min() > 0 and not estimate.measured.any()
    np.testing.assert_allclose(
        np.median(estimate.depth / load_backend(network, weights=model)(photo).depth), 1, atol=0.05
    )
    portrait = Frame(photo.camera.cropped(0, 0, 250, 480), photo.rgb[:, :250])
    assert np.isfinite(backend(portrait).depth).all()
    assert b"/site-packages/" not in exported.read_bytes()

    restored = load_network(exported)[0].state_dict()
    for name, tensor in load_network(model)[0].state_dict().items():
        if tensor.ndim == 4:  # Half a step of a convolution's 63 levels.
            assert (restored[name] - tensor).abs().max() <= 1.001 * tensor.abs().max() / 126, name
        elif tensor.is_floating_point():
            assert (restored[name] - tensor).norm() <= 0.02 * tensor.norm(), name


def test_a_longer_lens_puts_the_same_picture_further_away(trained, photo):
    backend = load_backend("resnet_unet", weights=trained("resnet_unet") / "model.onnx")
    longer = dataclasses.replace(photo.camera, fx=2 * photo.camera.fx, fy=2 * photo.camera.fy)
    ratio = backend(Frame(longer, photo.rgb)).depth / backend(photo).depth
    assert np.median(ratio) == pytest.approx(2, rel=1e-3)


def test_the_gan_resumes_with_its_discriminator_and_ships_without_it(rooms, tmp_path):
    config = tiny("pix2pix", steps=4)

    def trainer(name):
        return Trainer(create_task([rooms], config), config, tmp_path / name)

    trainer("whole").run()
    broken = trainer("broken")
    broken.advance()
    broken.save()
    trainer("broken").run()
    whole, resumed = (
        load_tensors(tmp_path / n / "model.safetensors")[0] for n in ("whole", "broken")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert not any("discriminator" in name for name in whole)


def test_depth_leaves_the_segmentation_branch_frozen(rooms, tmp_path):
    config = tiny("semantic_pac", steps=8)
    task = create_task([rooms], config)
    trainer, draw = Trainer(task, config, tmp_path), task.batch
    task.batch = lambda random: (batch := draw(random)) | {"labels": batch["labels"] + 1}

    def changed_by(steps):
        before = {name: part.clone() for name, part in task.network.state_dict().items()}
        for _ in range(steps):
            trainer.advance()
        after = task.network.state_dict()
        return {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}

    assert changed_by(2) == {"pyramid"}
    later = changed_by(3)
    assert "adaptive" in later and not later & {"pyramid", "semantic_encoder"}


def test_pretrained_tensors_are_taken_by_name_and_shape(monkeypatch):
    ours, theirs = (resnet("resnet50", tiny=True)[0] for _ in range(2))
    monkeypatch.setattr(pretrained, "hub_tensors", lambda hub_id: theirs.state_dict())
    pretrained.load_matching(ours, "some/resnet")
    assert torch.equal(ours.conv1.weight, theirs.conv1.weight)
    with pytest.raises(WeightsError, match="not a timm model"):
        pretrained.load_matching(torch.nn.Linear(2, 2), "some/resnet")


def test_a_backend_without_weights_prints_the_commands_that_make_them():
    with pytest.raises(WeightsError, match=r"capture .* train --network pix2pix .* weights:="):
        load_backend("pix2pix")


def test_weights_of_another_network_are_refused(trained):
    with pytest.raises(WeightsError, match="holds a pix2pix network, not resnet_unet"):
        load_backend("resnet_unet", weights=trained("pix2pix") / "model.onnx")


def test_the_shipped_mobilenet_loads_back_into_torch(photo):
    first, second = (
        run_network(
            load_backend("mobilenet_dilated", runtime=name).stages[0].model,
            photo.rgb,
            photo.camera,
        )
        for name in ("openvino", "torch")
    )
    assert first.log_depth.std() > 0.05
    assert np.abs(first.log_depth - second.log_depth).mean() < 0.05
