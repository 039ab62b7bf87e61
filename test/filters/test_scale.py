import dataclasses

import numpy as np
import pytest

from benchmarks.course import ROOM, as_monocular, lidar, look, misjudging, stated, stops
from depth_perception import Estimate, Frame, Pipeline
from depth_perception.geometry.poses import transform_points
from depth_perception.rendering.scene import box

MOUNT = (0.5, 15, 3)
SCENE = [ROOM, box((1.5, 0.5, 0.3), (0.4, 0.4, 0.6))]
WALL = [box((0, 0, 1.3), (0.6, 9, 2.6))]
TENTH = 10**8


def seen(scene, tenths):
    return as_monocular(look(scene, MOUNT, stamp_ns=tenths * TENTH))


@pytest.mark.parametrize("factor", [0.5, 0.8, 1.3, 2])
@pytest.mark.parametrize("anchor", ["height", "pose", "ranges"])
def test_either_anchor_mends_the_scale(factor, anchor):
    view = look(SCENE, MOUNT)
    options = {"height": {"camera_height": 0.5}, "pose": stated(MOUNT), "ranges": {}}[anchor]
    result = Pipeline(misjudging(factor), **options)(
        as_monocular(view, anchor_points=lidar(view) if anchor == "ranges" else None)
    )
    np.testing.assert_allclose(result.estimate.depth, view.frame.depth, rtol=0.01)
    assert result.surroundings.ground.height == pytest.approx(0.5, rel=0.01)


def test_relative_depth_is_metres_only_with_an_anchor():
    frame, backend = seen(SCENE, 1), misjudging(37, is_relative=True)
    estimate = backend.stages[0](frame, Estimate.of_sensor(frame))
    colour = dataclasses.replace(frame, depth=None)
    alone = Pipeline(backend)(colour, estimate).estimate
    assert np.isnan(alone.depth).all() and "camera_height" in alone.problem
    anchored = Pipeline(backend, camera_height=0.5)(colour, estimate).estimate
    np.testing.assert_allclose(anchored.depth, frame.depth, rtol=0.01)


def test_a_guess_marks_but_clears_only_with_an_anchor_and_within_its_uncertainty():
    view = look([box((0, 0, 1.3), (20, 20, 2.6)), SCENE[1]], MOUNT)
    loose = Pipeline(misjudging(1))(as_monocular(view)).surroundings
    assert len(loose.obstacles) and np.isfinite(loose.scan.ranges).any()
    assert not len(loose.clearing) and not np.isposinf(loose.scan.ranges).any()
    assert "anchor" in loose.stop_reason and stops(transform_points(view.pose, loose.guard))
    anchored = Pipeline(misjudging(1), camera_height=0.5)(as_monocular(view)).surroundings
    assert anchored.stop_reason is None and np.isposinf(anchored.scan.ranges).any()
    camera = view.frame.camera
    u, v = (
        np.rint(
            anchored.clearing[:, :2] / anchored.clearing[:, 2:] * camera.fx + [camera.cx, camera.cy]
        )
        .astype(int)
        .T
    )
    # The floor's depth is known from its plane.
    allowed = np.where(view.seen[v, u] == 1, 0.95, 1.01) * view.frame.depth[v, u]
    assert (anchored.clearing[:, 2] < allowed).all()


def test_a_lost_anchor_is_held_then_stops_clearing_and_time_going_back_forgets_it():
    pipeline = Pipeline(misjudging(1.5), **stated(MOUNT), **{"anchor.timeout": 2})
    pipeline(seen(SCENE, 10))
    scales = [pipeline(seen(WALL, tenths)).scale for tenths in (20, 35)]
    assert [(round(scale.factor * 1.5, 2), scale.is_recent) for scale in scales] == [
        (1, True),
        (1, False),
    ]
    assert pipeline(seen(WALL, 5)).scale.source is None


def test_the_scale_is_smoothed_and_a_table_does_not_move_it():
    pipeline = Pipeline(misjudging(1), camera_height=0.5)
    pipeline(seen(SCENE, 10))
    frame = seen(SCENE, 11)
    assert (
        0.93
        < pipeline(Frame(frame.camera, frame.rgb, frame.depth * 1.1, frame.stamp_ns)).scale.factor
        < 0.99
    )
    assert pipeline(seen([ROOM, box((1, 0, 0.3), (9, 9, 0.02))], 12)).scale.factor < 1


def test_a_covered_lens_stops_the_robot(mono, photo):
    found = Pipeline(mono, **stated(MOUNT))(
        Frame(photo.camera, np.zeros_like(photo.rgb))
    ).surroundings
    assert "uncover the lens" in found.stop_reason
    assert stops(transform_points(found.ground.floor_from_optical, found.guard))
