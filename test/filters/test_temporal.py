import dataclasses

import numpy as np
import pytest

from depth_perception import Pipeline
from depth_perception.filters.temporal import TemporalFilter

BOX = np.s_[200:260, 300:360]


def noisy(rgb, random):
    return (rgb + 4 * random.standard_normal(rgb.shape, np.float32)).clip(0, 255).astype(np.uint8)


def wall(metres=3.0):
    return np.full((480, 640), metres, np.float32)


@pytest.fixture
def settled(photo):
    steady, random = TemporalFilter(), np.random.default_rng(0)
    for _ in range(8):
        steady.update(wall(), noisy(photo.rgb, random))
    return steady


def test_a_still_picture_is_averaged(settled, photo):
    np.testing.assert_allclose(settled.update(wall(3.06), photo.rgb), 3.01, rtol=1e-5)


def test_an_obstacle_comes_and_goes_in_its_own_frame(settled, photo):
    rgb, depth = photo.rgb.copy(), wall()
    rgb[BOX], depth[BOX] = (0, 255, 0), 2.95
    assert np.array_equal(settled.update(depth, rgb), depth)
    assert np.array_equal(settled.update(wall(), photo.rgb), wall())


@pytest.mark.parametrize("metres", [1.0, 2.8, 3.2, 9.0])
def test_a_change_that_the_picture_hides_is_not_held_back(settled, photo, metres):
    depth = wall()
    depth[BOX] = metres
    assert np.abs(np.log(settled.update(depth, photo.rgb) / depth))[205:255, 305:355].max() < 0.03


def test_a_moving_camera_is_not_steadied(settled, photo):
    assert np.array_equal(settled.update(wall(2.97), np.roll(photo.rgb, 4, axis=1)), wall(2.97))


def test_a_trembling_outline_stays_near_and_is_never_blended(settled, photo):
    first, second = wall(), wall()
    first[:, :302], second[:, :300] = 1, 1
    settled.update(first, photo.rgb)
    assert np.array_equal(settled.update(second, photo.rgb), first)


def test_unknown_depth_neither_spreads_nor_is_hidden(settled, photo):
    assert np.isnan(settled.update(wall(np.nan), photo.rgb)).all()
    assert np.array_equal(settled.update(wall(2.0), photo.rgb), wall(2.0))


def test_the_pipeline_steadies_a_stream_and_starts_afresh_when_time_jumps_back(mono, photo):
    random, pipeline = np.random.default_rng(0), Pipeline(mono)
    frames = [
        dataclasses.replace(photo, rgb=noisy(photo.rgb, random), stamp_ns=number * 33_000_000)
        for number in range(1, 13)
    ]
    alone = np.log([mono(frame).depth for frame in frames])
    steadied = np.log([pipeline(frame).estimate.depth for frame in frames])
    flicker = [np.abs(np.diff(each[5:], axis=0)).mean() for each in (alone, steadied)]
    assert flicker[1] < flicker[0] / 3
    assert np.array_equal(pipeline(frames[0]).estimate.depth, mono(frames[0]).depth)


def test_another_size_keeps_nothing_of_the_old_ones_outlines(mono, photo):
    pipeline = Pipeline(mono.with_patches(48), outputs=[])
    pipeline(dataclasses.replace(photo, stamp_ns=1))
    pipeline.backend = mono
    depth = pipeline(dataclasses.replace(photo, stamp_ns=2)).estimate.depth
    assert np.array_equal(depth, mono(photo).depth)
