import dataclasses
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data

from depth_perception import Camera, Frame, Pipeline, load_backend
from depth_perception.errors import ConfigError, InputError, WeightsError
from depth_perception.frame import Estimate, Lazy, sigma_to_confidence


def test_every_field_has_the_inputs_size_and_a_sound_value(mono, photo):
    estimate = mono(dataclasses.replace(photo, stamp_ns=7))
    assert (estimate.depth.shape, estimate.depth.dtype) == ((480, 640), np.float32)
    assert (estimate.camera, estimate.stamp_ns, estimate.problem, estimate.relative) == (
        photo.camera,
        7,
        None,
        None,
    )
    # The floor at the bottom is truly 2.2 m away, and the shelves at the top 4 m.
    # Through this long lens the model reads both about half as far again.
    floor, shelves = np.median(estimate.depth[-20:]), np.median(estimate.depth[:20])
    assert 2.0 < floor < 3.5 and shelves / floor == pytest.approx(4 / 2.2, rel=0.15)
    assert not estimate.measured.any()
    assert ((estimate.confidence > 0) & (estimate.confidence < 1)).all()
    np.testing.assert_allclose(np.linalg.norm(estimate.normals, axis=2), 1, atol=1e-4)
    assert np.median(estimate.normals[-20:, :, 1]) < -0.7
    assert np.median(estimate.labels[-10:]) == 2
    assert estimate.boundaries.shape == estimate.sigma.shape == (480, 640)


@pytest.mark.parametrize("size", [(320, 240), (641, 359), (270, 480), (64, 48), (640, 100)])
def test_any_size_and_aspect_ratio(mono, photo, size):
    frame = Frame(
        Camera.from_hfov(*size, 50), cv2.resize(photo.rgb, (641, 481))[: size[1], -size[0] :]
    )
    estimate = mono(frame)
    assert estimate.depth.shape == estimate.labels.shape == estimate.sigma.shape == size[::-1]


def test_resolution_does_not_change_the_metres_but_the_lens_does(mono, photo):
    depth = np.median(mono(photo).depth)
    larger = Frame(photo.camera.resized(1280, 960), cv2.resize(photo.rgb, (1280, 960)))
    assert np.median(mono(larger).depth) == pytest.approx(depth, rel=0.03)
    assert np.median(mono(Frame(Camera.from_hfov(640, 480, 80), photo.rgb)).depth) < 0.8 * depth


@pytest.mark.parametrize(
    ("cause", "image"),
    [
        ("dark", lambda random: random.integers(0, 20, (480, 640, 3))),
        ("washed out", lambda random: np.full((480, 640, 3), 255)),
        (
            "blank",
            lambda random: np.linspace(60, 140, 640)[:, None] + random.normal(0, 3, (480, 640, 3)),
        ),
        ("noise", lambda random: random.integers(0, 256, (480, 640, 3))),
    ],
)
def test_an_illegible_image_gives_unknown_depth(mono, photo, cause, image):
    estimate = mono(Frame(photo.camera, image(np.random.default_rng(0)).astype(np.uint8)))
    assert cause in estimate.problem
    assert np.isnan(estimate.depth).all() and not estimate.confidence.any()


def test_a_covered_lens_is_refused_at_every_size(mono, photo):
    glow = cv2.resize(np.uint8([[[80] * 3, [155] * 3], [[155] * 3, [80] * 3]]), (640, 480))
    for patches in mono.patch_choices:
        assert "blank" in mono.with_patches(patches)(Frame(photo.camera, glow)).problem


@pytest.mark.parametrize("name", ["mono", "mono_accurate"])
def test_outdoors_gives_unknown_depth(name):
    rgb = skimage.data.rocket()
    estimate = load_backend(name)(Frame(Camera.from_hfov(*rgb.shape[1::-1], 60), rgb))
    assert "outdoors" in estimate.problem
    assert np.isnan(estimate.depth).all() and not estimate.confidence.any()


def test_outdoors_a_sensors_holes_are_filled_but_no_scale_is_guessed():
    rgb, complete = skimage.data.rocket(), load_backend("complete")
    camera, depth = Camera.from_hfov(*rgb.shape[1::-1], 60), np.full(rgb.shape[:2], np.nan)
    assert "outdoors" in complete(Frame(camera, rgb, depth)).problem
    depth[::2] = 20
    assert np.median(complete(Frame(camera, rgb, depth)).depth[1::2]) == pytest.approx(20, rel=0.01)


