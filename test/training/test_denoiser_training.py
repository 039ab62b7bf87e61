import numpy as np
import pytest
import torch
from support.files import write_folder, write_picture

from depth_perception import Camera, Frame, load_backend
from depth_perception.backends.denoising.features import DenoisingInput
from depth_perception.errors import WeightsError
from depth_perception.geometry.surface import depth_to_normals
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.networks.denoisers import apply_correction
from depth_perception.networks.files import load_network
from depth_perception.rendering.rooms import random_room
from depth_perception.rendering.scene import Solid, box, render
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise
from depth_perception.training.config import TrainConfig
from depth_perception.training.losses.denoising import normals_of, structure_loss
from depth_perception.training.tasks.registry import create_task
from depth_perception.weights import shipped


@pytest.mark.parametrize("network", ["ddrnet", "lapden"])
def test_training_on_ones_own_pairs(cli, tmp_path, network):
    random = np.random.default_rng(3)
    room = random_room(random, [], 160, 128)
    pairs = write_folder(
        tmp_path / "pairs", room.camera, dict.fromkeys("abc", (room.rgb, room.depth))
    )
    for name in "abc":
        write_picture(
            pairs / "raw" / f"{name}.png",
            metres_to_millimetres(noisy := add_sensor_noise(room.depth, SENSORS["tof"], random)),
        )
    flags = (
        "--network",
        network,
        "--size",
        "tiny",
        "--steps",
        30,
        "--batch-size",
        2,
        "--learning-rate",
        0.01,
    )
    assert cli("train", "--data", pairs, "--out", tmp_path, *flags)[0] == 0
    assert cli("export", tmp_path / "model.safetensors", "--out", tmp_path / "own.onnx")[0] == 0
    cleaned = load_backend(network, weights=tmp_path / "own.onnx")(
        Frame(room.camera, room.rgb, noisy)
    ).depth
    assert np.nanmedian(np.abs(cleaned - room.depth)) < 0.8 * np.nanmedian(
        np.abs(noisy - room.depth)
    )
    with pytest.raises(WeightsError, match=f"holds a {network} network"):
        load_backend("mono", weights=tmp_path / "own.onnx")


@pytest.mark.parametrize("network", ["ddrnet", "lapden"])
def test_the_shipped_file_loads_in_torch_and_the_papers_width_trains(network):
    task = create_task([], TrainConfig(network=network, size="paper", batch_size=1))
    batch = task.batch(np.random.default_rng(0))
    sum(task.losses(batch).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in task.network.parameters())
    room = random_room(np.random.default_rng(1), [], 96, 64)
    noisy = add_sensor_noise(room.depth, SENSORS["tof"], np.random.default_rng(1))
    given = DenoisingInput.of(noisy, room.rgb, network == "lapden")
    with torch.no_grad():
        output = load_network(shipped(network))[0](torch.from_numpy(given.features)[None])
        images = (torch.from_numpy(image)[None, None] for image in (given.inverse, given.noise))
        change = apply_correction(output, *images)[0, 0].clamp(-6, 6).numpy()
    expected = 1 / (given.inverse + given.noise * change)
    np.testing.assert_allclose(
        given.corrected(*(each[0].numpy() for each in output)), expected, atol=1e-4
    )
    in_int8 = load_backend(network)(Frame(room.camera, room.rgb, noisy)).depth
    assert np.nanmean(np.abs(in_int8 - expected)) < 0.05 * np.nanmean(np.abs(noisy - room.depth))


def test_the_loss_normals_are_the_geometrys():
    room = random_room(np.random.default_rng(0), [], 40, 30)
    lens = torch.tensor([[room.camera.fx, room.camera.fy, room.camera.cx, room.camera.cy]])
    normals = normals_of(torch.from_numpy(1 / room.depth)[None, None], lens)[0].permute(1, 2, 0)
    np.testing.assert_allclose(
        normals, depth_to_normals(room.depth, room.camera)[1:-1, 1:-1], atol=1e-3
    )


def test_the_structure_loss_punishes_a_blended_edge():
    sharp = torch.ones(1, 1, 9, 10)
    sharp[..., 5:] = 2
    blended, known = sharp.clone(), torch.ones_like(sharp, dtype=torch.bool)
    blended[..., 5] = 1.5
    assert structure_loss(sharp, sharp, known) == 0 < structure_loss(blended, sharp, known)


@pytest.mark.full
def test_a_mesh_is_cast_like_the_box_it_is(tmp_path):
    open3d = pytest.importorskip("open3d")
    open3d.io.write_triangle_mesh(
        str(tmp_path / "cube.ply"), open3d.geometry.TriangleMesh.create_box().subdivide_midpoint(5)
    )
    cube, camera = box((0.1, 0, 3), (1, 1, 1), 0.4), Camera.from_hfov(80, 60, 50)
    exact, cast = (
        render([solid], camera, np.eye(4))[0]
        for solid in (cube, Solid(cube.world_from_unit, tmp_path / "cube.ply"))
    )
    np.testing.assert_allclose(cast, exact, atol=1e-4)
