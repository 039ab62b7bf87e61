"""Damaged caches are rebuilt, and damaged weights refused."""

import hashlib
import importlib.util
import shutil
import sys
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import onnx
import pytest
from support.damage import room_for, zero_a_block

from depth_perception import Camera, Frame, load_backend
from depth_perception.errors import WeightsError
from depth_perception.inference.cache import cache_entry
from depth_perception.networks.files import load_network, save_network
from depth_perception.weights import checksum, shipped
from depth_perception.weights.header import HEADER_KEY, write_header
from depth_perception.weights.hub import discard_damaged

WALL = Frame(
    Camera.from_hfov(64, 64, 60),
    np.zeros((64, 64, 3), np.uint8),
    np.random.default_rng(0).normal(2, 0.01, (64, 64)),
)


def denoised(**options):
    return load_backend("ddrnet", **options)(WALL).depth


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "depth_perception"


def test_a_compiled_network_is_used_again_unless_it_is_damaged(cache):
    expected = denoised(runtime="openvino")
    (blob,) = cache.rglob("*.blob")
    written = blob.stat().st_mtime_ns
    assert np.array_equal(denoised(runtime="openvino"), expected)
    assert blob.stat().st_mtime_ns == written
    zero_a_block(blob)
    damaged = blob.read_bytes()
    assert np.array_equal(denoised(runtime="openvino"), expected) and blob.read_bytes() != damaged


def test_a_cache_that_is_full_or_in_use_changes_nothing(cache):
    expected = denoised(runtime="openvino")
    (folder,) = cache.iterdir()
    with cache_entry(folder.name):
        assert np.array_equal(denoised(runtime="openvino"), expected)
    shutil.rmtree(folder)
    with room_for(20_000):
        assert np.array_equal(denoised(runtime="openvino"), expected)
    assert np.array_equal(denoised(runtime="openvino"), expected)


def test_a_compiled_kernel_is_used_again_unless_it_is_damaged_or_outdated(tmp_path):
    source = tmp_path / "kernels.py"
    text = "from depth_perception.utils.arrays import kernel\n@kernel\ndef f(x): return x + {}"

    def result_and_hits():
        spec = importlib.util.spec_from_file_location("kernels", source)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "kernels", module)
            return module.f(1), module.f.stats.cache_hits.total(), module.f.stats.cache_path

    source.write_text(text.format(1))
    *first, folder = result_and_hits()
    assert (first, result_and_hits()[:2]) == ([2, 0], (2, 1))
    zero_a_block(next(Path(folder).glob("kernels.f-*.nbc")))
    assert (result_and_hits()[:2], result_and_hits()[:2]) == ((2, 0), (2, 1))
    source.write_text(text.format(10))
    with room_for(100):
        assert result_and_hits()[:2] == (11, 0)


def test_a_damaged_download_is_dropped_from_the_hubs_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    (snapshot := tmp_path / "models--a--b/snapshots/1").mkdir(parents=True)
    for name in ("whole", "damaged"):
        (blob := tmp_path / hashlib.sha256(name.encode()).hexdigest()).write_text("whole")
        (snapshot / name).symlink_to(blob)
    discard_damaged("a/b")
    assert [path.name for path in snapshot.iterdir()] == ["whole"] and not blob.exists()


def test_every_shipped_model_has_a_checksum_that_fits():
    models = list(shipped("mono").parent.glob("*.onnx"))
    assert models and all(map(checksum.verify, models))


@pytest.fixture
def sealed(tmp_path):
    model = onnx.load(shipped("ddrnet"))
    onnx.helper.set_model_props(
        model, {HEADER_KEY: write_header(load_network(shipped("ddrnet"))[1])}
    )
    onnx.save(model, path := tmp_path / "model.onnx")
    checksum.seal(path)
    return path


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime", "torch"])
def test_one_wrong_weight_is_refused_on_every_runtime(sealed, runtime):
    assert checksum.verify(sealed)
    weights = max((part.raw_data for part in onnx.load(sealed).graph.initializer), key=len)
    sealed.write_bytes(sealed.read_bytes().replace(weights, bytes([weights[0] ^ 1]) + weights[1:]))
    with pytest.raises(WeightsError, match="damaged"):
        denoised(weights=sealed, runtime=runtime)


def test_a_model_that_another_tool_rewrote_still_runs(sealed):
    model = onnx.load(sealed)
    model.doc_string = "simplified"
    onnx.save(model, sealed)
    assert np.array_equal(denoised(weights=sealed), denoised())


def test_a_damaged_trained_model_is_refused(tmp_path):
    save_network(path := tmp_path / "model.safetensors", *load_network(shipped("ddrnet")))
    load_network(path)
    zero_a_block(path)
    with pytest.raises(WeightsError, match="damaged"):
        load_network(path)