def test_mono_patches_sets_the_size_for_mono_and_for_complete(mono, photo):
    assert (mono.patches, mono.patch_choices) == (192, (48, 63, 108, 192, 300, 432))
    assert load_backend("mono_accurate").patches == 432
    frame = dataclasses.replace(photo, depth=np.full((480, 640), 2, np.float32))
    for name, options in (("mono,complete", {"patches": 63}), ("complete", {"mono.patches": "63"})):
        backend = load_backend(name, **options)
        assert backend.patch_choices == ()
        assert backend(frame).network_maps.log_depth.shape == (7 * 16, 9 * 16)
    with pytest.raises(ConfigError, match="fixed size"):
        backend.with_patches(48)


@pytest.mark.parametrize(
    ("given", "cause"), [(47, "48 to 432"), (433, "48 to"), ("big", "whole number")]
)
def test_a_size_that_the_model_does_not_know_is_refused(given, cause):
    with pytest.raises(ConfigError, match=cause):
        load_backend("mono", patches=given)


@pytest.mark.parametrize("texture", ["brick", "gravel"])
def test_a_near_wall_or_floor_is_not_outdoors(mono, texture):
    rgb = cv2.cvtColor(getattr(skimage.data, texture)()[:384], cv2.COLOR_GRAY2RGB)
    assert mono(Frame(Camera.from_hfov(512, 384, 70), rgb)).problem is None


def test_the_pipeline_takes_options_by_name(mono, photo):
    result = Pipeline(mono, **{"cloud.decimation": 4})(photo)
    assert result.points.shape == (120, 160)
    with pytest.raises(ConfigError, match=r"did you mean 'cloud\.decimation'"):
        Pipeline(mono, **{"cloud.decimate": 4})


def test_wrong_names_and_files_are_named(tmp_path):
    with pytest.raises(ConfigError, match="did you mean 'mono'"):
        load_backend("mnoo")
    with pytest.raises(ConfigError, match="wieghts"):
        load_backend("mono", wieghts="x")
    with pytest.raises(WeightsError, match="no such model"):
        load_backend("mono", weights=tmp_path / "none.onnx")
    (tmp_path / "bad.onnx").write_bytes(b"not a model")
    with pytest.raises(WeightsError, match="damaged"):
        load_backend("mono", weights=tmp_path / "bad.onnx")


def test_frames_refuse_what_would_give_wrong_metres(photo):
    with pytest.raises(InputError, match="float metres"):
        Frame(photo.camera, depth=np.zeros((480, 640), np.uint16))
    with pytest.raises(InputError, match="640x480"):
        Frame(photo.camera, photo.rgb[:100])


def test_a_field_is_computed_once_and_only_when_read(photo):
    calls, depth = [], np.ones(photo.camera.shape, np.float32)
    estimate = Estimate(camera=photo.camera, depth=Lazy(lambda: calls.append(1) or depth))
    estimate = estimate.updated(stamp_ns=1)
    assert not calls
    assert estimate.depth is estimate.depth is depth and calls == [1]


def test_confidence_is_the_chance_of_an_error_under_a_tenth():
    errors = np.random.default_rng(0).laplace(0, 0.2 / np.sqrt(2), 200_000)
    confidence = sigma_to_confidence(np.array([0.2, 0, np.nan], np.float32))
    np.testing.assert_allclose(
        confidence, [np.mean(np.abs(np.exp(errors) - 1) < 0.1), 1, 0], atol=0.02
    )


def test_the_default_path_opens_no_connection_and_needs_no_torch(tmp_path):
    """The hook is inherited by the children in which OpenVINO would send its usage event."""
    script = f"""
import sys
def hook(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        open({str(tmp_path / "calls")!r}, "a").write(repr((event, arguments)))
        raise OSError("refused by the test")
sys.addaudithook(hook)
import skimage.data
from depth_perception import Camera, Frame, load_backend
load_backend("mono")(Frame(Camera.from_hfov(741, 500, 40), skimage.data.stereo_motorcycle()[0]))
assert not {{"torch", "open3d", "rclpy"}} & sys.modules.keys()
"""
    hidden = ("CI", "TF_BUILD", "JENKINS_URL", "OPENVINO_TELEMETRY_OPTOUT")
    environment = {k: v for k, v in os.environ.items() if k not in hidden} | {"HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert {path.name for path in tmp_path.iterdir()} <= {".cache"}


def test_a_cpu_without_vnni_gives_the_same_depth(mono, photo, tmp_path):
    script = f"""
import numpy as np
from depth_perception import Camera, Frame, load_backend
np.save("depth.npy", load_backend("mono")(Frame({photo.camera!r}, np.load("rgb.npy"))).depth)
"""
    np.save(tmp_path / "rgb.npy", photo.rgb)
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2", "XDG_CACHE_HOME": "/dev/null"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert np.median(np.abs(np.load(tmp_path / "depth.npy") / mono(photo).depth - 1)) < 0.02
