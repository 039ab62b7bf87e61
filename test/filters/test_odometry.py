import dataclasses

import cv2
import numpy as np
import pytest
from support.drive import (
    AHEAD,
    CAMERA,
    STAND,
    TURN,
    base_pose,
    drive,
    error,
    follow,
    straight,
    with_poses,
)

from benchmarks.pose_noise import noisy_poses
from depth_perception.errors import TransformError
from depth_perception.filters.odometry.tracking import build_pyramid, track
from depth_perception.geometry.poses import OPTICAL_FROM_BODY


def stretched(frames, factors):
    """Each step by odometry is so many times its true length."""
    poses = np.array([frame.pose for frame in frames])
    steps = np.diff(poses[:, :3, 3], axis=0, prepend=np.zeros((1, 3)))
    poses[:, :3, 3] = np.cumsum(steps * np.reshape(factors, (-1, 1)), axis=0)
    return with_poses(frames, poses)


def test_a_patch_is_found_through_a_shear_and_a_change_of_brightness():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (120, 160)), (0, 0), 2.5)
    before, motion = 120 + 25 * noise / noise.std(), np.array([[1.05, 0.25, -9], [0, 1.1, -4]])
    after = cv2.warpAffine(before, motion, (160, 120), flags=cv2.INTER_CUBIC) + 20
    pixels = np.mgrid[40:120:10, 30:90:10].reshape(2, -1).T.astype(float).copy()
    true = pixels @ motion[:, :2].T + motion[:, 2]
    warps = np.tile(np.linalg.inv(motion[:, :2]), (len(pixels), 1, 1))
    images = (build_pyramid(each.round().astype(np.uint8)) for each in (before, after))
    tracks = track(*images, pixels, true + np.array([3, -2]), warps, 3)
    assert tracks.found.all() and np.median(np.abs(tracks.pixels - true)) < 0.1


@pytest.mark.parametrize(("factor", "run"), [(0.6, 0), (1.0, 1), (1.6, 2)])
def test_driving_ahead_with_noisy_poses_gives_metres_and_a_tighter_sigma(factor, run):
    frames = straight()
    poses = noisy_poses([f.pose for f in frames], [f.stamp_ns for f in frames], run)
    results = follow(with_poses(frames, poses), lambda depth: factor * depth)
    assert results[0].scale.source is None and results[-1].scale.source == "odometry"
    assert max(map(error, results[5:], frames[5:])) < 0.06
    assert np.median(results[-1].estimate.sigma) < 0.15
    assert not any(result.scale.warning for result in results)


def test_an_error_of_shape_is_corrected_too():
    lean, frames = np.linspace(0.75, 1.25, CAMERA.width, dtype=np.float32), straight()
    assert error(follow(frames, lambda depth: depth * lean)[-1], frames[-1]) < 0.05


def test_depth_without_a_unit_is_unknown_until_the_robot_has_moved():
    frames, random = straight(), np.random.default_rng(0)
    results = follow(frames, lambda depth: depth * random.uniform(20, 40), "relative")
    assert np.isnan(results[0].estimate.depth).all() and error(results[-1], frames[-1]) < 0.04


@pytest.mark.parametrize("given", ["base_pose", "odom_frame", "no stamps"])
def test_other_ways_to_give_poses(given):
    frames, options = straight(12), {}
    if given == "base_pose":
        posed = [dataclasses.replace(f, pose=None, base_pose=base_pose(f)) for f in frames]
    elif given == "odom_frame":
        tf = {("odom", f.frame_id, f.stamp_ns): f.pose for f in frames}
        posed = with_poses(frames, [None] * len(frames))
        options = {"odom_frame": "odom", "lookup": lambda *query: tf[query]}
    else:
        posed = [dataclasses.replace(f, stamp_ns=None) for f in frames]
    assert error(follow(posed, **options)[-1], frames[-1]) < 0.04


def test_an_odom_frame_that_tf_lacks_is_named():
    def lookup(target, source, stamp_ns):
        raise TransformError(f"no {target}")

    (result,) = follow(with_poses(straight(1), [None]), lookup=lookup, odom_frame="odmo")
    assert "odom_frame" in result.scale.warning and "odmo" in result.scale.warning


