"""A sliding window of keyframes, and the corners that are tracked through them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from depth_perception.camera import Camera
from depth_perception.filters.odometry.bundle_adjustment import (
    Corners,
    Turns,
    adjust,
)
from depth_perception.filters.odometry.corners import (
    TRACKING_SIDE,
    find_corners,
    tracking_image,
    uncrowded,
    whitening,
)
from depth_perception.filters.odometry.surfaces import BESIDE, describe_surfaces, predict
from depth_perception.filters.odometry.tracking import Pyramid, build_pyramid, track
from depth_perception.geometry.poses import transform_points
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask, median

DepthLookup = Callable[[tuple[Array, Array]], Floats]
"""From rows and columns to the guessed depth there, in any unit; NaN on what may move."""

FEWEST_CORNERS = 12
_KEYFRAMES = 9
# A frame becomes a keyframe after a step of this share of the depth, or a shift of so many pixels,
# or when only this share of the corners is left.
_KEYFRAME_STEP, _KEYFRAME_FLOW_PX, _KEYFRAME_SHARE = 0.025, 20.0, 0.7
# As a share of the depth: a longer baseline adds more drift than parallax.
_LONGEST_BASELINE = 0.4
# A track's variance grows by this share with each keyframe.
_DRIFT = 0.12
_TURN_SIGMA = math.radians(0.3)
_LARGEST_ERROR = 6.0
_STILL_PX = 0.25
_ITERATIONS, _UNAIDED_ITERATIONS = 3, 3
_LEVELS, _UNAIDED_LEVELS = 3, 4
# With a smaller share of the corners found where the poses put them, they are sought without, and
# those tracks are taken if they are this many times as many, and so many more.
_AIDED_SHARE, _UNAIDED_GAIN, _UNAIDED_MORE = 0.5, 1.2, 4


@dataclass(frozen=True)
class Parallax:
    """What the images say of N corners and K keyframes, oldest first, in the guessed depth's unit.

    Attributes:
        rays: (N, 2) x/z and y/z in the present frame.
        guesses: (N,) the guessed depth there.
        depths: (N,) the triangulated depth.
        sigmas: (N,) the standard deviation of its log.
        seen_motions: (K, 4, 4) keyframe_from_present, by the images.
        distance_sigmas: (K,) the standard deviation of their lengths.
        told_motions: (K, 4, 4) the same by odometry, in metres.
        drift: How much more the guess must be multiplied by than the last frame's, as a log. A
            network's scale changes with the view, and corners that both frames see show by how much.
        lost_share: The share of the last frame's corners that could not be followed.
        is_still: Whether the picture has not moved since the frame before.
    """

    rays: Floats
    guesses: Floats
    depths: Floats
    sigmas: Floats
    seen_motions: Floats
    distance_sigmas: Floats
    told_motions: Floats
    drift: float
    lost_share: float
    is_still: bool


@dataclass
class _Keyframe:
    number: int
    odometry: Floats
    """(4, 4) world_from_optical."""
    from_newest: Floats
    """(4, 4) from the newest keyframe by the images, in units of the median depth."""


class KeyframeWindow:
    """Corners are tracked from the newest keyframe, so that they do not drift while nothing moves."""

    _keyframes: list[_Keyframe]
    _pose: Floats
    """(4, 4) world_from_optical of the present frame, by odometry."""
    _motion: Floats
    """(4, 4) newest_keyframe_from_present, by the images."""
    _seen: Floats
    """(K, N, 2) pixels in each keyframe; NaN where it did not see the corner."""
    _whitening: Floats
    """(K, N, 2, 2), for the same."""
    _pixels: Floats
    """(N, 2) in the present frame, as are `_gradients` and `_surfaces`."""
    _gradients: Floats
    _surfaces: Floats
    _warps: Floats
    """(N, 2, 2) from a small step in the present frame to the same in the newest keyframe."""

    def __init__(self, camera: Camera, turn_share: float) -> None:
        """Odometry's turns are taken to be good to `turn_share` of their angle."""
        self._turn_share = turn_share
        self.doubts_poses = False
        """Whether to find the motion from the images alone, so as to tell what is wrong."""
        self._camera = camera.reduced_to(TRACKING_SIDE)
        self._zoom = np.divide(camera.shape, self._camera.shape)[::-1]
        self._image = self._latest = build_pyramid(np.zeros(self._camera.shape, np.uint8))
        self._pose = np.eye(4)
        self._forget()

    def update(
        self, rgb: Bytes, depth: DepthLookup, pose: Floats, factor: float
    ) -> Parallax | None:
        """Take in the next frame; None if too few corners could be followed into it.

        Args:
            rgb: (H, W, 3) uint8, free of distortion.
            depth: The guess.
            pose: (4, 4) world_from_optical by odometry.
            factor: Roughly the metres for each unit of the last frame's `depth`.
        """
        image, parallax = build_pyramid(tracking_image(rgb, self._camera)), None
        self._track(image, np.linalg.inv(pose) @ self._pose, factor)
        self._pose = pose
        self._surfaces = self._surfaces_at(self._pixels, depth)
        self._keep(self._depths > 0)
        if len(self._pixels) >= FEWEST_CORNERS:
            parallax = self._triangulate()
        if parallax is None:
            self._forget()
        if parallax is None or self._needs_keyframe():
            self._add_keyframe(depth)
        return parallax

    def restart_baseline(self) -> None:
        """Keep the corners, and use no odometry from before the present frame."""
        self._keyframes = [_Keyframe(0, self._pose, np.eye(4))]
        self._seen, self._whitening = self._pixels[None], whitening(self._gradients)[None]
        self._track_from(self._latest)

    def _track_from(self, image: Pyramid) -> None:
        """Measure the next frames against the present one, which is the newest keyframe."""
        self._image, self._motion, self._count = image, np.eye(4), len(self._pixels)
        self._keyframe_depths, self._drift = self._depths, 0.0
        self._warps = np.tile(np.eye(2), (len(self._pixels), 1, 1))

    def _forget(self) -> None:
        self._keyframes = []
        self._seen, self._gradients = np.zeros((0, 0, 2)), np.zeros((0, 3))
        self._pixels, self._whitening = np.zeros((0, 2)), np.zeros((0, 0, 2, 2))
        self._surfaces = np.zeros((0, 3))
        self._track_from(self._image)

    def _keep(self, kept: Mask) -> None:
        if not kept.all():
            self._seen, self._pixels = self._seen[:, kept], self._pixels[kept]
            self._gradients, self._whitening = self._gradients[kept], self._whitening[:, kept]
            self._warps, self._surfaces = self._warps[kept], self._surfaces[kept]
            self._keyframe_depths = self._keyframe_depths[kept]

    def _track(self, image: Pyramid, step: Floats, factor: float) -> None:
        """`step` is present_from_last, by odometry."""
        self._latest, before = image, self._pixels
        if not len(before):
            return
        expected, warps = predict(self._camera, self._pixels, self._surfaces, step, factor)
        start = (self._image, image, self._seen[-1])
        tracks = track(*start, expected, self._warps @ warps, _LEVELS)
        if self.doubts_poses or tracks.found.mean() < _AIDED_SHARE:
            # The poses may be wrong, and only tracks that do not rest on them can show that.
            unaided = track(*start, before, self._warps, _UNAIDED_LEVELS)
            aided = int(tracks.found.sum())
            needed = aided / _UNAIDED_GAIN if self.doubts_poses else aided * _UNAIDED_GAIN
            if unaided.found.sum() > needed + _UNAIDED_MORE:
                tracks, step, warps = unaided, np.eye(4), np.eye(2)
        step = np.linalg.inv(step)
        step[:3, 3] *= 1 / (factor * median(self._depths))
        self._motion, self._warps = self._motion @ step, self._warps @ warps
        shifts = np.abs(tracks.pixels - before).max(axis=1)
        self._is_still = bool(np.mean(shifts < _STILL_PX) > 0.5)
        self._pixels, self._gradients = tracks.pixels, tracks.gradients
        self._lost_share = 1 - float(tracks.found.mean())
        self._keep(tracks.found)

    def _surfaces_at(self, pixels: Floats, depth: DepthLookup) -> Floats:
        columns, rows = (
            ((pixels + 0.5 + BESIDE[:, None]) * self._zoom).astype(int).transpose(2, 0, 1)
        )
        return describe_surfaces(np.ascontiguousarray(depth((rows, columns)), float))

    @property
    def _depths(self) -> Floats:
        return self._surfaces[:, 0]

    def _triangulate(self) -> Parallax | None:
        self._drop_keyframes(np.isfinite(self._seen[..., 0]).sum(axis=1) >= FEWEST_CORNERS)
        camera, keyframes, unit = self._camera, self._keyframes, median(self._depths)
        ages = keyframes[-1].number - np.array([each.number for each in keyframes])
        corners = Corners(
            camera.slopes_at(self._pixels),
            np.ascontiguousarray(camera.slopes_at(self._seen)),
            np.ascontiguousarray(self._whitening * [camera.fx, camera.fy]),
            1 / (1 + _DRIFT * ages),
            unit / self._depths,
        )
        told = np.linalg.inv([each.odometry for each in keyframes]) @ self._pose
        angles = np.arccos(((np.einsum("kii->k", told) - 2) / 2).clip(-1, 1))
        turns = Turns(told, np.hypot(_TURN_SIGMA, self._turn_share * angles))
        start = np.array([each.from_newest for each in keyframes]) @ self._motion
        if self.doubts_poses:
            start = adjust(corners, start, _UNAIDED_ITERATIONS).poses
        solved = adjust(corners, start, _ITERATIONS, turns)
        fits = solved.errors < _LARGEST_ERROR
        if fits.sum() < FEWEST_CORNERS or not np.isfinite(solved.poses).all():
            return None
        self._motion = solved.poses[-1].copy()
        for keyframe, pose in zip(
            keyframes, solved.poses @ np.linalg.inv(self._motion), strict=True
        ):
            keyframe.from_newest = pose
        points = np.c_[corners.rays, np.ones(len(fits))] / corners.guesses[:, None]
        depths_then = (unit * transform_points(self._motion, points)[:, 2]).clip(1e-9)
        drift = median(np.log(self._keyframe_depths / depths_then)[fits])
        drift, self._drift = drift - self._drift, drift
        self._keep(fits)
        guesses, motions = corners.guesses[fits], solved.poses.copy()
        motions[:, :3, 3] *= unit
        sigmas = solved.sigmas[fits] / guesses * np.sqrt(np.maximum(solved.errors[fits], 1))
        return Parallax(
            corners.rays[fits],
            unit / guesses,
            unit / np.maximum(solved.inverse_depths[fits], 0.05 * guesses),
            sigmas,
            motions,
            solved.distance_sigmas * unit,
            told,
            drift,
            self._lost_share,
            self._is_still,
        )

    def _needs_keyframe(self) -> bool:
        flow = np.abs(self._pixels - self._seen[-1]).max(axis=1).mean()
        return bool(
            np.linalg.norm(self._motion[:3, 3]) > _KEYFRAME_STEP
            or flow > _KEYFRAME_FLOW_PX
            or len(self._pixels) < _KEYFRAME_SHARE * self._count
        )

    def _add_keyframe(self, depth: DepthLookup) -> None:
        for keyframe in self._keyframes:
            keyframe.from_newest = keyframe.from_newest @ self._motion
        number = self._keyframes[-1].number + 1 if self._keyframes else 0
        self._keyframes.append(_Keyframe(number, self._pose, np.eye(4)))
        self._keep(uncrowded(self._pixels))
        pixels, gradients = find_corners(self._latest[0], self._pixels)
        self._pixels = np.concatenate([self._pixels, pixels])
        self._surfaces = np.concatenate([self._surfaces, self._surfaces_at(pixels, depth)])
        self._gradients = np.concatenate([self._gradients, gradients])
        seen = np.full((len(self._keyframes), len(self._pixels), 2), np.nan)
        seen[:-1, : self._seen.shape[1]], seen[-1] = self._seen, self._pixels
        whitenings = np.zeros((*seen.shape, 2))
        whitenings[:-1, : self._seen.shape[1]] = self._whitening
        whitenings[-1] = whitening(self._gradients)
        self._seen, self._whitening = seen, whitenings
        self._track_from(self._latest)
        self._keep(self._depths > 0)
        if len(self._keyframes) > _KEYFRAMES:
            self._drop_keyframes(np.arange(len(seen)) != self._least_useful())

    def _least_useful(self) -> int:
        """The keyframe whose loss leaves the smallest gap for its distance: old ones lie wider apart."""
        places = np.linalg.inv([each.from_newest for each in self._keyframes])[:, :3, 3]
        distances = np.linalg.norm(places, axis=1)
        if distances[1] > _LONGEST_BASELINE:
            return 0
        gaps = np.linalg.norm(places[2:] - places[:-2], axis=1)
        return 1 + int(np.argmin(gaps / (distances[1:-1] + _KEYFRAME_STEP)))

    def _drop_keyframes(self, kept: Mask) -> None:
        self._keyframes = [each for each, stays in zip(self._keyframes, kept, strict=True) if stays]
        self._seen, self._whitening = self._seen[kept], self._whitening[kept]
