"""`hub` and `onnx`, through the real loaders, on small models saved to a folder."""

import dataclasses
import os
import socket
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import transformers
from support.damage import zero_a_block

from depth_perception import Frame, Pipeline, load_backend
from depth_perception.errors import ConfigError, WeightsError
from depth_perception.geometry.alignment import inverse_to_depth
from depth_perception.inference.hub_model import output_of
from depth_perception.weights import shipped


def save_depth_anything(folder, kind):
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[4, 4, 8, 8],
        fusion_hidden_size=8,
        head_hidden_size=4,
        initializer_range=0.13,
        depth_estimation_type=kind,
        max_depth=20 if kind == "metric" else 1,
    )
    network = transformers.DepthAnythingForDepthEstimation(config)
    network.head.conv3.bias.data.fill_(0 if kind == "metric" else 5)
    network.save_pretrained(folder)
    transformers.DPTImageProcessor(
        size={"height": 98, "width": 98}, keep_aspect_ratio=True, ensure_multiple_of=14
    ).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def metric(tmp_path_factory):
    return save_depth_anything(tmp_path_factory.mktemp("metric"), "metric")


@pytest.fixture(scope="module")
def relative(tmp_path_factory):
    return save_depth_anything(tmp_path_factory.mktemp("relative"), "relative")


def test_a_metric_model_gives_what_transformers_own_pipeline_does(metric, photo):
    from PIL import Image

    expected = transformers.pipeline("depth-estimation", str(metric))(Image.fromarray(photo.rgb))
    hub = load_backend("hub", weights=metric)
    estimate = hub(photo)
    np.testing.assert_allclose(estimate.depth, expected["predicted_depth"], rtol=1e-3)
    assert estimate.depth.std() > 0 and estimate.relative is None
    assert "dark" in hub(Frame(photo.camera, photo.rgb * 0)).problem


