import dataclasses
import json

import numpy as np
import pytest
from support.files import write_picture

from benchmarks.course import CAMERA, ROOM, look, stated
from depth_perception import Detection, Estimate, Frame, Pipeline, load_backend
from depth_perception.objects.class_map import ClassMap
from depth_perception.objects.found import measure_instances
from depth_perception.objects.instances import find_instances
from depth_perception.rendering.scene import box

MOUNT = (0.4, 0, 0)


def boxed(depth, *boxes):
    frame = Frame(CAMERA, depth=depth, detections=[Detection("thing", box, 0.9) for box in boxes])
    return Pipeline(load_backend("passthrough"))(frame).objects


def instances(depth, labels, chance=1.0):
    estimate = Estimate(camera=CAMERA, depth=depth, labels=labels)
    classed = ClassMap.of(estimate, np.zeros(CAMERA.shape, bool))
    return find_instances(
        estimate, dataclasses.replace(classed, chances=chance * classed.chances)
    ).objects


@pytest.mark.parametrize(
    ("chance", "names"), [(0.35, ["obstacle"]), (0.9, ["picture", "refrigerator", "whiteboard"])]
)
def test_regions_of_doubtful_classes_merge_into_one_obstacle(chance, names):
    depth, labels = np.full(CAMERA.shape, 2, np.float32), np.ones(CAMERA.shape, np.uint8)
    labels[100:300, 100:400] = np.repeat([11, 24, 30], 100)
    found = instances(depth, labels, chance)
    assert [each.label for each in found] == names
    assert (found[0].box[0], found[-1].box[2]) == pytest.approx((100, 400), abs=4)


@pytest.mark.parametrize(
    ("metres", "names"), [(1.98, ["refrigerator"]), (1.6, ["refrigerator", "obstacle"])]
)
def test_what_is_on_a_named_object_is_part_of_it_but_not_what_is_before_it(metres, names):
    depth, labels = np.full(CAMERA.shape, 2, np.float32), np.ones(CAMERA.shape, np.uint8)
    labels[100:400, 100:300] = 24
    labels[200:280, 150:230], depth[200:280, 150:230] = 40, metres
    assert [each.label for each in instances(depth, labels)] == names


def test_one_class_is_split_by_depth_and_the_room_is_no_object():
    depth, labels = np.full(CAMERA.shape, 5, np.float32), np.ones(CAMERA.shape, np.uint8)
    labels[100:300, 100:400], depth[100:300, 100:250], depth[100:300, 250:400] = 5, 2, 3
    labels[350:450, 500:600], depth[350:450, 500:600] = 39, 1
    found = instances(depth, labels)
    assert [(each.label, each.distance_m) for each in found] == [
        ("chair", 2),
        ("chair", 3),
        ("obstacle", 1),
    ]
    np.testing.assert_allclose(found[0].box, (100, 100, 250, 300), atol=4)
    np.testing.assert_allclose(found[0].size_m, np.array([150, 200, 0]) * 2 / CAMERA.fx, atol=0.04)


@pytest.mark.parametrize("size", [1, 2, 7, 500])
def test_distance_is_the_median(size):
    depth = np.random.default_rng(size).integers(1, 9, (1, size)).astype(np.float32)
    measures = measure_instances(
        np.zeros((1, size), np.int32), 1, depth, depth, depth[0], depth[:, 0].copy()
    )
    assert measures[0, 0] == np.sort(depth[0])[size // 2]


def test_a_box_that_is_mostly_background_gives_the_objects_distance():
    depth = np.full(CAMERA.shape, 6, np.float32)
    depth[100:300, 200:215] = depth[100:300, 285:300] = depth[190:210, 200:300] = 2
    assert boxed(depth, (200, 100, 300, 300))[0].distance_m == 2


def test_a_box_without_depth_gets_no_distance():
    depth = np.full(CAMERA.shape, 3, np.float32)
    depth[:100, :100], depth[200:300, :100] = np.nan, -np.inf
    *unknown, overhanging = boxed(
        depth,
        (700, 0, 800, 50),
        (10, 10, 90, 90),
        (10, 210, 90, 290),
        (np.nan, 0, 9, 9),
        (600, 400, 900, 900),
    )
    assert [each.distance_m for each in unknown] == [None] * 4
    assert [
        "outside" in unknown[0].problem,
        "no valid" in unknown[1].problem,
        "close" in unknown[2].problem,
    ] == [True] * 3
    assert overhanging.distance_m == 3


def test_tracks_keep_their_ids_and_give_the_closing_speed():
    pipeline, history = Pipeline(load_backend("passthrough"), **stated(MOUNT)), []
    hall = box((0, 0, 1.3), (20, 20, 2.6))
    for tenth in range(1, 7):
        solids = [
            hall,
            box((3 - 0.08 * tenth, 0.5, 0.3), (0.3, 0.3, 0.6)),
            box((2, -0.5, 0.3), (0.3, 0.3, 0.6)),
        ]
        found = pipeline(look(solids, MOUNT, stamp_ns=tenth * 10**8).frame).objects
        # A side that is seen edge-on may be an object of its own.
        fronts = [each for each in found if each.size_m[0] > 0.2]
        history.append(sorted(fronts, key=lambda each: each.centre_m[0]))
    assert len({tuple(each.track_id for each in found) for found in history}) == 1
    assert history[0][0].closing_speed_mps is None
    assert [each.closing_speed_mps for each in history[-1]] == pytest.approx([0.8, 0], abs=0.02)
    assert {each.label for each in history[-1]} == {"obstacle"}
    restarted = pipeline(look([ROOM, solids[2]], MOUNT, stamp_ns=1).frame).objects
    assert min(each.track_id for each in restarted) > 2


def test_boxes_follow_rectification():
    camera = dataclasses.replace(CAMERA, distortion=(-0.3, 0.08))
    depth = np.full(CAMERA.shape, 6, np.float32)
    depth[60:80, 520:540] = 2
    frame = Frame(camera, depth=depth, detections=[Detection("cup", (520, 60, 540, 80))])
    result = Pipeline(load_backend("passthrough"))(frame)
    rows, columns = np.nonzero(result.estimate.depth == 2)
    np.testing.assert_allclose(
        result.objects[0].box, (columns.min(), rows.min(), columns.max(), rows.max()), atol=3
    )


def test_run_writes_json_lines(cli, tmp_path, photo):
    write_picture(tmp_path / "garage.png", photo.rgb)
    assert cli("run", tmp_path / "garage.png", "--hfov-deg", 36, "--out", tmp_path / "out")[0] == 0
    rows = [json.loads(line) for line in (tmp_path / "out/objects.jsonl").read_text().splitlines()]
    assert rows and {row["frame"] for row in rows} == {"garage"}
    for row in rows:
        left, top, right, bottom = row["box"]
        assert 0 <= left < right <= 640 and 0 <= top < bottom <= 480
        assert (
            1 < row["distance_m"] < 12
            and 0 < row["distance_sigma_m"] < row["distance_m"]
            and 0 < row["score"] <= 1
        )


@pytest.mark.full
def test_detr_finds_the_motorcycle(photo, mono):
    pytest.importorskip("timm")
    found = Pipeline(mono, **{"objects.source": "detector"})(photo).objects
    widest = max(found, key=lambda each: each.box[2] - each.box[0])
    assert widest.label == "motorcycle" and 1.5 < widest.distance_m < 5
