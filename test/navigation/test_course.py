"""Rendered scenes with exact depth."""

import dataclasses

import numpy as np
import pytest
from support.files import write_picture

from benchmarks.course import (
    BOX,
    CAMERA,
    MOUNTS,
    POLE,
    ROOM,
    drive,
    look,
    run_course,
    stated,
    stops,
)
from depth_perception import Pipeline, load_backend
from depth_perception.errors import ConfigError, TransformError
from depth_perception.geometry.poses import transform_points
from depth_perception.rendering.scene import box

MOUNT = (0.5, 15, 0)
CRATE = box((1.2, 0.1, 0.2), (0.4, 0.3, 0.4))
HALL = box((0, 0, 1.3), (20, 20, 2.6))
TRIALS = (
    *("box_found", "box_cleared", "pole_found", "pole_cleared"),
    *("step_marked", "step_not_cleared", "covered_stops"),
)


def surroundings(frame, **options):
    return Pipeline(load_backend("passthrough"), **options)(frame).surroundings


def with_depth(view, window, value):
    depth = view.frame.depth.copy()
    depth[window] = value
    return dataclasses.replace(view.frame, depth=depth)


def trials_in_view(mount):
    """The trials that this camera must pass. The others' subjects are outside its view."""
    height, pitch, _ = mount
    out_of_view = {
        (0.1, 35): {"box", "pole"},
        (0.3, 35): {"box"},
        (1.5, 0): {"box", "step"},
    }.get((height, pitch), set())
    return {name for name in TRIALS if name.partition("_")[0] not in out_of_view}


def sees_the_walls(mount):
    """A low camera that looks down sees nothing of them above the 25 cm that the scan is judged at."""
    return mount not in ((0.1, 24, 0), (0.1, 35, 0), (0.1, 35, 5), (0.3, 35, 0), (0.3, 35, 5))


@pytest.mark.parametrize("mount", MOUNTS)
def test_the_course(mount):
    figures = run_course(mount)
    assert figures.pop("floor_marks") == 0
    if sees_the_walls(mount):
        assert figures.pop("scan_error_m") < 0.02 and figures.pop("scan_median_error_m") < 0.01
    assert figures == dict.fromkeys(trials_in_view(mount), 1)


@pytest.mark.parametrize(("noise", "scan_error_m"), [("stereo", 0.2), ("tof", 0.02)])
@pytest.mark.parametrize("mount", MOUNTS[1::3])
def test_the_course_with_sensor_noise(mount, noise, scan_error_m):
    figures, trials = run_course(mount, noise), trials_in_view(mount)
    if noise == "stereo" and mount[0] >= 0.8:
        # From up there, stereo noise on the floor is as high as the 5 cm box.
        trials -= {"box_found", "box_cleared"}
    assert figures["floor_marks"] == 0
    if sees_the_walls(mount):
        assert figures["scan_error_m"] < scan_error_m and figures["scan_median_error_m"] < 0.03
    assert {name: figures[name] for name in trials} == dict.fromkeys(trials, 1)


def test_a_clear_way_and_a_blocked_one():
    clear = drive(look([HALL], MOUNT), MOUNT).surroundings
    assert (clear.nearest, clear.stop_reason, len(clear.guard), len(clear.obstacles)) == (
        4,
        None,
        0,
        0,
    )
    assert np.isposinf(clear.scan.ranges[np.abs(clear.scan.angles) < 0.5]).all()
    assert np.isfinite(clear.clearing).all()
    blocked = drive(view := look([HALL, CRATE], MOUNT), MOUNT).surroundings
    assert blocked.nearest == pytest.approx(1, abs=0.01)
    assert not stops(transform_points(view.pose, blocked.guard))
    aside = drive(look([HALL, box((2, 0.8, 0.2), (0.3, 0.3, 0.4))], MOUNT), MOUNT).surroundings
    assert aside.nearest == 4
    assert (aside.scan.angles[np.isfinite(aside.scan.ranges)] > 0).all()


def test_an_obstacle_below_the_monitors_least_height_still_stops_it():
    view = look([HALL, box((0.45, 0, 0.02), (0.04, 0.04, 0.04))], mount := (0.2, 25, 0))
    assert stops(transform_points(view.pose, drive(view, mount).surroundings.guard))


def test_speckles_and_flying_pixels_mark_nothing():
    view = look([HALL, CRATE], MOUNT)
    depth = view.frame.depth.copy()
    depth[::37, ::41] = 0.6
    rim = (view.seen == 1) & (np.roll(view.seen, 1, axis=1) == 0)
    depth[rim] = (depth[rim] + np.roll(depth, 1, axis=1)[rim]) / 2
    marks = transform_points(
        view.pose,
        surroundings(dataclasses.replace(view.frame, depth=depth), **stated(MOUNT)).obstacles,
    )
    assert (np.abs(marks[:, 0] - 1.2) < 0.22).all()


