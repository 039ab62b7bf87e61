"""The decision to go or stop, through the Python API and through `run`."""

import copy
import dataclasses
import json

import numpy as np
import pytest
from support.files import write_folder

from benchmarks.course import as_monocular, look, misjudging, stated, stops
from depth_perception import Cause, Frame, Pipeline, Problem, load_backend
from depth_perception.backends import Backend, Stage, StageOptions
from depth_perception.config import StreamConfig
from depth_perception.geometry.poses import transform_points
from depth_perception.navigation.safety import late_frame
from depth_perception.rendering.scene import box

MOUNT = (0.3, 15, 0)
HALL = box((0, 0, 1.3), (20, 20, 2.6))
SECOND = 10**9
NOW = 1000 * SECOND


@pytest.fixture(scope="module")
def hall():
    return look([HALL], MOUNT)


def sensor(**options):
    return Pipeline(load_backend("passthrough"), **stated(MOUNT), **options)


def variant(view, number, stamp_ns):
    """The same view with other noise for each number."""
    depth = view.frame.depth + np.float32(1e-5 * number)
    return dataclasses.replace(view.frame, depth=depth, stamp_ns=stamp_ns)


def assert_blind(result, view, cause):
    safety = result.safety
    assert (safety.cause, safety.go, safety.stop, bool(safety)) == (cause, False, True, False)
    assert safety.is_blind and safety.clear_distance_m == result.surroundings.nearest == 0.1
    assert stops(transform_points(view.pose, result.surroundings.guard))


def test_a_clear_corridor_is_go(hall):
    safety = sensor()(hall.frame).safety
    assert safety and safety.go and not safety.stop and not safety.is_blind
    assert (safety.problem, safety.cause, safety.clear_distance_m) == (None, None, 4)


@pytest.mark.parametrize(("distance", "cause"), [(0.45, Cause.OBSTACLE), (0.55, None)])
def test_an_obstacle_within_the_stop_distance_is_stop(distance, cause):
    view = look([HALL, box((distance + 0.1, 0, 0.2), (0.2, 0.2, 0.4))], MOUNT)
    result = sensor()(view.frame)
    assert (result.safety.cause, result.safety.is_blind) == (cause, False)
    assert result.safety.clear_distance_m == pytest.approx(distance, abs=0.01)
    assert stops(transform_points(view.pose, result.surroundings.guard)) == result.safety.stop


def test_each_way_of_being_blind_has_its_cause(hall, mono):
    def filled(value):
        return dataclasses.replace(hall.frame, depth=np.full_like(hall.frame.depth, value))

    assert_blind(sensor()(filled(np.nan)), hall, Cause.UNKNOWN_CORRIDOR)
    assert_blind(sensor()(filled(-np.inf)), hall, Cause.TOO_CLOSE)
    assert_blind(sensor(base_frame="base")(hall.frame), hall, Cause.NO_GROUND)
    assert_blind(Pipeline(misjudging(1))(as_monocular(hall)), hall, Cause.NO_SCALE)
    dark = Frame(hall.frame.camera, as_monocular(hall).rgb)
    assert_blind(Pipeline(mono, **stated(MOUNT))(dark), hall, Cause.BAD_IMAGE)


def test_a_stage_may_refuse_a_frame_in_plain_text(hall):
    class Refusing(Stage):
        uses_depth = True

        def __call__(self, frame, before):
            return before.refused("not today")

    result = Pipeline(Backend("no", [Refusing(StageOptions())]), **stated(MOUNT))(hall.frame)
    assert_blind(result, hall, Cause.NO_DEPTH)
    assert result.safety.problem == "not today"


def test_a_problem_is_text_too_and_survives_copying():
    problem = copy.deepcopy(Problem(Cause.TOO_CLOSE, "a hand"))
    assert (problem.cause, json.dumps(problem)) == (Cause.TOO_CLOSE, '"a hand"')


@pytest.mark.parametrize("buffers", [1, 2, 8])
def test_a_camera_that_goes_round_its_buffers_is_frozen_until_a_new_image_comes(hall, buffers):
    pipeline = sensor(frozen_after=0.45)
    results = [
        pipeline(variant(hall, tenth % buffers, NOW + tenth * SECOND // 10))
        for tenth in range(buffers + 5)
    ]
    assert [result.safety.go for result in results] == [True] * (buffers + 4) + [False]
    assert_blind(results[-1], hall, Cause.FROZEN_STREAM)
    assert np.isnan(results[-1].scan.ranges).all() and not len(results[-1].surroundings.clearing)
    assert pipeline(variant(hall, buffers, NOW + 2 * SECOND)).safety.go


def test_a_still_picture_is_not_frozen_without_stamps_or_with_the_check_off(hall):
    for pipeline, stamps in ((sensor(), [None] * 3), (sensor(frozen_after=0), [1, NOW, 2 * NOW])):
        assert all(pipeline(variant(hall, 0, stamp)).safety.go for stamp in stamps)


@pytest.mark.parametrize("age_s", [0.6, 59, 61, 999, -0.6, -61, 1000])
def test_a_live_frame_of_any_other_time_is_late(hall, age_s):
    frame = variant(hall, 0, NOW - round(age_s * SECOND))
    result = sensor(clock=lambda: NOW)(frame)
    assert_blind(result, hall, Cause.LATE_FRAME)
    assert not len(result.surroundings.clearing)
    assert sensor()(frame).safety.go, "a recording has no present"


def test_the_age_comes_from_the_stamp_or_else_from_the_time_in_the_pipeline():
    checked, unchecked = StreamConfig(), StreamConfig(check_stamps=False)
    assert late_frame(NOW - SECOND * 4 // 10, NOW, 0.0, checked) is None
    assert late_frame(5, NOW, 0.4, unchecked) is None
    assert late_frame(5, NOW, 0.6, unchecked).cause is Cause.LATE_FRAME


def test_run_saves_the_same_decisions(hall, cli, tmp_path):
    images = (as_monocular(hall).rgb, hall.frame.depth)
    folder = write_folder(tmp_path / "in", hall.frame.camera, dict.fromkeys("abcd", images))
    (folder / "timestamps.txt").write_text("a 1\nb 2\nc 3\nd 4\n")
    mount = ("--camera-height", MOUNT[0], "--camera-pitch-deg", MOUNT[1])
    flags = ("--backend", "passthrough", "--save", "safety", "--out", tmp_path / "out")
    code, _, notes = cli("run", folder, *mount, *flags)
    rows = [json.loads(line) for line in (tmp_path / "out/safety.jsonl").read_text().splitlines()]
    assert code == 0 and "frozen" in notes
    assert [(row["frame"], row["go"], row["cause"], row["clear_distance_m"]) for row in rows] == [
        *((name, True, None, 4) for name in "abc"),
        ("d", False, "frozen_stream", 0.1),
    ]
