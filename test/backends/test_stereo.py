import cv2
import numpy as np
import pytest
from support.stereo import (
    BASELINE_M,
    CAMERA,
    EVERYWHERE,
    FOCAL_BASELINE,
    blank,
    frame_of,
    mottled,
    pair,
    striped,
    tiled,
)

from depth_perception import Camera, Frame, load_backend
from depth_perception.errors import CalibrationError, ConfigError, InputError
from depth_perception.problems import Cause

WALL = (mottled(1), 8.3, EVERYWHERE)
BOX, IN_BOX = (240, 120, 520, 400), np.s_[132:388, 252:508]
LEFT, RIGHT = pair(WALL, (mottled(2), 40.6, BOX))


@pytest.fixture(scope="module")
def stereo():
    return load_backend("stereo")


def test_a_grey_pair_with_unequal_exposure_is_measured_to_a_fraction_of_a_pixel(stereo):
    estimate = stereo(frame_of(LEFT, RIGHT))
    for region, disparity in ((IN_BOX, 40.6), (np.s_[:100, 30:], 8.3)):
        assert estimate.measured[region].mean() > 0.98
        assert np.quantile(np.abs(FOCAL_BASELINE / estimate.depth[region] - disparity), 0.95) < 0.3
    assert estimate.rgb.shape == (480, 640, 3) and estimate.problem is None


def test_what_only_the_left_lens_sees_is_filled_from_behind_and_is_not_measured(stereo):
    estimate, hidden = stereo(frame_of(LEFT, RIGHT)), np.s_[140:380, 214:232]
    assert not estimate.measured[hidden].any()
    assert np.median(estimate.depth[hidden]) == pytest.approx(FOCAL_BASELINE / 8.3, rel=0.1)
    assert np.nanmin(estimate.sigma[hidden]) > np.median(estimate.sigma[:100, 30:])


def test_a_white_sky_does_not_take_the_depth_of_what_stands_before_it(stereo):
    left, right = LEFT.copy(), RIGHT.copy()
    left[:60] = right[:60] = 255
    assert np.isnan(stereo(frame_of(left, right)).depth[:48]).all()


def test_sigma_grows_with_range(stereo):
    sigma = stereo(frame_of(LEFT, RIGHT)).sigma
    assert np.median(sigma[:100, 30:]) > 3 * np.median(sigma[IN_BOX])


@pytest.mark.parametrize("offset", [-20.0, 31.0])
def test_the_disparity_offset_counts(stereo, offset):
    left, right = pair((mottled(1), 24 - offset + 10, EVERYWHERE))
    estimate = stereo(frame_of(left, right, disparity_offset=offset))
    assert np.nanmedian(estimate.depth) == pytest.approx(FOCAL_BASELINE / 34, rel=0.01)