def test_a_hole_is_not_free_and_too_close_is_a_stop():
    view = look([HALL], MOUNT)
    holed = surroundings(with_depth(view, np.s_[200:260, 290:350], np.nan), **stated(MOUNT))
    assert np.isnan(holed.scan.ranges[np.abs(holed.scan.angles) < 0.04]).all()
    close = surroundings(with_depth(view, np.s_[200:260, 290:350], -np.inf), **stated(MOUNT))
    assert np.isneginf(close.scan.ranges[np.abs(close.scan.angles) < 0.04]).all()
    assert close.nearest == 0.1 and stops(transform_points(view.pose, close.guard))


def test_filled_holes_never_clear(photo):
    frame = dataclasses.replace(
        with_depth(look([HALL], MOUNT), np.s_[:, 200:440], np.nan), rgb=photo.rgb
    )
    result = Pipeline(load_backend("complete"), **stated(MOUNT))(frame)
    assert np.isfinite(result.estimate.depth).all()
    found = result.surroundings
    columns = found.clearing[:, 0] / found.clearing[:, 2] * CAMERA.fx + CAMERA.cx
    assert len(columns) and not ((columns > 200) & (columns < 439)).any()
    assert not np.isposinf(found.scan.ranges[np.abs(found.scan.angles) < 0.2]).any()
    assert "unknown" in found.stop_reason


def test_the_robots_own_body_neither_marks_nor_clears(tmp_path):
    view = look([HALL, box((0.35, 0, 0.3), (0.3, 0.2, 0.1))], MOUNT)
    assert surroundings(view.frame, **stated(MOUNT)).nearest < 0.5
    write_picture(tmp_path / "mask.png", (view.seen == 1).astype(np.uint8))
    for body in (
        {"robot.mask": tmp_path / "mask.png"},
        {"robot.boxes": "0.1 -0.15 0 0.55 0.15 0.4"},
    ):
        found = surroundings(view.frame, **stated(MOUNT), **body)
        assert (len(found.obstacles), found.nearest) == (0, 4)
        u, v = (
            np.rint(
                found.clearing[:, :2] / found.clearing[:, 2:] * CAMERA.fx + [CAMERA.cx, CAMERA.cy]
            )
            .astype(int)
            .T
        )
        assert not (view.seen[v, u] == 1).any()
    with pytest.raises(ConfigError, match="xmin"):
        surroundings(view.frame, **{"robot.boxes": "1 2 3"})


@pytest.mark.parametrize("mount", [(0.1, 0, 0), (0.4, 20, -5), (1.5, 35, 5), (1.0, 55, 0)])
def test_the_floor_fit_finds_the_pose(mount):
    view = look([ROOM, BOX, POLE, CRATE], mount, "stereo")
    np.testing.assert_allclose(
        surroundings(view.frame).ground.floor_from_optical, view.pose, atol=0.015
    )


def test_a_table_is_not_the_floor():
    mount = (1.3, 35, 0)
    partly = look([ROOM, box((0.9, 0, 0.73), (1.2, 1.1, 0.04))], mount, stamp_ns=10**9)
    assert (partly.seen == 1).mean() > 0.5
    pipeline = Pipeline(load_backend("passthrough"))
    assert pipeline(partly.frame).surroundings.ground.height == pytest.approx(1.3, abs=0.01)
    wholly = look([HALL, box((2, 0, 0.73), (9, 9, 0.04))], mount, stamp_ns=2 * 10**9)
    for found, reason in (
        (pipeline(wholly.frame).surroundings, "table"),
        (surroundings(wholly.frame, camera_height=1.3), "1.3 m"),
    ):
        assert reason in found.stop_reason and not len(found.clearing)
        assert not np.isposinf(found.scan.ranges).any()


def test_no_floor_and_no_tf_are_unknown_and_stop():
    def broken(target, source, stamp_ns):
        raise TransformError("no such frame")

    view = look([box((0, 0, 1.3), (2, 9, 2.6))], mount := (1.2, 10, 0))
    for options, reason, nearest_mark in (
        ({}, "no floor", 0.9),
        ({"base_frame": "base", "lookup": broken, **stated(mount)}, "no such frame", np.inf),
    ):
        found = surroundings(view.frame, **options)
        assert reason in found.stop_reason
        assert (found.nearest, len(found.clearing)) == (0.1, 0)
        assert not np.isposinf(found.scan.ranges).any()
        assert np.fmin.reduce(found.scan.ranges, initial=np.inf) == pytest.approx(nearest_mark, 0.1)
        assert stops(transform_points(view.pose, found.guard))


def test_tf_is_asked_at_the_images_stamp():
    view, asked = look([HALL, CRATE], MOUNT, stamp_ns=77), []
    base_from_optical = view.pose - np.outer([0, 0, 0.2, 0], [0, 0, 0, 1])
    pipeline = Pipeline(
        load_backend("passthrough"),
        base_frame="base",
        base_height=0.2,
        lookup=lambda *query: asked.append(query) or base_from_optical,
    )
    pipeline.select_outputs(())
    pipeline(view.frame)
    assert not asked
    pipeline.select_outputs(["navigation"])
    assert pipeline(view.frame).surroundings.nearest == pytest.approx(1, abs=0.01)
    assert asked == [("base", "camera_optical_frame", 77)]
