"""The scale of a guessed depth, and a smooth correction of it, from the parallax of a known motion."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from depth_perception import classes
from depth_perception.camera import Camera
from depth_perception.filters.odometry.correction import Correction, fit_correction
from depth_perception.filters.odometry.pose_checks import (
    NOT_MOVING,
    NOT_RIGID,
    Comparison,
    PoseMonitor,
)
from depth_perception.filters.odometry.slip import SlipGuard
from depth_perception.filters.odometry.window import KeyframeWindow, Parallax
from depth_perception.frame import Estimate
from depth_perception.geometry.poses import is_rigid
from depth_perception.utils.arrays import Array, Floats, Mask

_PERSON = classes.NAMES.index("person")
_FEWEST_TRIANGULATED = 8
# Standard deviations of log depth: the worst corner and the worst scale that are used, and the
# error of odometry's own unit, which nothing here can see.
_WORST_CORNER, _WORST_SCALE, _UNIT_SIGMA = 0.3, 0.15, 0.02
# No shorter step is used than the first. Below the second, the scale must be this sure.
_SHORTEST_STEP_M, _SHORT_STEP_M, _WORST_EARLY_SCALE = 0.05, 0.1, 0.1
# How far the camera may be from where the poses put it, and the share by which their turns may be
# off: with its mount known, and with only the base's pose.
_MOUNTED, _UNMOUNTED = (0.03, 0.01), (0.2, 1.0)
# No model's metres are off by more than this, and the nearest other unit, the foot, is 3.3.
_LARGEST_FACTOR = 2.3
# Depth without a unit can only be checked against the size of the places where robots drive.
_USUAL_DEPTHS_M = (0.1, 60.0)
# Within this distance of its last measurement, or below this speed, a robot has not driven on.
_NEARBY_M, _STANDING_M_PER_S = 0.5, 0.02
# Checks that passed count once for each step of this share of the depth.
_CHECK_STEP = 0.03


@dataclass(frozen=True)
class ParallaxFit:
    """What the guess must be multiplied by, the standard deviation of its log, and what is left."""

    factor: float
    sigma: float
    correction: Correction


@dataclass(frozen=True)
class OdometryReading:
    """What odometry makes of one frame.

    Attributes:
        fit: None if it abstains.
        is_standing: Whether the robot stands or turns on the spot, and so can gain no parallax.
        novelty: The share of the view that is new since the last frame.
        is_tracked: Whether corners were followed from the frame before.
        is_faulty: Whether the poses keep contradicting the images, so that earlier fits are void.
        warning: Why these poses cannot be used, for the user.
        drift: How much the log of the right factor has changed since the last frame, by the images.
    """

    fit: ParallaxFit | None = None
    is_standing: bool = False
    is_tracked: bool = False
    is_faulty: bool = False
    warning: str | None = None
    drift: float = 0.0
    novelty: float = 0.0


class OdometryAnchor:
    """Follows one camera's frames, in order."""

    def __init__(self, camera: Camera, is_mount_known: bool = True) -> None:
        """Without `is_mount_known`, the poses are of a guessed mount, and only their sizes count."""
        _compile_kernels()
        self.camera, self.is_mount_known = camera, is_mount_known
        self._lever_m, turn_share = _MOUNTED if is_mount_known else _UNMOUNTED
        self._window, self._monitor = KeyframeWindow(camera, turn_share), PoseMonitor()
        self._factor, self._slip = 1.0, SlipGuard()
        self._position: Floats = np.zeros(3)
        self._time_s = -math.inf
        self._measured_at, self._checked_at = np.full((2, 3), np.inf)

    def update(
        self, estimate: Estimate, pose: Floats, now_s: float, robot: Mask | None = None
    ) -> OdometryReading:
        """Take in the next frame.

        Args:
            estimate: As the backend gave it.
            pose: (4, 4) world_from_optical, in metres.
            now_s: The frame's time.
            robot: (H, W) bool, true where the camera sees the robot itself.
        """
        if not is_rigid(pose):
            return OdometryReading(warning=NOT_RIGID)
        is_relative = estimate.relative is not None
        guess = estimate.depth if estimate.relative is None else estimate.relative

        def static_depth(at: tuple[Array, Array]) -> Floats:
            depths = guess[at]
            if estimate.labels is not None:
                depths[estimate.labels[at] == _PERSON] = np.nan
            if robot is not None:
                depths[robot[at]] = np.nan
            return depths

        position, fit, parallax = pose[:3, 3], None, None
        is_slow = math.dist(position, self._position) < _STANDING_M_PER_S * (now_s - self._time_s)
        self._position, self._time_s = position, now_s
        if estimate.problem is None and estimate.rgb is not None:
            self._window.doubts_poses = self._monitor.has_just_failed
            parallax = self._window.update(estimate.rgb, static_depth, pose, self._factor)
        if parallax is not None:
            motions = Comparison(parallax, self._lever_m, self.is_mount_known)
            self._slip.follow(parallax.drift)
            if motions.is_stuck():
                return OdometryReading(warning=self._monitor.fault or NOT_MOVING)
            if self._check(motions, is_relative):
                fit = self._fit(parallax, motions, is_relative)
        if self._monitor.fault:
            return OdometryReading(is_faulty=True, warning=self._monitor.fault)
        if fit is not None:
            self._measured_at = position
        is_nearby = math.dist(position, self._measured_at) < _NEARBY_M
        if parallax is None:
            return OdometryReading(is_standing=is_slow or is_nearby, novelty=1.0)
        is_standing = is_slow or is_nearby or parallax.is_still
        return OdometryReading(
            fit, is_standing, is_tracked=True, drift=parallax.drift, novelty=parallax.lost_share
        )

    def _check(self, motions: Comparison, is_relative: bool) -> bool:
        """Whether odometry agrees with the images. If not, its past is of no more use."""
        least, most = 1 / _LARGEST_FACTOR, _LARGEST_FACTOR
        if is_relative:
            least, most = (metres / motions.depth for metres in _USUAL_DEPTHS_M)
        unit, moves_alike = math.exp(motions.log_unit), motions.motions_agree()
        is_absurd = motions.is_clear and not least < unit < most
        # Poses in another unit must be left to run until the images show a clear step too.
        is_slipping = motions.is_slipping()
        is_even = (
            motions.distances_agree(most if motions.is_still else math.inf) and not is_slipping
        )
        if moves_alike and is_even and not is_absurd:
            step = math.dist(self._position, self._checked_at) / (unit * motions.depth)
            if motions.is_clear and step > _CHECK_STEP:
                self._monitor.record(True, motions.vectors())
                self._checked_at = self._position
            return True
        if motions.is_clear or not (moves_alike or motions.tells_nothing):
            self._monitor.record(
                False, motions.vectors(), unit if is_absurd and moves_alike else None
            )
        if not motions.tells_nothing:
            self._window.restart_baseline()
        if is_slipping or motions.is_still:
            self._slip.suspect(self._time_s)
        return False

    def _fit(
        self, parallax: Parallax, motions: Comparison, is_relative: bool
    ) -> ParallaxFit | None:
        sure = parallax.sigmas < _WORST_CORNER
        if motions.told.max() < _SHORTEST_STEP_M or sure.sum() < _FEWEST_TRIANGULATED:
            return None
        corners = (parallax.rays, parallax.guesses, parallax.depths, parallax.sigmas)
        log_shape, sigma, correction = fit_correction(
            self.camera, *(each[sure] for each in corners)
        )
        sigma = math.hypot(sigma, motions.sigma, _UNIT_SIGMA)
        worst = _WORST_SCALE if motions.told.max() > _SHORT_STEP_M else _WORST_EARLY_SCALE
        if sigma > worst or not motions.is_clear or self._monitor.passes < 1:
            return None
        factor = math.exp(motions.log_unit + log_shape)
        if not is_relative and abs(math.log(factor)) + 2 * sigma > math.log(_LARGEST_FACTOR):
            return None
        if not is_relative and not self._slip.allows(math.log(factor), sigma, self._time_s):
            return None
        self._factor = factor
        return ParallaxFit(factor, sigma, correction)


@functools.cache
def _compile_kernels() -> None:
    """On a first run that takes seconds, which must not fall when the robot has begun to drive."""
    camera = Camera.from_hfov(160, 120, 60)
    rgb = np.random.default_rng(0).integers(0, 256, (*camera.shape, 3), np.uint8)
    depth, window = np.ones(camera.shape, np.float32), KeyframeWindow(camera, 0.0)
    for _ in range(2):
        parallax = window.update(rgb, depth.__getitem__, np.eye(4), 1.0)
    assert parallax is not None
    Comparison(parallax, 0.0, True)
    cells = np.zeros((2, 2))
    Correction(cells, cells, 1.0, cells).apply(depth)
