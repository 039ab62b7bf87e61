import csv
import json

import numpy as np
import pytest
from support.files import write_folder

from benchmarks import course
from depth_perception import Estimate, Frame
from depth_perception.camera.known import NYU
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.protocols import Protocol
from depth_perception.io.recordings import Sample
from depth_perception.rendering.scene import box

HOSTILE = "=1+<img src=x onerror=alert(1)>"


@pytest.fixture
def folder(tmp_path, photo, mono):
    """The estimate is 10% too far in one frame and 50% in the other."""
    depth = mono(photo).depth
    root = write_folder(
        tmp_path / "set",
        photo.camera,
        {"good": (photo.rgb, depth / 1.1), HOSTILE: (photo.rgb, depth / 1.5)},
    )
    (root / "timestamps.txt").write_text("good 1.0\n")
    return root


def test_table_json_csv_and_page(cli, folder, tmp_path):
    code, table, _ = cli("eval", folder, "--out", out := tmp_path / "report")
    scores = json.loads((out / "scores.json").read_text())["backends"]["mono"]
    assert code == 0 and "abs_rel" in table
    assert (scores["frames"], scores["abs_rel"], scores["delta1"]) == pytest.approx(
        (2, 0.3, 0.5), abs=1e-3
    )
    assert scores["scale_bias"] == pytest.approx(0.3, abs=1e-3)
    assert "mono is off by 30.0% on average and reads 30% too far overall." in table
    assert {"sq_rel", "silog", "edge_f1", "normal_deg", "ssim", "nmi", "latency_ms"} < scores.keys()
    with (out / "frames.csv").open(newline="") as file:
        assert [row["frame"] for row in csv.DictReader(file)] == [f"'{HOSTILE}", "good"]
    page = (out / "report.html").read_text()
    assert "<img src=x" not in page and "&lt;img src=x" in page
    assert (
        page.count("<svg") == 3
        and "data:image/jpeg" in page
        and "http" not in page.replace("base64", "").split("<figure")[0]
    )
    explained = scores.keys() - {"skipped", "abs_rel_by_distance"}
    assert all(f"<code>{name}</code>" in page for name in explained)
    assert "--overwrite" in cli("eval", folder, "--out", out)[2]


@pytest.mark.parametrize(
    ("limit", "code"),
    [("0.4", 0), ("0.6", 1), ("abs_rel=0.4", 0), ("abs_rel=0.2", 1), ("typo=1", 1), ("nan", 1)],
)
def test_the_regression_gate(cli, folder, limit, code):
    assert cli("eval", folder, "--fail-under", limit)[0] == code


def test_a_dataset_is_scored_on_its_test_split(cli, folder):
    (folder / "test.txt").write_text("good\n")
    assert cli("eval", folder, "--fail-under", 1)[0] == 0
    assert cli("eval", folder, "--fail-under", 1, "--split", "all")[0] == 1


def test_nyu_is_scored_in_its_crop_and_the_backend_sees_no_depth(photo):
    depth = np.full((480, 640), 2, np.float32)
    depth[100, 100] = 10.5
    sample = Protocol(ScoringConfig(), "mono", False)(0, Sample(Frame(NYU, photo.rgb, depth)))
    assert sample.frame.depth is None
    assert (
        np.isfinite(sample.reference).sum()
        == np.isfinite(sample.reference[45:471, 41:601]).sum()
        == 426 * 560 - 1
    )


def test_a_mount_anchors_the_depth_and_scores_the_obstacles(cli, tmp_path, monkeypatch):
    view = course.look([course.ROOM, box((1.3, 0, 0.3), (0.2, 0.6, 0.6))], mount := (0.4, 15, 0))
    frame = course.as_monocular(view)
    root = write_folder(tmp_path / "set", frame.camera, {"a": (frame.rgb, frame.depth)})
    empty = course.as_monocular(course.look([course.ROOM], mount))

    def scores(shown, *flags):
        backend = course.misjudging(0.6)
        estimate = backend.stages[0](shown, Estimate.of_sensor(shown))
        monkeypatch.setattr(type(backend.stages[0]), "__call__", lambda *_: estimate)
        monkeypatch.setattr("depth_perception.batch.load_configured", lambda *_: backend)
        assert cli("eval", root, *flags, "--out", tmp_path / "out", "--overwrite")[0] == 0
        monkeypatch.undo()
        return json.loads((tmp_path / "out/scores.json").read_text())["backends"]["mono"]

    mounted = ("--camera-height", 0.4, "--camera-pitch-deg", 15)
    bare, right, blind = scores(frame), scores(frame, *mounted), scores(empty, *mounted)
    assert bare["delta1"] == 0 and "obstacles_missed" not in bare
    assert right["delta1"] > 0.99 and right["obstacles_missed"] < 0.05
    assert right["obstacles_invented"] < 0.05 and blind["obstacles_missed"] == 1
