"""Objects over time: which are reported, under what name, how far and how fast."""

import dataclasses

import numpy as np
import pytest

from depth_perception import Camera, Detection, Estimate, Frame, Pipeline, load_backend
from depth_perception.geometry.poses import mounted_pose, rotation_pose, transform_points
from depth_perception.objects.matching import match
from depth_perception.rendering.scene import box, render
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise

CAMERA = Camera.from_hfov(320, 240, 70)
WALL, FLOOR, CHAIR, SOFA = 1, 2, 5, 6
WAVES = np.random.default_rng(0).normal(0, 14, (3, 12))


def shot(index, ahead=3.0, driven=0.0, yaw=0.0, label=CHAIR):
    """A patterned crate in a patterned room at 30 Hz, and its pixels' labels."""
    solids = [box((0, 0, 1.3), (9, 6, 2.6)), box((ahead + 0.3, 0, 0.45), (0.6, 0.7, 0.9))]
    pose = rotation_pose([0, 0, yaw]) @ mounted_pose(0.6)
    pose[0, 3] = driven
    depth, seen = render(solids[: 1 + bool(label)], CAMERA, pose)
    x, y = CAMERA.slopes()
    points = transform_points(pose, np.dstack([x * depth, y[:, None] * depth, depth]))
    points[seen == 1, 0] -= ahead
    grey = 110 + 40 * seen + 9 * np.sin(points @ WAVES.astype(np.float32)).sum(axis=2)
    rgb = np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)
    frame = Frame(CAMERA, rgb, depth, stamp_ns=10**9 + index * 10**9 // 30)
    room = np.where(points[..., 2] < 0.001, FLOOR, WALL)
    return frame, np.where(seen == 1, label, room).astype(np.uint8)


def follow(shots, sense):
    """Each frame's objects. `sense` is a noisy "sensor", or a "guess" whose scale jumps by 5%."""
    pipeline = Pipeline(load_backend("passthrough"), outputs=["objects"], camera_height=0.6)
    random, history = np.random.default_rng(0), []
    for frame, labels in shots:
        estimate = Estimate.of_sensor(frame).updated(labels=labels)
        if sense == "sensor":
            estimate = estimate.updated(depth=add_sensor_noise(frame.depth, SENSORS["tof"], random))
        else:
            depth = frame.depth * np.float32(random.normal(1, 0.05))
            estimate = estimate.guessed(depth=depth, sigma=np.full_like(depth, 0.15))
        history.append(pipeline(frame, estimate).objects)
    return history


def speeds(history):
    return [found.closing_speed_mps for (found,) in history]


@pytest.mark.parametrize("sense", ["sensor", "guess"])
@pytest.mark.parametrize(("own", "driven"), [(1, 0), (0, 1), (-1, 1)])
def test_the_speed_is_unknown_at_first_and_right_after_half_a_second(sense, own, driven):
    history = follow((shot(n, 2.5 - own * n / 30, driven * n / 30) for n in range(17)), sense)
    assert speeds(history[:5]) == [None] * 5
    assert speeds(history[15:]) == pytest.approx([own + driven] * 2, abs=0.15)
    assert {found.track_id for (found,) in history} == {1}
    assert 0 < history[-1][0].closing_speed_sigma_mps < 0.3
    assert history[-1][0].distance_m == pytest.approx(2.5 - (own + driven) * 16 / 30, rel=0.04)


@pytest.mark.parametrize("sense", ["sensor", "guess"])
def test_turning_until_the_object_is_half_out_of_view_is_no_approach(sense):
    history = follow((shot(n, yaw=0.04 * n) for n in range(15)), sense)
    assert history[-1][0].distance_m < 0.92 * 3
    assert speeds(history[9:]) == pytest.approx([0] * 6, abs=0.1)


def test_a_guessed_distance_is_steadier_than_the_guesses():
    history = follow((shot(n) for n in range(20)), "guess")
    assert np.std(np.diff([found.distance_m / 3 for (found,) in history[8:]])) < 0.02


def test_a_blank_picture_gives_no_speed_and_an_old_one_lapses():
    def fading(index):
        frame, labels = shot(index, driven=index / 30)
        return dataclasses.replace(frame, rgb=frame.rgb * (index < 10)), labels

    known = [each is not None for each in speeds(follow(map(fading, range(25)), "guess"))]
    assert known[9] and not known[-1]


def test_a_new_object_must_last_but_a_first_frame_has_its_objects():
    labels = [CHAIR, 0, *[0] * 32, CHAIR, 0, 0, *[CHAIR] * 5]
    frames = {label: shot(0, label=label) for label in (0, CHAIR)}
    shots = [
        (dataclasses.replace(frames[label][0], stamp_ns=(30 + n) * 10**9 // 30), frames[label][1])
        for n, label in enumerate(labels)
    ]
    history = follow(shots, "sensor")
    assert [n for n, found in enumerate(history) if found] == [0, 40, 41]
    assert history[-1][0].track_id == 2


def test_a_name_outlasts_a_flicker_and_yields_to_a_lasting_one():
    labels = [CHAIR] * 3 + [SOFA, WALL] + [CHAIR] * 3 + [SOFA] * 14
    history = follow((shot(n, label=label) for n, label in enumerate(labels)), "sensor")
    names = [(found.track_id, found.label) for (found,) in history]
    assert set(names[:10]) == {(1, "chair")} and names[-1] == (1, "sofa")


def test_boxes_need_no_confirming_and_get_a_speed_from_sparse_depth():
    pipeline = Pipeline(load_backend("passthrough"), outputs=["objects"])
    for index in range(17):
        frame, labels = shot(index, 2.5 - index / 30)
        rows, columns = np.nonzero(labels == CHAIR)
        boxes = [Detection("crate", (columns.min(), rows.min(), columns.max(), rows.max()))]
        sparse = np.zeros_like(frame.depth)
        sparse[1::4, 1::4] = frame.depth[1::4, 1::4]
        frame = dataclasses.replace(frame, depth=sparse, detections=boxes if index else [])
        found = pipeline(frame).objects
        assert len(found) == bool(index)
    assert found[0].closing_speed_mps == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (40, 40), (400, 2)])
@pytest.mark.parametrize("metres", [np.nan, np.inf, -np.inf, 2.0])
def test_a_stream_of_tiny_or_empty_frames_is_harmless(size, metres):
    camera, pipeline = Camera.from_hfov(*size, 60), Pipeline(load_backend("passthrough"))
    rgb, depth = np.zeros((*camera.shape, 3), np.uint8), np.full(camera.shape, metres, np.float32)
    for tenth in range(1, 5):
        boxes = [Detection("thing", (0, 0, *size))]
        (found,) = pipeline(Frame(camera, rgb, depth, tenth * 10**8, detections=boxes)).objects
        assert found.closing_speed_mps in (None, pytest.approx(0, abs=1e-3))


def test_a_crowd_is_matched_without_comparing_every_pair():
    """Every pair of so many would need tens of gigabytes."""
    random, count = np.random.default_rng(0), 200**2
    middles = np.indices((200, 200)).reshape(2, -1).T / 100
    earlier = np.c_[middles, np.full((count, 2), 0.004), np.full(count, 3.0)]
    order = random.permutation(count)
    found = earlier[order] + random.uniform(-0.001, 0.001, (count, 5))
    matches = match(found, earlier, np.zeros(count), (["box"] * count,) * 2)
    assert matches == dict(enumerate(order))
