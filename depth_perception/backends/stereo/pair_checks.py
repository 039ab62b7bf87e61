"""Pairs that are not what they claim to be. The matcher would still answer, and be wrong."""

import cv2
import numpy as np

from depth_perception.backends.stereo.refinement import without_shading
from depth_perception.backends.stereo.search_range import scout
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Bytes, Floats, Mask

# The tolerances are in pixels of the matched size.
_ROW_TOLERANCE = 1.0
_SWAPPED_SHARE, _COVERED_SHARE = 0.7, 0.3
_CLEAR_DISPARITY, _SWAPPED_GAIN, _SWAPPED_PIXELS = 3, 1.5, 0.02
_TRACKED_POINTS, _FEWEST_POINTS = 96, 12
_FEATURE_TOLERANCE, _FEATURE_SHARE, _LOWE_RATIO = 1.5, 0.7, 0.7

_SWAPPED = Problem(
    Cause.BAD_PAIR,
    "the left and right images are swapped: exchange them. Left is the left lens as seen from behind",
)
_MISALIGNED = Problem(
    Cause.BAD_PAIR,
    "the two images' rows do not line up, so the pair is not rectified, or not taken at one moment: "
    "calibrate and trigger the two cameras together, and say if they rectify themselves (rectified)",
)


def pair_problem(
    left: Bytes,
    right: Bytes,
    disparity: Floats,
    measured: Mask,
    offset: float,
    is_suspect: bool,
) -> Problem | None:
    """The cause and the remedy, or None.

    Args:
        left: (h, w) grey, at the size that was matched.
        right: The other image, likewise.
        disparity: (h, w) pixels of that size, without the frame's offset.
        measured: (h, w), where the disparity is sure.
        offset: That offset, in the same pixels.
        is_suspect: Whether so little matched that a slower search for the cause is worth its time.
    """
    if is_suspect and (problem := _covered_lens(left, right)):
        return problem
    if np.array_equal(left, right):
        text = "the left and right images are the same picture: give each lens's own topic or file"
        return Problem(Cause.BAD_PAIR, text)
    if is_suspect:
        across, down = _feature_shifts(left, right).T
        apart = (down > 0, down < 0, np.abs(down) > _FEATURE_TOLERANCE)
        if any(_mostly(each, _FEATURE_SHARE) for each in apart):
            return _MISALIGNED
        total = across[np.abs(down) <= _FEATURE_TOLERANCE] + offset
        if _mostly(total[np.abs(total) >= 1] < 0, _SWAPPED_SHARE) or _matches_better_swapped(
            left, right, offset
        ):
            return _SWAPPED
    if offset > 0 and _is_inside_out(disparity, measured):
        return _SWAPPED
    rows_apart = _rows_apart(*_row_errors(left, right, disparity, measured), left.shape[1])
    return _MISALIGNED if rows_apart > _ROW_TOLERANCE else None


def _covered_lens(left: Bytes, right: Bytes) -> Problem | None:
    # Blurring leaves a scene's detail, and little of a dark image's noise.
    ours, theirs = (without_shading(cv2.blur(each, (3, 3))).std() for each in (left, right))
    if min(ours, theirs) >= _COVERED_SHARE * max(ours, theirs):
        return None
    side = "left" if ours < theirs else "right"
    return Problem(
        Cause.BAD_IMAGE,
        f"the {side} image is dark or blank, and the other is not: uncover that lens, or give both "
        "cameras one exposure",
    )


def _matches_better_swapped(left: Bytes, right: Bytes, offset: float) -> bool:
    """For a scene with too few features. Blank surfaces and the far distance match either way."""
    given, swapped = (
        np.count_nonzero(scout(*images, offset) > _CLEAR_DISPARITY)
        for images in ((left, right), (right, left))
    )
    return bool(swapped > max(_SWAPPED_GAIN * given, _SWAPPED_PIXELS * left.size))


def _mostly(flags: Mask, share: float) -> bool:
    return len(flags) >= _FEWEST_POINTS and bool(flags.mean() > share)


def _is_inside_out(disparity: Floats, measured: Mask) -> bool:
    """An offset lets a swapped pair match. Its disparities are then negative, and its floor recedes."""
    rows, columns = np.nonzero(measured[::4, ::4])
    values = disparity[::4, ::4][rows, columns]
    if not _mostly(values < 0, 0.9):
        return False
    return bool(
        np.dot(rows - rows.mean(), values) < -0.2 * len(rows) * rows.std() * max(values.std(), 1)
    )


def _row_errors(
    left: Bytes, right: Bytes, disparity: Floats, measured: Mask
) -> tuple[Floats, Floats]:
    """The columns of some measured corners, and how far down each moves when it may leave its row."""
    rows, columns = (4 * each for each in np.nonzero(measured[::4, ::4]))
    if not len(rows):
        return np.empty(0), np.empty(0)
    some = np.s_[:: len(rows) // _TRACKED_POINTS + 1]
    starts = np.stack([columns[some], rows[some]], axis=1).astype(np.float32)
    guesses = starts.copy()
    guesses[:, 0] -= disparity[rows[some], columns[some]]
    flags = cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS
    # Lucas-Kanade takes brightness as constant, and two cameras expose differently.
    ours, theirs = (
        cv2.addWeighted(
            each, 24 / (cv2.meanStdDev(each)[1].item() + 0.1), each, 0, 128, dtype=cv2.CV_8U
        )
        for each in map(without_shading, (left, right))
    )
    ends, is_found, sharpness = cv2.calcOpticalFlowPyrLK(
        ours, theirs, starts, guesses, winSize=(11, 11), maxLevel=0, flags=flags
    )
    is_corner = ((is_found > 0) & (sharpness >= np.median(sharpness))).ravel()
    return starts[is_corner, 0], (ends - starts)[is_corner, 1]


def _rows_apart(columns: Floats, errors: Floats, width: int) -> float:
    """If one camera is rolled, only the middle matches; so the errors' trend is carried to the sides."""
    if len(errors) < _FEWEST_POINTS:
        return 0.0
    runs, rises = np.subtract.outer(columns, columns), np.subtract.outer(errors, errors)
    is_wide = runs > width / 8
    slope = np.median(rises[is_wide] / runs[is_wide]) if is_wide.sum() > len(errors) else 0.0
    middle = np.median(errors - slope * (columns - width / 2))
    return float(max(abs(middle) + abs(slope) * width / 2, np.median(np.abs(errors))))


def _feature_shifts(left: Bytes, right: Bytes) -> Floats:
    """(N, 2) left less right, of features that are matched anywhere in the image."""
    orb = cv2.ORB.create(400, nlevels=1, edgeThreshold=16, fastThreshold=10)
    (ours, our_codes), (theirs, their_codes) = (
        orb.detectAndCompute(each, None) for each in (left, right)
    )
    if min(len(ours), len(theirs)) < _FEWEST_POINTS:
        return np.empty((0, 2))
    shifts = [
        np.subtract(ours[best.queryIdx].pt, theirs[best.trainIdx].pt)
        for best, second in cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(our_codes, their_codes, 2)
        if best.distance < _LOWE_RATIO * second.distance
    ]
    return np.reshape(shifts, (-1, 2))
