import os
import subprocess
import sys

import numpy as np
import pytest

from depth_perception import Camera
from depth_perception.geometry.poses import mounted_pose
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.generator import Generator
from depth_perception.rendering.procedural.materials import Material
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.procedural.scene import Pose, Scene
from depth_perception.rendering.scene import box, render
from depth_perception.rendering.tracer.records import VIEW, to_records

CAMERA = Camera.from_hfov(64, 48, 70)
GREY = Material((0.5, 0.5, 0.5), specular=0.0)


@pytest.fixture(scope="module")
def generator():
    return Generator()


@pytest.fixture
def floor(generator):
    scene = Scene(generator.catalogue, SceneRandom(0))
    scene.box(Pose(0, 0, -1), (20, 20, 1), GREY, Label.FLOOR)
    return scene


def trace(generator, scene, pose, sun=(0, 0, 1), sun_power=0):
    """Under a black sky, with almost no ambient light."""
    weather = *sun, *[sun_power] * 3, 0, 0, 0, *[0.05] * 3, True, 0, 0
    views = to_records([(*pose[:3].T.ravel(), CAMERA.fx / 2, *weather)], VIEW)
    return [image[0] for image in generator.renderer.render(scene.to_arrays(), views, 24, 32, 1)]


def test_a_box_has_the_depth_and_label_that_geometry_gives(generator, floor):
    floor.box(Pose(3, 0.2, 0, 0.4), (1, 0.8, 1.2), GREY, Label.CABINET)
    pose = mounted_pose(0.7, 8, 5)
    _, depth, labels = trace(generator, floor, pose)
    solids = [box((0, 0, -0.5), (20, 20, 1)), box((3, 0.2, 0.6), (1, 0.8, 1.2), 0.4)]
    true_depth, seen = render(solids, CAMERA, pose)
    assert set(seen.ravel()) == {-1, 0, 1}
    np.testing.assert_allclose(depth, true_depth, rtol=1e-4)
    assert (labels == np.array([Label.FLOOR, Label.CABINET, 0])[seen]).all()


def test_a_mesh_is_stretched_to_its_size(generator, floor):
    floor.shape("cylinder", Pose(0, 0), (1, 1, 0.5), GREY)
    _, depth, labels = trace(generator, floor, mounted_pose(2, 90))
    np.testing.assert_allclose(depth, np.where(labels == Label.PROP, 1.5, 2), rtol=1e-5)
    area = np.count_nonzero(labels == Label.PROP) * (1.5 / CAMERA.fx) ** 2
    assert area == pytest.approx(np.pi / 4, rel=0.04)


def test_sunlight_follows_lamberts_law_and_casts_a_shadow(generator, floor):
    # Out of sight, above the camera; its shadow covers the picture's upper half.
    floor.box(Pose(8, 0, 4), (10, 20, 0.01), Material((0, 0, 0)))
    colour, _, _ = trace(generator, floor, mounted_pose(2, 90), (0.6, 0, 0.8), sun_power=1)
    assert colour[30:].mean() == pytest.approx(0.5 * 0.8, rel=0.05)
    assert colour[:18].max() < 0.02


def test_the_cuda_kernel_in_numbas_simulator_gives_the_same_picture(generator, tmp_path):
    program = (
        "import sys, numpy; from depth_perception.rendering.generator import Generator\n"
        "picture = Generator(device='cuda').picture(1, 8, 8)\n"
        "numpy.savez(sys.argv[1], rgb=picture.rgb, depth=picture.depth, labels=picture.labels)"
    )
    subprocess.run(
        [sys.executable, "-c", program, tmp_path / "picture.npz"],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        check=True,
    )
    expected = generator.picture(1, 8, 8)
    with np.load(tmp_path / "picture.npz") as simulated:
        np.testing.assert_allclose(simulated["depth"], expected.depth, rtol=1e-4)
        assert (simulated["labels"] == expected.labels).all()
        assert np.abs(simulated["rgb"].astype(int) - expected.rgb).mean() < 1
