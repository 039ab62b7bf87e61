"""Space is free only where a trusted ray has passed through it."""

import dataclasses

import numpy as np
import pytest

from benchmarks.course import CAMERA, as_monocular, look, misjudging, stated, stops
from benchmarks.driving.blocked_corridors import trial
from depth_perception import Camera, Cause, Frame, Pipeline, load_backend
from depth_perception.backends import Backend, Stage, StageOptions
from depth_perception.geometry.poses import OPTICAL_FROM_BODY, mounted_pose, transform_points
from depth_perception.io.messages.outputs import guard_message
from depth_perception.navigation.guard import base_stop_points
from depth_perception.rendering.scene import box
from depth_perception.rendering.sensor_noise import smooth_noise

MOUNT = (0.3, 15, 0)
HALL = box((0, 0, 1.3), (20, 20, 2.6))
SMALL = Camera.from_hfov(320, 240, 70)


def seen(solids, mount=MOUNT, **fields):
    return look(solids, mount, camera=SMALL, **fields)


def sensor(mount=MOUNT, **options):
    return Pipeline(load_backend("passthrough"), **stated(mount), **options)


def assert_nothing_is_free(result, cause):
    assert result.safety.cause is cause
    assert not len(result.surroundings.clearing) and not np.isposinf(result.scan.ranges).any()


@pytest.mark.parametrize("first", range(0, 210, 70))
def test_a_blocked_corridor_is_never_go(first):
    blocked, empty = np.transpose([trial(first + each).verdicts() for each in range(70)])
    assert np.flatnonzero(blocked).tolist() == [] and empty.mean() > 0.9


@pytest.mark.parametrize("aside", [-0.12, 0, 0.08])
def test_a_hand_inside_the_sensors_minimum_range_stops_the_robot(aside):
    view = seen([HALL, box((0.21, aside, 0.27), (0.02, 0.08, 0.12))])
    depth = np.where(view.frame.depth < 0.28, np.float32(np.nan), view.frame.depth)
    result = sensor()(dataclasses.replace(view.frame, depth=depth))
    assert result.safety.cause is Cause.UNKNOWN_CORRIDOR
    assert stops(transform_points(view.pose, result.surroundings.guard))


def test_a_strip_that_the_sensor_never_measures_is_outside_its_view():
    view, pipeline = seen([HALL], noise="stereo"), sensor(frozen_after=0)
    view.frame.depth[:, :20] = np.nan
    states = [pipeline(view.frame).safety.go for _ in range(12)]
    assert (states[0], states[-1]) == (False, True)


@pytest.mark.parametrize(("arm_rows", "go"), [(0, True), (120, False)])
def test_the_far_end_of_a_corridor_is_no_hiding_place_unless_an_arm_reaches_it(arm_rows, go):
    view = seen([box((0, 0, 1.3), (30, 2, 2.6))], mount := (1.0, 5, 0))
    depth = view.frame.depth
    depth[depth > 9 + smooth_noise(depth.shape, 1.5, np.random.default_rng(0))] = np.nan
    depth[:arm_rows, 159:161] = np.nan
    assert sensor(mount)(view.frame).safety.go == go


def test_ranges_that_contradict_the_picture_stop_the_robot_and_mark():
    view = seen([HALL])
    wall = np.c_[np.full(50, 0.3), np.linspace(-0.2, 0.2, 50), np.full(50, 0.25)]
    points = transform_points(np.linalg.inv(view.pose), wall).astype(np.float32)
    result = Pipeline(misjudging(1), **stated(MOUNT))(as_monocular(view, anchor_points=points))
    assert_nothing_is_free(result, Cause.SOURCES_DISAGREE)
    assert np.nanmin(result.scan.ranges) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("true_mount", [(0.3, 15, 180), (0.3, 35, 0), (0.45, 15, 0), (0.2, 15, 0)])
def test_a_floor_that_is_not_where_the_mount_puts_it_is_reported(true_mount):
    assert_nothing_is_free(sensor()(seen([HALL], true_mount).frame), Cause.WRONG_MOUNT)


def test_a_contradicted_mount_stays_so_until_the_floor_confirms_it():
    mount = (1.0, 0, 0)
    hall, wall = (
        seen([room], mount).frame.depth for room in (HALL, box((0, 0, 1.3), (2.4, 9, 2.6)))
    )
    pipeline, depths = sensor(mount), (wall, 2 * hall, wall, hall, wall)
    frames = [Frame(SMALL, depth=depth, stamp_ns=1 + n) for n, depth in enumerate(depths)]
    assert [pipeline(frame).safety.go for frame in frames] == [True, False, False, True, True]


