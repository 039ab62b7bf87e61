"""One model on every runtime, and the choice among them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from support.damage import zero_a_block

from depth_perception import Frame, load_backend
from depth_perception.errors import ConfigError, WeightsError
from depth_perception.inference import devices, runtimes
from depth_perception.inference.onnx_model import gpu_providers

ALL = ["openvino", "onnxruntime", "torch"]


@pytest.mark.parametrize(
    ("runtime", "device"),
    [("onnxruntime", "cpu"), ("torch", "cpu"), *[("torch", "cuda")] * (devices.gpu_count() > 0)],
)
def test_the_shipped_models_give_the_same_depth_on_each_runtime(runtime, device, photo):
    mono = load_backend("mono", device="cpu")
    other = load_backend("mono", runtime=runtime, device=device)
    assert (
        other.device_description.startswith("the CPU") == (device == "cpu")
        and other.device_description != mono.device_description
    )
    assert np.median(np.abs(other(photo).depth / mono(photo).depth - 1)) < 0.04

    noise = np.random.default_rng(0).normal(2, 0.005, photo.camera.shape)
    wall = Frame(photo.camera, photo.rgb, noise)
    ours, theirs = (
        load_backend("ddrnet", runtime=r, device=d)(wall).depth
        for r, d in (("auto", "cpu"), (runtime, device))
    )
    assert np.abs(ours - theirs).mean() < 5e-5 and np.abs(ours - theirs).max() < 1e-3


@pytest.mark.parametrize(("name", "precision"), [("m.xml", "int8"), ("m.onnx", "float")])
def test_other_exports_run_too(name, precision, cli, trained, rooms, tmp_path, photo):
    model, out = trained("resnet_unet") / "model.safetensors", tmp_path / name
    data = ("--data", rooms) if precision == "int8" else ()
    code, _, error = cli("export", model, "--out", out, "--precision", precision, *data)
    assert code == 0, error
    found, expected = (load_backend("resnet_unet", weights=w)(photo).depth for w in (out, model))
    assert np.median(np.abs(found / expected - 1)) < (0.03 if precision == "int8" else 1e-4)
    assert "exists" in cli("export", model, "--out", out)[2]
    zero_a_block(out.with_suffix(".bin") if out.suffix == ".xml" else out)
    with pytest.raises(WeightsError, match="damaged"):
        load_backend("resnet_unet", weights=out)


def test_a_file_is_refused_by_a_runtime_that_cannot_read_it(trained):
    with pytest.raises(WeightsError, match="runs on torch, not on openvino"):
        load_backend("mono", weights=trained("mono") / "model.safetensors", runtime="openvino")


def test_cuda_without_a_gpu_is_one_clear_error(monkeypatch, cli, rooms, tmp_path):
    monkeypatch.setattr(devices, "gpu_count", lambda: 0)
    with pytest.raises(ConfigError, match="no NVIDIA GPU"):
        load_backend("mono", device="cuda")
    code, _, error = cli("train", "--data", rooms, "--out", tmp_path, "--device", "cuda")
    assert code == 1 and error.count("\n") == 1 and "no NVIDIA GPU" in error


@pytest.mark.parametrize(
    ("machine", "gpus", "with_cuda", "device", "chosen"),
    [
        ("x86_64", 0, ALL[1:], "auto", ("openvino", False)),
        ("x86_64", 1, [], "auto", ("openvino", False)),
        ("x86_64", 1, ALL[1:], "cpu", ("openvino", False)),
        ("x86_64", 1, ALL[1:], "auto", ("torch", True)),
        ("x86_64", 1, ["onnxruntime"], "cuda", ("onnxruntime", True)),
        ("aarch64", 0, [], "auto", ("onnxruntime", False)),
        ("aarch64", 1, ALL[1:], "auto", ("onnxruntime", True)),
    ],
)
def test_the_runtime_suits_the_machine(monkeypatch, machine, gpus, with_cuda, device, chosen):
    monkeypatch.setattr(runtimes.platform, "machine", lambda: machine)
    monkeypatch.setattr(devices, "gpu_count", lambda: gpus)
    monkeypatch.setattr(runtimes, "_has_cuda", with_cuda.__contains__)
    assert runtimes.choose_runtime(ALL, device) == chosen


def test_tensorrt_takes_float_files_and_keeps_its_engines(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    available = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    (name, settings), *rest = gpu_providers(available, is_int8=False)
    assert [name, *rest] == available
    assert settings["trt_engine_cache_path"] == str(tmp_path / "depth_perception")
    assert gpu_providers(available, is_int8=True) == available[1:]


@pytest.mark.parametrize(
    ("release", "wanted", "unwanted"),
    [
        ("5.15.148-tegra", set(), {"opencv-python-headless", "onnxruntime", "openvino"}),
        ("6.8.0-1004-raspi", {"opencv-python-headless", "onnxruntime"}, {"openvino"}),
    ],
)
def test_pip_leaves_a_jetsons_own_libraries_alone(release, wanted, unwanted):
    lines = (Path(__file__).parents[2] / "requirements.txt").read_text().splitlines()
    board = {"platform_machine": "aarch64", "platform_release": release}
    requirements = (Requirement(line) for line in lines if not line.startswith("#"))
    installed = {
        each.name for each in requirements if not each.marker or each.marker.evaluate(board)
    }
    assert wanted <= installed and not unwanted & installed


def test_onnx_runtime_needs_neither_openvino_nor_torch_and_leaves_no_trace(tmp_path):
    script = """
import sys, skimage.data
from depth_perception import Camera, Frame, load_backend
frame = Frame(Camera.from_hfov(741, 500, 40), skimage.data.stereo_motorcycle()[0])
assert load_backend("mono", runtime="onnxruntime")(frame).problem is None
assert not {"torch", "openvino"} & sys.modules.keys()
"""
    hidden = ("CI", "ORT_DISABLE_TELEMETRY")
    environment = {k: v for k, v in os.environ.items() if k not in hidden} | {"HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert not list(tmp_path.iterdir())
