"""What release 0.1.0 wrote opens whole, and a format is written as it was while its version stands.

The release made `release_0.1.0/` from two drawn frames: a floor, a wall at 4 m and a box at 2 m.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.turntable import triplet

from depth_perception import Camera
from depth_perception.config import NodeConfig, RealSenseConfig, SourceConfig
from depth_perception.errors import DepthPerceptionError
from depth_perception.io.recordings import open_recording
from depth_perception.reconstruction.config import FusionNodeConfig
from depth_perception.reconstruction.three_views.triplets import Triplet
from depth_perception.utils.images import read_unchanged
from depth_perception.utils.options import build

STORED = Path(__file__).with_name("release_0.1.0")
CAMERA = Camera(80, 60, 70.0, 71.0, 39.5, 29.25)


def frames_of(folder):
    with open_recording(str(folder), SourceConfig()) as recording:
        return [entry.frame() for entry in recording.entries(with_depth=True)]


def flat(value, prefix=""):
    """Every leaf of a document, by its dotted path."""
    if not isinstance(value, dict | list):
        return {prefix[:-1]: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        path: leaf for key, item in items for path, leaf in flat(item, f"{prefix}{key}.").items()
    }


def fields(path):
    text = path.read_text()
    is_lines = path.suffix == ".jsonl"
    return flat([*map(json.loads, text.splitlines())] if is_lines else json.loads(text))


def assert_written_as_then(now, then, compared, tolerance):
    """Every field is still there, and those whose name holds one of `compared` have their value."""
    now, then = fields(now), fields(STORED / then)
    assert then.keys() <= now.keys()
    names = [name for name in then if any(part in name for part in ("format", *compared))]
    expected = pytest.approx({name: then[name] for name in names}, abs=tolerance)
    assert {name: now[name] for name in names} == expected


def test_a_capture_has_its_camera_colour_and_metres():
    frames = frames_of(STORED / "capture")
    assert [frame.camera for frame in frames] == [CAMERA] * 2
    for frame, column in zip(frames, (30, 50), strict=True):
        assert frame.depth[[10, 35, 59], column] == pytest.approx([4, 2, 1.193])
        assert frame.rgb[35, column].tolist() == pytest.approx([200, 40, 40], abs=8)
        assert np.isnan(frame.depth).sum() == 16


def test_the_camera_of_saved_depth_is_a_calibration():
    assert Camera.from_file(STORED / "run/depth_camera.json") == CAMERA


def test_a_triplet_has_its_rig_views_and_shape():
    stored = Triplet.load(STORED / "triplets/hook/000")
    made = triplet(camera=Camera.from_hfov(80, 60, 40))
    assert np.array_equal(stored.voxels, made.voxels) and stored.points.shape == (2048, 3)
    for then, now in zip(stored.views, made.views, strict=True):
        assert then.camera.fx == pytest.approx(now.camera.fx)
        np.testing.assert_allclose(then.pose, now.pose, atol=1e-9)
        np.testing.assert_allclose(then.depth, now.depth, atol=1e-3)


@pytest.mark.parametrize(
    ("node", "group"),
    [("depth", NodeConfig), ("realsense", RealSenseConfig), ("fusion", FusionNodeConfig)],
)
def test_a_file_of_every_parameter_still_configures_its_node(node, group):
    document = yaml.safe_load((STORED / f"parameters/{node}.yaml").read_text())
    values = flat(document["/**"]["ros__parameters"])
    config = build(group, values)
    assert config.cloud.max_range == values["cloud.max_range"] and len(values) > 40


def test_run_writes_the_same_depth_camera_and_objects(cli, tmp_path):
    flags = ("--backend", "passthrough", "--camera-height", 0.5, "--save", "depth,objects")
    code, _, error = cli("run", STORED / "capture", *flags, "--out", tmp_path)
    assert code == 0, error
    for picture in ("depth/000000.png", "depth/000001.png"):
        now, then = (read_unchanged(root / picture) for root in (tmp_path, STORED / "run"))
        assert np.array_equal(now, then)
    assert_written_as_then(tmp_path / "depth_camera.json", "run/depth_camera.json", [""], 0)
    compared = ("frame", "label", "distance_m", "centre_m", "size_m")
    assert_written_as_then(tmp_path / "objects.jsonl", "run/objects.jsonl", compared, 0.1)


def test_eval_writes_the_same_scores_and_shapes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(STORED)
    assert cli("eval", "capture", "--backend", "mono=mono/model.onnx", "--out", tmp_path)[0] == 0
    compared = ("input", "frames", "delta", "abs_rel", "rmse", "coverage")
    assert_written_as_then(tmp_path / "scores.json", "eval/scores.json", compared, 0.03)
    assert cli("eval", "triplets", "--method", "hull", "--out", tmp_path)[0] == 0
    assert_written_as_then(tmp_path / "shapes.json", "eval/shapes.json", ("iou", "chamfer"), 0.02)


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("capture/camera.json", lambda path: frames_of(path.parent)),
        ("run/depth_camera.json", Camera.from_file),
        ("triplets/hook/000/rig.json", lambda path: Triplet.load(path.parent)),
    ],
    ids=["capture", "depth_camera", "rig"],
)
def test_a_later_format_is_refused(file, read, tmp_path):
    path = shutil.copytree((STORED / file).parent, tmp_path / "copy") / Path(file).name
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"format": 1.0}))
    assert read(path)
    path.write_text(json.dumps(document | {"format": 2}))
    with pytest.raises(DepthPerceptionError, match=r"has format 2 .* upgrade"):
        read(path)


def test_another_tools_key_of_that_name_is_no_version(tmp_path):
    document = json.loads((STORED / "capture/camera.json").read_text()) | {"format": "YUYV"}
    (path := tmp_path / "camera.json").write_text(json.dumps(document))
    assert Camera.from_file(path) == CAMERA
