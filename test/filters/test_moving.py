import dataclasses

import numpy as np
import pytest
from support.drive import AHEAD, CAMERA, STAND, TURN, drive, error, follow, straight

from benchmarks.course import misjudging
from depth_perception import Estimate, Pipeline
from depth_perception.evaluation.metrics import flicker


def unposed(frames):
    return [dataclasses.replace(frame, pose=None) for frame in frames]


def jittering():
    """A network whose scale and tilt differ from frame to frame."""
    random, across = np.random.default_rng(0), np.linspace(-1, 1, CAMERA.width)
    return lambda depth: (
        depth * np.exp(random.normal(0, 0.04) + random.normal(0, 0.02) * across, dtype="f4")
    )


def with_obstacle(frame, metres, is_visible):
    """A board 0.5 m wide and high, straight ahead."""
    half = round(0.25 * CAMERA.fx / metres)
    board = np.s_[96 - half : 96 + half, 128 - half : 128 + half]
    rgb, depth = frame.rgb.copy(), frame.depth.copy()
    depth[board] = metres
    if is_visible:
        squares = np.indices((2 * half, 2 * half)) * 2 // half
        rgb[board] = 255 * (squares.sum(axis=0) % 2)[..., None]
    return dataclasses.replace(frame, rgb=rgb, depth=depth)


@pytest.mark.parametrize("move", [AHEAD, TURN])
def test_flicker_is_halved_in_motion(move):
    frames = unposed(drive(*[move] * 10))

    def measured(steady):
        results = follow(frames, jittering(), steady=steady)
        errors = [np.log(r.estimate.depth / f.depth) for r, f in zip(results, frames, strict=True)]
        return np.mean([flicker(*pair) for pair in zip(errors[1:], errors, strict=False)])

    assert measured(True) < measured(False) / 2


def test_what_the_camera_approaches_does_not_lag():
    """A plain average would be five frames behind, which is over 10% here."""
    frames = unposed(straight(16))
    for result, frame in zip(follow(frames, lambda depth: depth), frames, strict=True):
        assert error(result, frame) < 0.01
        assert np.percentile(result.estimate.depth / frame.depth, 95) < 1.015


@pytest.mark.parametrize(("is_visible", "most"), [(True, 1.01), (False, 1.04)])
def test_an_obstacle_that_comes_by_itself_does_not_lag(is_visible, most):
    """Each frame it is 8% or more nearer. One that is not in the picture may be 3% behind."""
    ranges = np.linspace(2, 0.72, 9)
    frames = [
        with_obstacle(frame, metres, is_visible)
        for frame, metres in zip(unposed(straight(9)), ranges, strict=True)
    ]
    results = follow(frames, lambda depth: depth)
    found = [np.median(result.estimate.depth[80:112, 112:144]) for result in results]
    assert (found / ranges).max() < most


def test_navigation_gets_each_frames_own_depth():
    def last(steady):
        pipeline, misjudge = Pipeline(misjudging(1), steady=steady, camera_height=0.5), jittering()
        for frame in unposed(straight(4)):
            guess = Estimate(camera=CAMERA, rgb=frame.rgb, depth=misjudge(frame.depth))
            result = pipeline(dataclasses.replace(frame, depth=None), guess)
        return result

    steadied, alone = last(True), last(False)
    assert not np.allclose(steadied.estimate.depth, alone.estimate.depth, rtol=1e-3)
    assert np.isfinite(alone.scan.ranges).any()
    np.testing.assert_array_equal(steadied.scan.ranges, alone.scan.ranges)


def test_the_correction_fades_once_the_camera_stands():
    frames, factors = unposed(drive(AHEAD, AHEAD, *[STAND] * 14)), iter([1.1] + [1] * 15)
    results = follow(frames, lambda depth: depth * next(factors))
    errors = [error(*pair) for pair in zip(results, frames, strict=True)]
    assert errors[1] > errors[2] > 0.05 and errors[-1] < 0.015


def test_another_scene_and_unknown_depth_keep_nothing():
    first, second, third = unposed(straight(3))
    second = dataclasses.replace(second, depth=np.full_like(second.depth, np.nan))
    blank = dataclasses.replace(
        third,
        rgb=np.full_like(third.rgb, 128),
        depth=0.9 * third.depth,
        stamp_ns=third.stamp_ns + 1,
    )
    frames = [first, second, third, blank]
    for result, frame in zip(follow(frames, lambda depth: depth), frames, strict=True):
        np.testing.assert_array_equal(result.estimate.depth, frame.depth)