@pytest.mark.parametrize("size", [(161, 121), (1283, 962)])
def test_any_size_gives_the_same_metres(stereo, size):
    left, right = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (LEFT, RIGHT))
    estimate = stereo(Frame(CAMERA.resized(*size), left, right=right, baseline_m=BASELINE_M))
    middle = estimate.depth[size[1] // 2, size[0] * 6 // 10]
    assert middle == pytest.approx(FOCAL_BASELINE / 40.6, rel=0.02)
    assert estimate.sigma.shape == estimate.measured.shape == size[::-1]


HAZARDS = {
    "nearer than the range": (mottled(2), 330),
    "near and out of focus": (mottled(2, grain=4), 310),
    "blank": (blank(), 60),
    "blank and near": (blank(), 200),
    "fine bars": (striped(9.3), 100.4),
    "wide bars": (striped(37), 100.4),
    "near bars": (striped(64), 200),
    "tiles": (tiled(61), 110),
}


@pytest.mark.parametrize("hazard", HAZARDS)
def test_what_cannot_be_matched_is_never_measured_as_far(stereo, hazard):
    texture, disparity = HAZARDS[hazard]
    estimate = stereo(frame_of(*pair(WALL, (texture, disparity, BOX))))
    is_far = estimate.depth > 1.2 * FOCAL_BASELINE / disparity
    assert not (is_far & estimate.measured)[IN_BOX].any()
    assert (is_far & (estimate.confidence > 0.5))[180:340, 300:460].mean() < 0.05
    assert estimate.measured[:100, 30:].mean() > 0.95


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_view_that_is_filled_by_it_has_no_depth(stereo, hazard):
    estimate = stereo(frame_of(*pair((*HAZARDS[hazard], EVERYWHERE))))
    assert estimate.problem and np.isnan(estimate.depth).all()


def test_a_pattern_that_both_sensors_share_does_not_put_a_blank_wall_at_infinity(stereo):
    shared = mottled(3, grain=1, contrast=2)[:, :640] - 120
    left, right = ((each + shared).astype(np.uint8) for each in pair(WALL, (blank(), 60, BOX)))
    assert not stereo(frame_of(left, right)).measured[IN_BOX].any()


@pytest.mark.parametrize(("disparity", "options"), [(200, {}), (320, {"min_depth": 0.12})])
def test_the_search_follows_the_scene_and_min_depth_extends_it(disparity, options):
    frame = frame_of(*pair(WALL, (mottled(2), disparity, (340, 120, 620, 400))))
    depth = load_backend("stereo", **options)(frame).depth[132:388, 352:608]
    assert np.median(depth) == pytest.approx(FOCAL_BASELINE / disparity, rel=0.01)


def test_complete_fills_the_holes_and_keeps_what_was_measured(stereo):
    frame = frame_of(*pair(WALL, (mottled(2), 40.6, BOX), (blank(), 8.3, (0, 0, 200, 480))))
    alone, filled = stereo(frame), load_backend("stereo,complete", patches=48)(frame)
    assert np.isnan(filled.depth).sum() < np.isnan(alone.depth).sum()
    assert np.array_equal(filled.measured, alone.measured)
    assert np.array_equal(filled.depth[alone.measured], alone.depth[alone.measured])


def turned(image, degrees=0.0, down=0.0):
    matrix = cv2.getRotationMatrix2D((320, 240), degrees, 1) + np.array([[0, 0, 0], [0, 0, down]])
    return cv2.warpAffine(image, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    ("left", "right", "cause", "words"),
    [
        (RIGHT, LEFT, Cause.BAD_PAIR, "swapped"),
        (LEFT, LEFT, Cause.BAD_PAIR, "same picture"),
        (LEFT, turned(RIGHT, down=3), Cause.BAD_PAIR, "not rectified"),
        (LEFT, turned(RIGHT, down=24), Cause.BAD_PAIR, "not rectified"),
        (LEFT, turned(RIGHT, degrees=1), Cause.BAD_PAIR, "not rectified"),
        (LEFT, pair((blank(20), 0, EVERYWHERE))[1], Cause.BAD_IMAGE, "the right image is dark"),
        (
            pair((blank(), 0, EVERYWHERE))[0],
            RIGHT,
            Cause.BAD_IMAGE,
            "the left image is dark or blank",
        ),
        (LEFT, pair((mottled(5), 8, EVERYWHERE))[1], Cause.NO_DEPTH, "nothing matches"),
    ],
)
def test_a_bad_pair_is_refused_with_its_cause(stereo, left, right, cause, words):
    estimate = stereo(frame_of(left, right))
    assert estimate.problem.cause is cause and words in estimate.problem
    assert np.isnan(estimate.depth).all() and not estimate.measured.any()


def test_a_right_image_from_further_along_the_way_gives_no_depth(stereo):
    nearer = cv2.warpAffine(RIGHT, cv2.getRotationMatrix2D((320, 240), 0, 1.06), (640, 480))
    estimate = stereo(frame_of(LEFT, nearer))
    assert "one moment" in estimate.problem and not estimate.measured.any()


def test_a_swap_is_noticed_where_the_offset_lets_it_match(stereo):
    steps = [(mottled(row), 5 + row / 16, (-640, row, 1280, 480)) for row in range(0, 480, 80)]
    left, right = pair(*steps)
    assert stereo(frame_of(left, right, disparity_offset=50)).problem is None
    assert "swapped" in stereo(frame_of(right, left, disparity_offset=50)).problem


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"baseline_m": None}, "give baseline_m"),
        ({"baseline_m": 0.0}, "baseline_m is 0"),
        ({"baseline_m": np.nan}, "baseline_m is nan"),
        ({"baseline_m": -0.1}, "swapped"),
        ({"baseline_m": 120.0}, "millimetres"),
        ({"disparity_offset": np.nan}, "disparity_offset"),
    ],
)
def test_a_frame_refuses_an_impossible_rig(fields, words):
    with pytest.raises(CalibrationError, match=words):
        frame_of(LEFT, RIGHT, **fields)


def test_other_misuse_is_named(stereo):
    with pytest.raises(InputError, match="left image is 640x480 and the right one is 320x240"):
        frame_of(LEFT, RIGHT[::2, ::2])
    distorted = Camera(640, 480, 400, 400, 320, 240, distortion=(0.1, 0, 0, 0, 0))
    with pytest.raises(CalibrationError, match="not rectified"):
        Frame(distorted, LEFT, right=RIGHT, baseline_m=0.1)
    with pytest.raises(InputError, match="needs a right image"):
        stereo(Frame(CAMERA, np.dstack([LEFT] * 3)))
    with pytest.raises(ConfigError, match="put it first"):
        load_backend("passthrough,stereo")
