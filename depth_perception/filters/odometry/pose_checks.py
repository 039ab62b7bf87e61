"""Whether the poses tell of the motion that the images show, and if they keep failing to, why."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from depth_perception.filters.odometry.bundle_adjustment import rotation_vectors
from depth_perception.filters.odometry.window import Parallax
from depth_perception.utils.arrays import Floats, median

# How far odometry and the images may differ: in a turn, by radians and by a share of it; in
# direction, by radians; and in a distance, by standard deviations and by a share of it.
_TURN, _TURN_SHARE = math.radians(3), 0.35
_DIRECTION = math.radians(35)
_DISTANCE_SIGMAS, _DISTANCE_SHARE = 3.0, 0.08
_SLIP_SIGMAS, _SLIP_SHARE = 2.0, 0.06
# Standard deviations of a distance: by odometry, in metres; and by the images beside their other
# distances, as a share of the depth, and of the depth times the turn.
_TOLD_SIGMA_M, _SEEN_SIGMA, _SEEN_SIGMA_IN_TURNS = 0.005, 0.001, 0.07
# The share of a disagreement about a turn that is the images' error.
_MISTAKEN_SHARE = 0.3
_OWN_SHARE = 0.2
# A step is clear in the images from this share of the depth on.
_CLEAR_STEP = 0.02
_LEAST_STEP_M = 0.04
# Below these metres and radians, odometry tells of no motion. The images then clearly show one from
# this share of the depth, or these radians.
_NO_STEP_M, _NO_TURN, _UNEXPLAINED = 0.01, math.radians(1), 0.12
_WIDE_TURN = math.radians(20)
# The poses are at fault when so many of the last checks failed, and until none has.
_CHECKS, _FAILURES = 12, 5
_PASSES_FOR_A_FAILURE = 2
# Other axes are turned by at least this, and leave at most this share of the squared errors.
_OTHER_AXES, _UNEXPLAINED_SHARE = math.radians(25), 0.2

NOT_RIGID = (
    "a pose is not a rotation and a shift, so odometry is not used: give a 4x4 world_from_optical "
    "matrix with right-handed unit axes, and the position in its last column"
)
NOT_MOVING = (
    "the poses stand still while the images move, so odometry is not used: "
    "check that they are current, on the camera's clock, and in metres"
)
_OUT_OF_STEP = (
    "the poses are out of step with the images, so odometry is not used: they may be on another "
    "clock, have other axes than world_from_optical or keep jumping, or the wheels keep slipping"
)


class Comparison:
    """The motions from each of K keyframes to the present, by odometry and by the images.

    Attributes:
        told: (K,) distances by odometry, in metres.
        seen: (K,) distances by the images, in the guess's unit.
    """

    def __init__(self, parallax: Parallax, lever_m: float, has_axes: bool) -> None:
        """The camera may be `lever_m` from the poses' origin. Without `has_axes` it may face any way."""
        self._has_axes = has_axes
        self.depth, self.is_still = median(parallax.guesses), parallax.is_still
        motions = (parallax.told_motions, parallax.seen_motions)
        self._shifts = np.array([each[:, :3, 3] for each in motions])
        self._turns = np.array([rotation_vectors(each) for each in motions])
        self.told, self.seen = np.linalg.norm(self._shifts, axis=2) + 1e-9
        self._angles = np.linalg.norm(self._turns, axis=2)
        self._turn_errors = np.abs(self._angles[0] - self._angles[1])
        if has_axes:
            self._turn_errors = np.linalg.norm(self._turns[0] - self._turns[1], axis=1)
        self._told_sigmas = np.hypot(_TOLD_SIGMA_M, lever_m * self._angles[0])
        # A turn that is mistaken for a sideways step adds its angle times the depth to that.
        sideways = np.linalg.norm(self._shifts[1, :, :2], axis=1) / self.seen
        mistaken = _MISTAKEN_SHARE * self._turn_errors * self.depth * sideways
        self._seen_sigmas = np.hypot(parallax.distance_sigmas, mistaken)
        self._is_clear = self.seen > np.maximum(
            _CLEAR_STEP * self.depth, 5 * parallax.distance_sigmas
        )
        variances = (self._told_sigmas / self.told) ** 2 + (self._seen_sigmas / self.seen) ** 2
        ratios = np.log(self.told / self.seen)
        self.log_unit = float(np.average(ratios, weights=variances**-2))
        """The log of the metres in a unit of `seen`."""
        spread = np.average((ratios - self.log_unit) ** 2, weights=1 / variances)
        # The keyframes share most of their errors, so several are no surer than the best.
        self.sigma = math.sqrt(variances.min() + spread / 2)
        """The standard deviation of `log_unit`."""

    @property
    def is_clear(self) -> bool:
        """Whether both tell of a step that is long enough to compare."""
        return bool((self._is_clear & (self.told > _LEAST_STEP_M)).any())

    @property
    def tells_nothing(self) -> bool:
        """Whether the poses neither step nor turn."""
        return bool(self.told.max() < _NO_STEP_M and self._angles[0].max() < _NO_TURN)

    def is_stuck(self) -> bool:
        """Whether the poses stay in one place while the images clearly move."""
        if self.told.max() > _NO_STEP_M:
            return False
        # A part of a turn may be mistaken for a step, and a keyframe that has all but turned out of
        # view may be put anywhere.
        is_in_view = self._angles[0] < _WIDE_TURN
        step = ((self.seen / self.depth - self._angles[0]) * is_in_view).max()
        return bool(max(step, self.tells_nothing * self._angles[1].max()) > _UNEXPLAINED)

    def motions_agree(self) -> bool:
        """Whether the turns do, and the directions of the steps."""
        if (self._turn_errors > _TURN + _TURN_SHARE * self._angles.max(axis=0)).any():
            return False
        cosines = np.einsum("ki,ki->k", *self._shifts) / (self.told * self.seen)
        slack = np.hypot(self._told_sigmas / self.told, self._seen_sigmas / self.seen)
        is_astray = np.arccos(cosines.clip(-1, 1)) > _DIRECTION + 2 * slack
        return not (self._has_axes and (is_astray & self._is_clear).any())

    def distances_agree(self, largest_unit: float) -> bool:
        """Whether one unit, of at most so many metres, fits all the steps. A jump spoils that."""
        unit = min(math.exp(self.log_unit), largest_unit)
        slack = _DISTANCE_SIGMAS * self._step_sigmas(unit) + _DISTANCE_SHARE * self.told
        return bool((np.abs(self.told - unit * self.seen) < slack).all())

    def is_slipping(self) -> bool:
        """Whether odometry has lately counted more metres for a step in the images than before."""
        told, seen = np.linalg.norm(self._shifts[:, 1:] - self._shifts[:, :1], axis=2) + 1e-9
        sigmas = self._step_sigmas(math.exp(self.log_unit))
        expected = self.seen[1:] * told / seen
        # The earlier stretch's error grows with the later one's length.
        sigmas = np.hypot(sigmas[1:], np.hypot(sigmas[0], sigmas[1:]) * self.seen[1:] / seen)
        excess = self.told[1:] - expected * (1 + _SLIP_SHARE)
        return bool((excess > _SLIP_SIGMAS * sigmas)[told > _LEAST_STEP_M].any())

    def _step_sigmas(self, unit: float) -> Floats:
        """(K,) metres. Most of `_seen_sigmas` is common to all the steps, and goes into the unit."""
        usual = self.depth * np.hypot(_SEEN_SIGMA, _SEEN_SIGMA_IN_TURNS * self._angles[0])
        return np.hypot(self._told_sigmas, unit * np.hypot(usual, _OWN_SHARE * self._seen_sigmas))

    def vectors(self) -> Floats:
        """(2, 2, 3): by odometry and by the images, the oldest keyframe's direction and turn.

        Each is about 1 long, or shorter where it is too slight to tell anything.
        """
        directions = self._shifts[:, 0] / [self.told[:1], self.seen[:1]] * self._is_clear[0]
        turns = self._turns[:, 0] / max(self._angles[:, 0].max(), 2 * _TURN)
        return np.stack([directions, turns], axis=1) * self._has_axes


