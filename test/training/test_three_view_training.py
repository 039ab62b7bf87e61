import json

import numpy as np
import pytest
import torch
from support.marks import in_full
from support.turntable import triplet

from depth_perception.geometry.voxels import Cube
from depth_perception.networks.registry import build_network, describe_network
from depth_perception.networks.three_views.base import lift
from depth_perception.reconstruction.three_views.hull import Hull
from depth_perception.reconstruction.three_views.inputs import volume_inputs
from depth_perception.training.config import TrainConfig
from depth_perception.training.tasks.registry import create_task


def test_lifted_silhouettes_meet_in_the_hull():
    given = volume_inputs(Hull(triplet().views, Cube((0.05, 0, 0), 1.2)), 32)
    lifted = lift(torch.tensor(given["images"][:, 3:4]), torch.tensor(given["projections"]), 32)
    assert np.mean((lifted[:, 0].amin(0).numpy() > 0.5) != (given["hull"][0] > 0)) < 0.002


def test_zgan_reaches_128_voxels():
    network = build_network(describe_network("zgan", {"width": 4, "resolution": 128})).eval()
    given = volume_inputs(Hull(triplet().views, Cube()), 128)
    with torch.no_grad():
        (logits,) = network(**{name: torch.tensor(part[None]) for name, part in given.items()})
    assert logits.shape == (1, 128, 128, 128)


@pytest.mark.parametrize("network", ["pix2vox", "zgan", "d3net"])
def test_each_network_overfits_a_batch(network, triplets):
    config = TrainConfig(network=network, size="tiny", batch_size=1, learning_rate=0.02)
    task = create_task([triplets], config)
    batch, optimiser, history = task.batch(np.random.default_rng(0)), task.optimiser(), []
    for _ in range(30):
        optimiser.zero_grad()
        (loss := sum(task.losses(batch).values())).backward()
        optimiser.step()
        history.append(loss.item())
    assert history[-1] < 0.6 * history[0]


@pytest.mark.parametrize("network", ["pix2vox", *in_full("zgan", "d3net")])
def test_each_network_trains_exports_reconstructs_and_is_scored(cli, network, triplets, tmp_path):
    flags = ("--size", "tiny", "--steps", 16, "--batch-size", 1)
    assert cli("train", "--network", network, "--data", triplets, "--out", tmp_path, *flags)[0] == 0
    model, pictures = tmp_path / "model.onnx", sorted(triplets.glob("hook/000/?.png"))
    chosen = ("--method", network, "--weights", model)
    assert cli("reconstruct", "object", *pictures, *chosen, "--out", tmp_path / "a.npy")[0] == 0
    assert np.load(tmp_path / "a.npy").shape == (32, 32, 32)
    scoring = ("eval", triplets, "--method", f"{network}={model}", "--max-frames", 1)
    assert cli(*scoring, "--out", tmp_path)[0] == 0
    (figures,) = json.loads((tmp_path / "shapes.json").read_text())["methods"].values()
    assert figures["iou@0.2"] > 0.3 and {"surface_iou@0.7", "emd", "f_score"} <= figures.keys()
    assert ("depth_ssim" in figures) == (network == "d3net")


def test_the_gate_and_a_folder_without_triplets(cli, triplets, rooms, tmp_path):
    scoring = ("eval", triplets, "--method", "hull", "--max-frames", 1, "--fail-under")
    assert cli(*scoring, "iou=0.5")[0] == 0
    assert "worse than 0.99" in cli(*scoring, "iou@0.3=0.99")[2]
    assert (
        "reconstruct data"
        in cli("train", "--network", "zgan", "--data", rooms, "--out", tmp_path)[2]
    )
