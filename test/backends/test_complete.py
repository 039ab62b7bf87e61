import dataclasses

import cv2
import numpy as np
import pytest
import scipy.ndimage
import skimage.data

from depth_perception import Frame, Pipeline, load_backend
from depth_perception.backends.completion import stage as complete
from depth_perception.backends.completion.least_squares import refine_depth_edges
from depth_perception.backends.mono import network as colour_network
from depth_perception.backends.mono import stage as mono_module
from depth_perception.errors import ConfigError, InputError

HOLE = np.s_[250:420, 380:600]


@pytest.fixture(scope="module")
def backend():
    return load_backend("complete")


@pytest.fixture(scope="module")
def truth():
    disparity = skimage.data.stereo_motorcycle()[2][:480, :640]
    return np.where(np.isfinite(disparity), 192.03 / (disparity + 31.086), np.nan).astype(
        np.float32
    )


def holed(photo, truth, hole=HOLE, value=np.nan):
    depth = truth.copy()
    depth[hole] = value
    return dataclasses.replace(photo, depth=depth)


def test_holes_are_filled_better_than_by_the_nearest_pixel_and_measurements_stay(
    backend, photo, truth
):
    frame = holed(photo, truth)
    estimate, measured = backend(frame), np.isfinite(frame.depth)
    np.testing.assert_array_equal(estimate.depth[measured], truth[measured])
    np.testing.assert_array_equal(estimate.measured, measured)
    assert np.isfinite(estimate.depth).all()
    nearest = truth[
        tuple(
            scipy.ndimage.distance_transform_edt(
                ~measured, return_distances=False, return_indices=True
            )
        )
    ]
    error = np.abs(estimate.depth - truth)[HOLE]
    assert np.nanmean(error**2) < np.nanmean((nearest - truth)[HOLE] ** 2)
    confidence = estimate.confidence[HOLE]
    assert np.nanmean(error[confidence < np.median(confidence)]) > 1.3 * np.nanmean(
        error[confidence >= np.median(confidence)]
    )
    assert estimate.confidence[measured].min() > 0.99


def test_a_filled_jump_moves_towards_the_colour_edge():
    depth = np.tile(np.float32([1, 1, 1, np.nan, np.nan, 3, 3, 3]), (5, 1))
    rgb = np.zeros((5, 8, 3), np.uint8)
    rgb[:, 4:] = 200
    filled = np.where(np.isnan(depth), np.float32(3), depth)
    refine_depth_edges(filled, depth, rgb)
    assert (filled[:, 3] < 1.5).all()
    np.testing.assert_allclose(filled[:, 4], 3, atol=0.001)


def test_sparse_depth_sets_the_scale(backend, photo, truth):
    sparse = np.where(
        np.random.default_rng(0).random(truth.shape) < 500 / truth.size, 2 * truth, 0
    ).astype(np.float32)
    assert (
        np.nanmedian(
            np.abs(backend(dataclasses.replace(photo, depth=sparse)).depth / (2 * truth) - 1)
        )
        < 0.04
    )


def test_distrusted_pixels_are_filled_and_marked_in_the_cloud(backend, photo, truth):
    distrust = np.zeros(truth.shape, bool)
    distrust[440:470, 100:200] = True
    result = Pipeline(backend)(
        dataclasses.replace(holed(photo, truth, distrust, 9), distrust=distrust)
    )
    np.testing.assert_allclose(
        np.median(result.estimate.depth[distrust]), np.nanmedian(truth[distrust]), rtol=0.02
    )
    np.testing.assert_array_equal(
        result.points["measured"], (np.isfinite(truth) & ~distrust)[::2, ::2]
    )


@pytest.mark.parametrize("skin", [(224, 172, 150), (110, 70, 50)])
def test_a_hand_too_near_to_measure_is_not_filled_with_the_wall(backend, photo, skin):
    hand = np.zeros((480, 640), np.uint8)
    cv2.ellipse(hand, (320, 340), (85, 130), 0, 0, 360, 1, cv2.FILLED)
    for tip in (230, 290, 350, 410):
        cv2.line(hand, (320 + (tip - 320) * 2 // 3, 280), (tip, 110), 1, 30)
    wall = cv2.addWeighted(
        photo.rgb.mean(axis=2).astype(np.uint8)[..., None].repeat(3, axis=2),
        0.5,
        np.full_like(photo.rgb, 200),
        0.5,
        0,
    )
    rgb = cv2.GaussianBlur(np.where(hand[..., None], np.uint8(skin), wall), (0, 0), 2)
    depth = backend(Frame(photo.camera, rgb, np.where(hand, 0, 2).astype(np.float32))).depth[
        hand > 0
    ]
    assert np.mean(depth > 1) < 0.02
    distrusted = Frame(photo.camera, rgb, np.full((480, 640), 2, np.float32), distrust=hand)
    assert np.isfinite(backend(distrusted).depth).all()


def test_too_close_and_out_of_range_are_measurements(backend, photo, truth):
    for value in (np.inf, -np.inf):
        assert (backend(holed(photo, truth, value=value)).depth[HOLE] == value).all()


def test_with_no_measurement_it_is_the_monocular_guess_and_with_no_light_the_sensors_depth(
    backend, mono, photo, truth
):
    guess = backend(dataclasses.replace(photo, depth=np.zeros_like(truth)))
    np.testing.assert_allclose(guess.depth, mono(photo).depth, atol=1e-3)
    np.testing.assert_allclose(guess.confidence, mono(photo).confidence, atol=1e-3)
    for rgb in (None, np.zeros_like(photo.rgb)):
        dark = backend(Frame(photo.camera, rgb, truth))
        np.testing.assert_array_equal(dark.depth, truth)
        assert dark.problem is None and "left open" in dark.warning
        assert "measures nothing" in backend(Frame(photo.camera, rgb, 0 * truth)).problem


@pytest.mark.parametrize("size", [(321, 243), (848, 480), (40, 30), (480, 1001)])
def test_any_size(backend, photo, size):
    depth = np.full(size[::-1], 2, np.float32)
    depth[::3, ::2] = depth[-5:] = np.nan
    estimate = backend(Frame(photo.camera.resized(*size), cv2.resize(photo.rgb, size), depth))
    assert np.isfinite(estimate.depth).all() and np.isfinite(estimate.sigma).all()


def test_a_chain_runs_the_network_once_and_keeps_the_measurements(photo, truth, monkeypatch):
    runs = []
    for module in (mono_module, complete):
        monkeypatch.setattr(
            module,
            "run_network",
            lambda *given: runs.append(1) or colour_network.run_network(*given),
        )
    estimate = load_backend("mono,complete")(holed(photo, truth))
    assert runs == [1]
    np.testing.assert_array_equal(estimate.depth[estimate.measured], truth[estimate.measured])
    assert estimate.measured.mean() > 0.7


def test_chains_and_their_options_are_checked(backend, photo):
    with pytest.raises(ConfigError, match="discard"):
        load_backend("ddrnet,mono")
    with pytest.raises(ConfigError, match=r"ddrnet\.weights or complete\.weights"):
        load_backend("ddrnet,complete", weights="x.onnx")
    assert (
        load_backend("ddrnet, complete", **{"complete.grid_width": 80}).stages[1].options.grid_width
        == 80
    )
    with pytest.raises(InputError, match="needs a depth image"):
        backend(photo)