class _Check(NamedTuple):
    passed: bool
    vectors: Floats
    absurd_factor: float | None


class PoseMonitor:
    """One failed check is a slip or a jump. Several are a fault in the poses, and get a message."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._checks: deque[_Check] = deque(maxlen=_CHECKS)

    @property
    def passes(self) -> int:
        """How many checks in a row have passed, less the proof that earlier failures ask for."""
        passed = [check.passed for check in reversed(self._checks)]
        return [*passed, False].index(False) - _PASSES_FOR_A_FAILURE * passed.count(False)

    @property
    def has_just_failed(self) -> bool:
        return bool(self._checks) and not self._checks[-1].passed

    def record(self, passed: bool, vectors: Floats, absurd_factor: float | None = None) -> None:
        """`absurd_factor` is the correction of the depth, if it is its size that failed the check."""
        self._checks.append(_Check(passed, vectors, absurd_factor))
        failed = [check for check in self._checks if not check.passed]
        if not failed:
            self.fault = None
        elif len(failed) >= _FAILURES and self.fault is None:
            factors = [check.absurd_factor for check in failed if check.absurd_factor]
            is_unit = len(factors) > len(failed) / 2
            self.fault = _other_unit(factors) if is_unit else self._other_axes() or _OUT_OF_STEP

    def _other_axes(self) -> str | None:
        """The message, if one rotation turns odometry's motions into those that were seen."""
        # The first motion that failed was sought where the poses put it, and may be astray.
        first = [check.passed for check in self._checks].index(False)
        vectors = [check.vectors for n, check in enumerate(self._checks) if n != first]
        told, seen = np.concatenate(vectors, axis=1)
        left, _, right = np.linalg.svd(seen.T @ told)
        rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        before, after = (np.square(each - seen).sum() for each in (told, told @ rotation.T))
        if before <= _OTHER_AXES**2 * np.square(seen).sum() or after > _UNEXPLAINED_SHARE * before:
            return None
        return (
            "the poses have other axes than the camera, so odometry is not used: give "
            "world_from_optical (x right, y down, z forward) and not its inverse, or correct "
            "the camera's mount in TF"
        )


def _other_unit(factors: list[float]) -> str:
    return (
        f"the poses are not in metres, so odometry is not used: their distances are about "
        f"{np.median(factors):.3g} times what the images suggest"
    )
