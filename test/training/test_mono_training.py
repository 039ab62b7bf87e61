import dataclasses
import json
import os
import re
import shutil
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data
import torch
from support.files import write_picture
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from depth_perception import Camera, Frame, load_backend
from depth_perception.camera.view import NetworkView, patch_rays
from depth_perception.errors import ConfigError, TrainingError, WeightsError
from depth_perception.geometry.surface import depth_to_normals
from depth_perception.networks.files import load_network, load_tensors, save_tensors
from depth_perception.networks.mono import dinov2
from depth_perception.networks.pretrained import hub_tensors
from depth_perception.training.augmentation.lens import Scene, random_lens, view_through
from depth_perception.training.config import TrainConfig
from depth_perception.training.data.teacher import Teacher
from depth_perception.training.tasks.registry import create_task
from depth_perception.training.trainer import CHECKPOINT_FILE, MODEL_FILE, Trainer
from depth_perception.weights import shipped

CONFIG = TrainConfig(size="tiny", steps=16, batch_size=2, checkpoint_every=8)


def trainer(rooms, folder, config=CONFIG):
    return Trainer(create_task([rooms], config), config, folder)


def test_a_resumed_run_equals_an_unbroken_one(rooms, tmp_path):
    trainer(rooms, tmp_path / "whole").run()
    broken = trainer(rooms, tmp_path / "broken")
    for _ in range(5):
        broken.advance()
    broken.save()
    trainer(rooms, tmp_path / "broken").run()
    whole, resumed = (load_tensors(tmp_path / name / MODEL_FILE)[0] for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    with pytest.raises(TrainingError, match="seed=0, not 1"):
        trainer(rooms, tmp_path / "broken", dataclasses.replace(CONFIG, seed=1))


def test_a_sensors_depth_teaches_no_edges_where_there_is_exact_depth(rooms, tmp_path):
    def losses(error, data):
        task = create_task(
            data, dataclasses.replace(CONFIG, rendered_share=0.0, shares="1,0"[: 2 * len(data) - 1])
        )
        batch = task.batch(np.random.default_rng(0))
        batch["depth"] = torch.full_like(batch["depth"], 3.0)
        batch["depth"][..., ::2] *= error
        batch["depth"][..., 1::2] /= error
        return {name: term.item() for name, term in task.losses(batch).items()}

    exact = shutil.copytree(rooms, tmp_path / "exact")
    camera = json.loads((exact / "camera.json").read_text())
    (exact / "camera.json").write_text(json.dumps({**camera, "exact_depth": True}))
    smooth, striped = (losses(error, [rooms, exact]) for error in (1.0, 1.2))
    assert striped["gradient"] == pytest.approx(smooth["gradient"], abs=1e-4)
    assert striped["boundaries"] == 0
    for data in ([exact, rooms], [rooms]):
        assert losses(1.2, data)["gradient"] > losses(1.0, data)["gradient"] + 0.2


def test_a_nan_loss_stops_and_keeps_the_checkpoint(rooms, tmp_path):
    task = create_task([rooms], CONFIG)
    run = Trainer(task, CONFIG, tmp_path)
    run.save()
    saved = (tmp_path / CHECKPOINT_FILE).read_bytes()
    task.network.gather.bias.data.fill_(torch.nan)
    with pytest.raises(TrainingError, match="not finite"):
        run.run()
    assert (tmp_path / CHECKPOINT_FILE).read_bytes() == saved


def test_torch_loads_the_shipped_file_back(mono, photo):
    network, _ = load_network(shipped("mono"))
    view = NetworkView.of(photo.camera, network.patches, network.patch)
    image = torch.from_numpy(view.image(photo.rgb)).permute(2, 0, 1)[None].float()
    with torch.no_grad():
        log_depth = network(
            image, torch.from_numpy(patch_rays(view.padded, network.patch))[None]
        ).log_depth
    assert (
        np.abs(log_depth[0, 0].numpy() - mono(photo).network_maps.outputs["log_depth"]).mean()
        < 0.03
    )


def test_a_later_format_is_refused(tmp_path):
    save_tensors(tmp_path / "m.safetensors", {"a": torch.zeros(1)}, {"format": 3})
    with pytest.raises(WeightsError, match="format 3"):
        load_network(tmp_path / "m.safetensors")


def test_the_fewer_the_frames_the_more_of_the_start_is_kept(rooms, trained):
    start = str(trained("mobilenet_dilated") / "model.safetensors")
    kept = [
        create_task(data, TrainConfig(**options)).keep
        for data, options in (
            ([rooms], {"from_": start}),
            ([rooms] * 10, {"from_": start}),
            ([rooms], {"from_": start, "keep": "0.1"}),
            ([rooms], {"size": "tiny"}),
        )
    ]
    assert kept == pytest.approx([20 / 23, 20 / 50, 0.1, 0])


def test_two_processes_go_on_from_a_trained_model(rooms, tmp_path):
    trainer(rooms, tmp_path / "first").run()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    torchrun = ("-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1")
    train = ("-m", "depth_perception", "train", "--data", rooms, "--out", tmp_path / "second")
    flags = (
        "--from",
        tmp_path / "first" / MODEL_FILE,
        "--steps",
        3,
        "--batch-size",
        1,
        "--no-export",
    )
    subprocess.run(
        [sys.executable, *map(str, (*torchrun, "--master-port", port, *train, *flags))],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=200,
    )
    first, second = (load_tensors(tmp_path / name / MODEL_FILE) for name in ("first", "second"))
    assert first[1] == second[1]
    assert 0 < (first[0]["gather.weight"] - second[0]["gather.weight"]).abs().max() < 0.004
    assert load_tensors(tmp_path / "second" / CHECKPOINT_FILE)[1]["recipe"]["processes"] == 2


def test_fine_tuning_keeps_the_other_heads_and_compares_before_with_after(cli, rooms, tmp_path):
    start = trainer(rooms, tmp_path / "first").run()["after"][f"{rooms.name}/abs_rel"]
    first, drift = tmp_path / "first" / MODEL_FILE, {}
    image, rays = 255 * torch.rand(1, 3, 96, 128), torch.zeros(1, 4, 6, 8)
    for flag in ("--distil", "--no-distil"):
        flags = ("--from", first, flag, "--steps", 30, "--batch-size", 2, "--learning-rate", 0.003)
        code, out, _ = cli(
            "train", "--data", rooms, "--out", tmp_path / flag, "--no-export", *flags
        )
        before, after = map(float, re.search(r"rooms\d*/abs_rel +(\S+) +(\S+)", out).groups())
        assert code == 0 and after != before == pytest.approx(start, rel=1e-3)
        with torch.no_grad():
            old, new = (
                load_network(p)[0](image, rays) for p in (first, tmp_path / flag / MODEL_FILE)
            )
        drift[flag] = (old.labels.softmax(-1) - new.labels.softmax(-1)).abs().mean()
    assert drift["--distil"] < drift["--no-distil"]
    board = EventAccumulator(str(tmp_path / "--distil" / "tensorboard")).Reload()
    assert [event.step for event in board.Scalars("loss")] == list(range(1, 31))


def test_a_model_of_another_network_is_no_starting_point(rooms, tmp_path):
    with pytest.raises(WeightsError, match="holds a ddrnet network"):
        trainer(rooms, tmp_path, dataclasses.replace(CONFIG, network="mono", from_="ddrnet"))


def test_photographs_teach_what_is_outdoors(cli, rooms, tmp_path, photo):
    outside = cv2.resize(skimage.data.rocket(), (640, 480))
    for side, rgb in (("indoors", photo.rgb), ("outdoors", outside)):
        for name in "abcdefghijkl":
            write_picture(tmp_path / "photos" / side / f"{name}.jpg", rgb)
    trainer(rooms, tmp_path, dataclasses.replace(CONFIG, photos=str(tmp_path / "photos"))).run()
    code, _, error = cli(
        "export", tmp_path / MODEL_FILE, "--data", rooms, "--out", tmp_path / "m.onnx"
    )
    assert code == 0, error
    backend = load_backend("mono", weights=tmp_path / "m.onnx")
    assert backend(photo).problem is None
    assert "outdoors" in backend(dataclasses.replace(photo, rgb=outside)).problem


def test_a_teacher_labels_photographs_for_any_view_of_them(rooms, tmp_path, photo, mono):
    for side in ("indoors", "outdoors"):
        write_picture(tmp_path / side / "a.png", photo.rgb)
    scene = Teacher("mono", "cpu")(tmp_path / "indoors" / "a.png")
    own = mono(Frame(scene.camera, photo.rgb))
    assert np.median(np.abs(scene.depth / own.depth[::4, ::4] - 1)) < 0.03

    config = dataclasses.replace(
        CONFIG, teacher="mono", photos=str(tmp_path), taught_share=1.0, rendered_share=0.0
    )
    batch = create_task([rooms], config).batch(np.random.default_rng(0))
    assert batch["labels"].any()  # `rooms` has none.
    with pytest.raises(ConfigError, match="needs --photos"):
        create_task([rooms], dataclasses.replace(config, photos=""))
    with pytest.raises(WeightsError, match="cannot teach"):
        Teacher("ddrnet", "cpu")


@pytest.mark.parametrize("seed", range(12))
def test_a_plane_seen_through_any_lens_is_still_that_plane(seed):
    camera = Camera.from_hfov(640, 480, 63)
    x, y = camera.slopes()
    depth = (2 / (0.3 * x + 0.4 * y[:, None] + 1)).astype(np.float32)
    scene = Scene(
        camera,
        np.zeros((480, 640, 3), np.uint8),
        camera,
        depth,
        depth_to_normals(depth, camera),
        np.ones((480, 640), np.uint8),
    )
    view = view_through(
        scene, random_lens(camera, 224, 168, np.random.default_rng(seed), 0.5), 32, 24
    )
    assert np.nanmedian(np.abs(depth_to_normals(view.depth, view.map_camera) - view.normals)) < 0.01
    assert np.array_equal(np.isnan(view.depth), view.labels == 0)


@pytest.mark.full
def test_the_trunk_equals_the_one_in_transformers():
    reference = pytest.importorskip("transformers").Dinov2Model.from_pretrained(dinov2.HUB_IDS[384])
    trunk = dinov2.Dinov2(384, 12, 6, 14).eval()
    trunk.load_pretrained(hub_tensors(dinov2.HUB_IDS[384]))
    image = torch.randn(1, 3, 266, 266, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours = torch.nn.Sequential(*trunk.blocks)(trunk.embed(image))
        torch.testing.assert_close(
            reference.layernorm(ours), reference(image).last_hidden_state, atol=2e-3, rtol=0
        )