def test_without_a_stated_mount_nothing_is_free():
    result = Pipeline(load_backend("passthrough"))(seen([HALL]).frame)
    assert_nothing_is_free(result, Cause.NO_GROUND)
    assert "camera_height" in result.safety.problem


def test_depth_from_colour_clears_only_as_far_as_the_floor_goes_on():
    landing = box((-4, 0, -0.5), (10.4, 20, 1))
    view = seen([box((0, 0, 1.8), (20, 20, 4)), landing], mount := (0.5, 20, 0))
    frame = as_monocular(view)
    frame.rgb[view.points[..., 2] < -0.19] = frame.rgb[-1, 0]
    cleared = Pipeline(misjudging(1), **stated(mount))(frame).surroundings.clearing
    assert 1.0 < transform_points(view.pose, cleared)[:, 0].max() < 1.3


def test_floor_that_the_network_bends_is_no_obstacle():
    view = seen([HALL, box((1.6, 0, 0.2), (0.2, 0.3, 0.4))], mount := (0.2, 5, 0))
    frame = as_monocular(view)
    bent = frame.depth * np.interp(frame.depth, [0.5, 1.5], [1, 0.75]).astype(np.float32)
    scan = Pipeline(misjudging(1), **stated(mount))(dataclasses.replace(frame, depth=bent)).scan
    assert (np.abs(scan.angles[np.isfinite(scan.ranges)]) < 0.12).all()
    assert np.nanmin(scan.ranges) == pytest.approx(1.5, rel=0.15)


def test_a_model_without_labels_clears_nothing_in_a_scene_that_nothing_vouches_for():
    class Unlabelled(Stage):
        def __call__(self, frame, before):
            return before.updated(depth=view.frame.depth, measured=np.zeros(SMALL.shape, bool))

    view = seen([HALL])
    pipeline = Pipeline(Backend("own", [Unlabelled(StageOptions())]), **stated(MOUNT))
    noise = np.random.default_rng(0).integers(0, 255, (*SMALL.shape, 3), np.uint8)
    assert_nothing_is_free(pipeline(Frame(SMALL, noise)), Cause.UNFAMILIAR_SCENE)


@pytest.mark.parametrize("options", [stated((1.0, 0, 0)), {"camera_height": 1.0}])
def test_a_near_wall_that_hides_the_floor_is_marked(options):
    view = seen([HALL, box((0.9, 0, 1.3), (0.2, 9, 2.6))], (1.0, 0, 0))
    for backend, frame in (
        (load_backend("passthrough"), view.frame),
        (misjudging(1), as_monocular(view)),
    ):
        marks = Pipeline(backend, **options)(frame).surroundings.obstacles
        assert len(marks) > 50 and np.allclose(marks[:, 2], 0.8, atol=0.01)


@pytest.mark.parametrize("pitch", [-10, 0, 3, 20, 45])
@pytest.mark.parametrize("base_frame", ["", "base_link"])
def test_an_image_stamped_with_an_x_forward_frame_stops_the_robot(pitch, base_frame):
    view = seen([HALL], mount := (0.4, pitch, 0), stamp_ns=1)
    base_from_body = mounted_pose(*mount) @ OPTICAL_FROM_BODY
    pipeline = sensor(mount, base_frame=base_frame, lookup=lambda *_: base_from_body)
    result = pipeline(dataclasses.replace(view.frame, frame_id="camera_link"))
    assert_nothing_is_free(result, Cause.WRONG_FRAME)
    assert guard_message(result, 1).fields["header"].fields["frame_id"] == "base_link"
    assert stops(base_stop_points(pipeline.config))


def test_the_scan_keeps_its_beams_whatever_the_camera_does():
    blind = Frame(CAMERA, depth=np.full(CAMERA.shape, np.nan, np.float32))
    frames = [seen([HALL], (0.3, pitch, pitch / 5)).frame for pitch in (0, 40)]
    scans = [Pipeline(load_backend("passthrough"))(frame).scan for frame in (*frames, blind)]
    assert len({(len(scan.ranges), scan.angle_min, scan.angle_increment) for scan in scans}) == 1
