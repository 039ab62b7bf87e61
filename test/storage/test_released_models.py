"""Models and checkpoints in format 1, as release 0.1.0 wrote them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from depth_perception import load_backend
from depth_perception.errors import ConfigError
from depth_perception.networks.files import load_network, load_tensors
from depth_perception.networks.mono.network import MonoNetwork, MonoShape

STORED = Path(__file__).with_name("release_0.1.0") / "mono"
MODEL = STORED / "model.safetensors"


@pytest.mark.parametrize("backend", ["mono", "mono_accurate"])
def test_a_model_gives_the_depth_and_sigma_that_it_gave_then(backend, photo):
    estimate = load_backend(backend, weights=MODEL)(photo)
    np.testing.assert_allclose(estimate.depth[[40, 440], 320], [2.38834, 2.08096], rtol=1e-3)
    np.testing.assert_allclose(estimate.sigma[[40, 440], 320], [0.28105, 0.27640], rtol=1e-3)


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime", "torch"])
def test_so_does_its_export(runtime, photo):
    estimate = load_backend("mono", weights=STORED / "model.onnx", runtime=runtime)(photo)
    np.testing.assert_allclose(estimate.depth[[40, 440], 320], [2.38574, 2.08176], rtol=0.02)
    np.testing.assert_allclose(estimate.sigma[[40, 440], 320], [0.28081, 0.27663], rtol=0.02)


@pytest.mark.parametrize("name", ["lapden", "d3net"])
def test_other_networks_keep_every_weight(name):
    path = STORED.with_name(name) / "model.safetensors"
    state, stored = load_network(path)[0].state_dict(), load_file(path)
    assert state.keys() == stored.keys()
    assert all(torch.equal(state[key], stored[key]) for key in stored if "tracked" not in key)


def test_a_model_of_one_size_runs_at_no_other():
    mono = load_backend("mono", weights=MODEL)
    assert (mono.patches, mono.patch_choices) == (48, ())
    with pytest.raises(ConfigError, match="trained on only 48"):
        load_backend("mono", weights=MODEL, patches=63)


def test_a_run_resumes_from_its_checkpoint_in_the_shape_that_it_began_with(cli, rooms, tmp_path):
    checkpoint = Path(shutil.copy(STORED / "checkpoint.safetensors", tmp_path))
    flags = ("--size", "tiny", "--steps", 24, "--batch-size", 2, "--learning-rate", 0.01)
    code, _, error = cli(
        "train", "--data", rooms, "--out", tmp_path, "--rendered-share", 0, "--no-export", *flags
    )
    assert code == 0, error
    before, after = (load_tensors(path)[0] for path in (STORED / checkpoint.name, checkpoint))
    assert (before["optimiser.0.step"], after["optimiser.0.step"]) == (20, 24)
    assert load_network(tmp_path / "model.safetensors")[0].patch == 14


def test_a_grown_network_starts_from_the_same_depth():
    old, description = load_network(MODEL)
    more = {"patch": 16, "refiner_width": 4, "fewest_patches": 48, "most_patches": 432}
    grown = MonoNetwork(MonoShape(**description["shape"] | more)).eval()
    grown.grow_from(old)
    picture, rays = 255 * torch.rand(1, 3, 3, 4), torch.zeros(1, 4, 12, 16)
    with torch.no_grad():
        before, after = (
            network(
                torch.nn.functional.interpolate(picture, (12 * side, 16 * side), mode="bilinear"),
                rays,
            ).log_depth
            for network, side in ((old, 14), (grown, 16))
        )
    assert after.shape == (1, 1, 192, 256) and before.std() > 0.03
    assert (torch.nn.functional.avg_pool2d(after, 2) - before).abs().mean() < 0.01