def test_converting_to_openvino_changes_nothing_and_happens_again_only_after_damage(
    metric, photo, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected, times = load_backend("hub", weights=metric)(photo).depth, []
    for is_damaged in (False, False, True):
        if is_damaged:
            zero_a_block(next(tmp_path.glob("*/hub-*/model.bin")))
        depth = load_backend("hub", weights=metric, runtime="openvino")(photo).depth
        np.testing.assert_allclose(depth, expected, rtol=2e-3)
        (cached,) = tmp_path.glob("*/hub-*/model.xml")
        times.append(cached.stat().st_mtime_ns)
    assert times[0] == times[1] != times[2]


def test_a_model_that_chooses_a_head_for_each_image_is_not_converted(tmp_path):
    backbone = transformers.BeitConfig(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        intermediate_size=16,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    heads = [
        {"name": name, "n_bins": 8, "min_depth": 0.001, "max_depth": furthest}
        for name, furthest in (("nyu", 10.0), ("kitti", 80.0))
    ]
    config = transformers.ZoeDepthConfig(
        backbone_config=backbone,
        neck_hidden_sizes=[4, 4, 8, 8],
        fusion_hidden_size=8,
        bottleneck_features=8,
        bin_configurations=heads,
        num_patch_transformer_layers=1,
        patch_transformer_hidden_size=128,
        patch_transformer_intermediate_size=8,
        patch_transformer_num_attention_heads=2,
    )
    transformers.ZoeDepthForDepthEstimation(config).save_pretrained(tmp_path)
    transformers.ZoeDepthImageProcessor().save_pretrained(tmp_path)
    hub = load_backend("hub", weights=tmp_path, runtime="openvino")
    assert hub.device_description == "the CPU, with torch"


def test_the_hubs_conversion_service_is_switched_off(metric, monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    load_backend("hub", weights=metric)
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"


def test_relative_depth_is_metres_only_with_an_anchor_or_a_sensor(relative, photo):
    hub = load_backend("hub", weights=relative)
    estimate = hub(photo)
    assert np.isnan(estimate.depth).all() and np.isfinite(estimate.relative).mean() > 0.9
    assert "needs an anchor" in Pipeline(hub)(photo).estimate.problem

    truth, (x, y) = 1.7 * estimate.relative, photo.camera.slopes()
    points = np.stack([x * truth[240], y[240] * truth[240], truth[240]], axis=1)
    anchored = Pipeline(hub)(dataclasses.replace(photo, anchor_points=points)).estimate
    np.testing.assert_allclose(anchored.depth, truth, rtol=1e-3)

    holed = np.where(np.arange(640) < 400, truth, np.nan)
    for backend in (hub, load_backend("hub,passthrough", weights=relative)):
        filled = Pipeline(backend)(dataclasses.replace(photo, depth=holed)).estimate
        assert np.array_equal(filled.measured, np.isfinite(holed))
        assert np.array_equal(filled.depth[:, :400], truth[:, :400], equal_nan=True)
        assert np.nanmedian(np.abs(filled.depth / truth - 1)[:, 400:]) < 1e-3


@pytest.mark.parametrize("chain", ["mono,passthrough", "mono,ddrnet", "mono,complete"])
def test_a_guess_never_overrides_a_measurement(chain, photo):
    depth = np.where(np.arange(640) < 500, np.full(photo.camera.shape, 1.25), np.nan)
    backend = load_backend(chain)
    for rgb in (photo.rgb, photo.rgb * 0, None):
        estimate = backend(Frame(photo.camera, rgb, depth))
        np.testing.assert_allclose(estimate.depth[:, :500], 1.25, atol=1e-3)
        assert np.array_equal(estimate.measured, np.isfinite(depth)) and estimate.problem is None


def test_the_scale_and_shift_of_inverse_depth_are_found_despite_outliers():
    truth = np.random.default_rng(0).uniform(0.5, 6, (60, 80)).astype(np.float32)
    known = np.where(np.arange(80) % 50, truth, np.float32(0.01))
    assert np.median(np.abs(inverse_to_depth(30 / truth - 4, known) / truth - 1)) < 0.05
    assert inverse_to_depth(truth, truth * np.nan) is None


@pytest.mark.parametrize(
    ("config", "output"),
    [("DPTConfig", "inverse"), ("ZoeDepthConfig", "metres"), ("Dinov2Config", None)],
)
def test_a_model_is_metric_only_where_that_is_known(config, output):
    assert output_of(getattr(transformers, config)()) == output


def test_an_unreachable_hub_is_one_line(tmp_path, rooms):
    with socket.create_server(("127.0.0.1", 0)) as server:
        closed = f"http://127.0.0.1:{server.getsockname()[1]}"
    script = """
import sys, time
from depth_perception.cli import main
time.sleep = lambda seconds: None  # between the client's retries
rooms, out = sys.argv[1:]
assert main(["run", rooms, "--backend", "hub", "--out", out]) == 1
assert main(["train", "--data", rooms, "--network", "resnet_unet", "--out", out]) == 1
"""
    done = subprocess.run(
        [sys.executable, "-c", script, rooms, tmp_path / "out"],
        env={**os.environ, "HF_ENDPOINT": closed, "HF_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    first, second = done.stderr.splitlines()
    assert "Depth-Anything-V2-Metric-Indoor-Small-hf" in first and "--pretrained none" in second


def test_a_folder_without_trained_weights_is_refused(metric, tmp_path):
    from safetensors.torch import save_file

    for path in metric.glob("*.json"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(WeightsError, match="lacks trained weights"):
        load_backend("hub", weights=tmp_path)


def save_red_channel(path, shape):
    """A model whose depth is the image's first channel."""
    text = f"""
        <ir_version: 8, opset_import: ["": 13]>
        red (float[{shape}] picture) => (float[1, ?, ?] depth) <int64 first = {{0}}> {{
            depth = Gather <axis = {3 if shape.endswith("3") else 1}> (picture, first)
        }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
@pytest.mark.parametrize("shape", ["1, 3, 120, 160", "1, 120, 160, 3", "n, 3, h, w"])
def test_a_users_onnx_file_runs_in_either_layout(shape, runtime, photo, tmp_path):
    path = save_red_channel(tmp_path / "red.onnx", shape)
    options = {"weights": path, "input": "unit", "runtime": runtime}
    depth = load_backend("onnx", output="metres", **options)(photo).depth
    assert np.nanmedian(np.abs(depth - photo.rgb[..., 0] / 255)) < 0.02
    assert np.isnan(load_backend("onnx", output="relative", **options)(photo).depth).all()


def test_an_onnx_file_must_be_explained_and_given_to_the_right_backend(tmp_path):
    path = save_red_channel(tmp_path / "red.onnx", "1, 3, 8, 8")
    with pytest.raises(ConfigError, match=r"set onnx\.output .* and onnx\.input"):
        load_backend("onnx", weights=path)
    with pytest.raises(ConfigError, match=r"set onnx\.input"):
        load_backend("onnx", weights=path, output="metres")
    with pytest.raises(WeightsError, match="use backend onnx"):
        load_backend("mono", weights=path)
    with pytest.raises(WeightsError, match="use backend ddrnet"):
        load_backend("onnx", weights=shipped("ddrnet"))
    with pytest.raises(WeightsError, match="not one 1x3xHxW"):
        load_backend("onnx", weights=save_red_channel(path, "1, 4, 8, 8"), output="metres")