@pytest.mark.parametrize("move", [STAND, TURN])
def test_it_abstains_without_a_step_and_keeps_what_it_had(move):
    frames = drive(*[move] * 10)
    for result, frame in zip(follow(frames, steady=False), frames, strict=True):
        assert (result.scale.source, result.scale.warning) == (None, None)
        np.testing.assert_array_equal(result.estimate.depth, 1.4 * frame.depth)
    frames = drive(*[AHEAD] * 14, *[move] * 8)
    last = follow(frames, **{"anchor.timeout": 0.5})[-1]
    assert last.scale.is_recent and error(last, frames[-1]) < 0.08


def test_odometry_that_freezes_stops_being_an_anchor():
    frames = straight(26)
    poses = [frames[min(number, 10)].pose for number in range(len(frames))]
    last = follow(with_poses(frames, poses), **{"anchor.timeout": 1})[-1].scale
    assert not last.is_recent and "stand still" in last.warning


@pytest.mark.parametrize(
    "factors",
    [[1] * 12 + [1.8] * 10 + [1] * 8, [1] * 12 + [8] + [1] * 17],
    ids=["slipping wheels", "a jump"],
)
def test_a_passing_fault_in_the_poses_does_not_move_the_scale(factors):
    frames = straight(30)
    results = follow(stretched(frames, factors))
    assert max(map(error, results[5:], frames[5:])) < 0.08 and results[-1].scale.age_s == 0


def test_wheels_that_spin_against_a_wall_do_not_move_the_scale():
    frames = drive(*[AHEAD] * 12, *[STAND] * 10)
    results = follow(with_poses(frames, [each.pose for each in straight(22)]))
    assert all(result.scale.factor < 1.08 / 1.4 for result in results[5:15])
    assert all(result.scale.factor <= 1 for result in results[15:])


def test_something_that_crosses_the_view_does_not_move_the_scale():
    frames = []
    for number, frame in enumerate(straight()):
        rgb, depth, place = frame.rgb.copy(), frame.depth.copy(), 20 + 7 * number
        rgb[30:, place : place + 70] = straight()[0].rgb[:-30, 90:160]
        depth[30:, place : place + 70] = 1.0
        frames.append(dataclasses.replace(frame, rgb=rgb, depth=depth))
    results = follow(frames)[6:]
    assert all(result.scale.factor * 1.4 == pytest.approx(1, abs=0.1) for result in results)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frames: stretched(frames, 1000), "not in metres"),
        (lambda frames: stretched(frames, 3.28), "not in metres"),
        (lambda frames: stretched(frames, 0.001), "stand still"),
        (lambda fs: with_poses(fs, [f.pose @ OPTICAL_FROM_BODY for f in fs]), "other axes"),
        (lambda fs: with_poses(fs, [f.pose @ np.diag([1, -1, -1, 1]) for f in fs]), "other axes"),
        (lambda fs: with_poses(fs, [np.linalg.inv(f.pose) for f in fs]), "not its inverse"),
        (lambda fs: with_poses(fs, [f.pose.T for f in fs]), "not a rotation and a shift"),
        (lambda fs: with_poses(fs, [f.pose * np.nan for f in fs]), "not a rotation and a shift"),
    ],
    ids=["millimetres", "feet", "kilometres", "body", "OpenGL", "inverse", "transposed", "NaN"],
)
def test_bad_poses_get_one_message_and_change_no_depth(spoil, cause):
    scales = [result.scale for result in follow(spoil(straight(14)), lambda depth: depth)]
    (message,) = {scale.warning for scale in scales} - {None}
    assert cause in message and {(scale.source, scale.factor) for scale in scales} == {(None, 1)}


def test_poses_on_a_late_clock_are_named():
    frames = drive(*([AHEAD] * 3 + [(0.075, 0.15)] * 3 + [(0.075, -0.15)] * 3) * 2)
    results = follow(with_poses(frames[3:], [frame.pose for frame in frames[:-3]]))
    assert "another clock" in results[-1].scale.warning and results[-1].scale.source is None


def test_the_floor_and_odometry_are_weighed_together_or_contradict_each_other():
    frames = straight(12)
    last = follow(frames, camera_height=0.56)[-1]
    assert last.scale.source == "odometry" and error(last, frames[-1]) < 0.05
    conflict = follow(frames, camera_height=1.0)[-1].scale.conflict
    assert "by the odometry" in conflict and "by the floor" in conflict
