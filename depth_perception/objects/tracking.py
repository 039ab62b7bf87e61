"""The same object from frame to frame, how far it is, and how fast it comes."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from depth_perception.camera import Camera
from depth_perception.geometry.poses import transform_points
from depth_perception.objects.found import FoundObject
from depth_perception.objects.matching import match
from depth_perception.objects.motion.base import Motion
from depth_perception.objects.motion.keyframes import Step
from depth_perception.utils.arrays import Floats

_FORGET_AFTER_S = 1.0
# A new region and a new name must last this long, unless frames are so far apart that each must
# stand alone.
_CONFIRM_AFTER_S, _RENAME_AFTER_S, _LONGEST_WAIT_S = 0.095, 0.25, 0.25
# The variance that a second adds: to the camera's speed, to an object's own, and to a log distance.
_CAMERA_WANDER, _OWN_WANDER, _DISTANCE_WANDER = 0.1, 0.02, 0.01
# This share of a depth's sigma changes from frame to frame. The rest does not average out.
_JITTER_SHARE = 0.5
# A speed is known when it has been measured for so long, so lately, and to within this speed or
# this share of itself.
_SHORTEST_SPAN_S, _STALE_AFTER_S, _KNOWN_MPS, _KNOWN_SHARE = 0.15, 0.45, 0.25, 0.2
# In sigmas: an own speed that counts half, and a measurement that shows a sudden change.
_SIGNIFICANT, _SURPRISE = 2.5, 3.0
_LEAP_MPS = 1.0
_NEAREST_M, _DEPTH_MARGIN = 0.05, 0.08


@dataclass
class _RandomWalk:
    """A Kalman filter of one number, which follows a sudden change at once."""

    wander: float
    value: float = 0.0
    variance: float = math.inf

    def predict(self, seconds: float) -> None:
        self.variance += self.wander * seconds

    def correct(self, measured: float, sigma: float) -> None:
        change = (measured - self.value) ** 2
        if change > _SURPRISE**2 * (self.variance + sigma**2):
            self.variance += change
        gain = 1 / (1 + sigma**2 / self.variance)
        self.value += gain * (measured - self.value)
        self.variance = gain * sigma**2


@dataclass
class _Track:
    last: FoundObject
    """As it was measured."""
    keyed: FoundObject | None = None
    """As it was in the keyframe, if that showed it."""
    name: tuple[str, float] = ("", 0.0)
    """The label and the score that are reported."""
    doubted_s: float = 0.0
    number: int | None = None
    """None until it is confirmed."""
    age_s: float = 0.0
    unseen_s: float = 0.0
    timed_s: float = 0.0
    """For how long its speed has been measured."""
    untimed_s: float = 0.0
    place: Floats = field(default_factory=lambda: np.zeros(5))
    """Where it is expected, as `match` takes it."""
    log_distance: _RandomWalk = field(default_factory=lambda: _RandomWalk(_DISTANCE_WANDER))
    own_speed: _RandomWalk = field(default_factory=lambda: _RandomWalk(_OWN_WANDER))
    likely_own_speed: float = 0.0


class ObjectTracker:
    """A closing speed is the camera's advance, which all objects share, plus the object's own."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._tracks: list[_Track] = []
        self._camera_speed = _RandomWalk(_CAMERA_WANDER)

    def update(
        self,
        objects: list[FoundObject],
        camera: Camera,
        step: Step,
        must_confirm: bool,
    ) -> list[FoundObject]:
        """The objects with their ids, filtered distances and speeds.

        Args:
            objects: As they were measured in this frame.
            camera: The one that their boxes are in.
            step: From the frame before.
            must_confirm: Leave out a new object, or an object's new name, until it has lasted.
        """
        self._predict(step.seconds, step.now_from_before)
        placed = [each for each in objects if each.centre_m is not None]
        places, earlier = _places(placed, camera), self._tracks
        matches = match(
            places,
            np.array([track.place for track in earlier]),
            np.array([track.unseen_s for track in earlier]),
            ([each.label for each in placed], [track.last.label for track in earlier]),
        )
        tracks = [
            earlier[matches[index]] if index in matches else _Track(found)
            for index, found in enumerate(placed)
        ]
        waits = must_confirm and 0 < step.seconds <= _LONGEST_WAIT_S
        for track, found, place in zip(tracks, placed, places, strict=True):
            _correct(track, found, place)
            _name(track, step.seconds if waits and track.number else math.inf)
            if track.number is None and (track.age_s >= _CONFIRM_AFTER_S or not waits):
                track.number = next(self._numbers)
        self._tracks = tracks + [each for each in earlier if each.unseen_s and each.number]
        if step.motion:
            self._measure_speeds(step.motion, step.motion_s)
        if step.is_keyframe:
            for track in self._tracks:
                track.keyed = None if track.unseen_s else track.last
        filtered = map(self._filtered, tracks)
        reported = (each if each.centre_m is None else next(filtered) for each in objects)
        return [each for each in reported if each.centre_m is None or each.track_id]

    def _predict(self, seconds: float, now_from_before: Floats | None) -> None:
        self._camera_speed.predict(seconds)
        # A slow detector's tracks must outlive the time between its frames.
        patience = max(_FORGET_AFTER_S, 1.5 * seconds)
        self._tracks = [each for each in self._tracks if each.unseen_s + seconds <= patience]
        places = np.array([track.place for track in self._tracks]).reshape(-1, 5)
        points = np.c_[places[:, :2], np.ones(len(places))] * places[:, 4:]
        if now_from_before is not None:
            points = transform_points(now_from_before, points)
        points[:, 2] -= [track.likely_own_speed * seconds for track in self._tracks]
        depths = points[:, 2:].clip(_NEAREST_M)
        moved = np.c_[points[:, :2], places[:, 2:4] * places[:, 4:], depths**2] / depths
        for track, place in zip(self._tracks, moved, strict=True):
            track.age_s, track.unseen_s = track.age_s + seconds, track.unseen_s + seconds
            track.place, track.log_distance.value = place, math.log(place[4])
            track.untimed_s += seconds
            track.own_speed.predict(seconds)
            track.log_distance.predict(math.inf if now_from_before is None else seconds)

    def _measure_speeds(self, motion: Motion, seconds: float) -> None:
        self._camera_speed.correct(motion.advance_m / seconds, motion.advance_sigma_m / seconds)
        timed = [(each, each.keyed) for each in self._tracks if each.keyed and not each.unseen_s]
        if not timed:
            return
        before, now = [keyed for _, keyed in timed], [track.last for track, _ in timed]
        speeds = motion.approaches(_extents(before), _extents(now)) / seconds
        # What the camera's motion got wrong, the objects' own makes up for.
        unsmoothed = motion.advance_m / seconds - self._camera_speed.value
        for (track, _), (speed, sigma) in zip(timed, speeds.tolist(), strict=True):
            if math.isfinite(sigma):
                earlier = track.own_speed.value
                track.own_speed.correct(speed + unsmoothed, sigma)
                # A leap may come from a false match, so it is measured afresh before it counts.
                if abs(track.own_speed.value - earlier) > _LEAP_MPS:
                    track.timed_s = 0.0
                track.likely_own_speed = _beyond_noise(track, self._camera_speed.value)
                track.timed_s, track.untimed_s = track.timed_s + seconds, 0.0

    def _filtered(self, track: _Track) -> FoundObject:
        found = track.last
        assert found.distance_m and found.centre_m and found.size_m
        ratio = float(track.place[4]) / found.distance_m
        speed = self._camera_speed.value + track.likely_own_speed
        sigma = math.sqrt(self._camera_speed.variance + track.own_speed.variance)
        whole_sigma = math.hypot(sigma, _depth_sigma(found) * speed)
        is_known = track.timed_s >= _SHORTEST_SPAN_S and track.untimed_s <= _STALE_AFTER_S
        is_known &= sigma <= max(_KNOWN_MPS, _KNOWN_SHARE * abs(speed))
        return dataclasses.replace(
            found,
            label=track.name[0],
            score=track.name[1],
            distance_m=ratio * found.distance_m,
            distance_sigma_m=ratio * (found.distance_sigma_m or 0),
            centre_m=_scaled(found.centre_m, ratio),
            size_m=_scaled(found.size_m, ratio),
            track_id=track.number,
            closing_speed_mps=speed if is_known else None,
            closing_speed_sigma_mps=whole_sigma if is_known else None,
        )


def _correct(track: _Track, found: FoundObject, place: Floats) -> None:
    distance, measured = track.log_distance, math.log(place[4])
    sigma = max(_JITTER_SHARE * _depth_sigma(found), 1e-4)
    distance.correct(measured, sigma)
    track.last, track.unseen_s, track.place = found, 0.0, place
    place[4] *= math.exp(distance.value - measured)


def _beyond_noise(track: _Track, camera_speed: float) -> float:
    """Most things stand still, so an own speed that noise could explain counts for little.

    A still object at a misjudged distance also seems to move, by that share of the camera's speed.
    """
    speed = track.own_speed.value
    noise = math.hypot(math.sqrt(track.own_speed.variance), _depth_sigma(track.last) * camera_speed)
    return speed / (1 + (_SIGNIFICANT * noise / max(abs(speed), 1e-9)) ** 6)


def _depth_sigma(found: FoundObject) -> float:
    """As a share of the distance."""
    return (found.distance_sigma_m or 0) / (found.distance_m or 1)


def _name(track: _Track, seconds: float) -> None:
    is_same = track.last.label == track.name[0]
    track.doubted_s += seconds
    if is_same or track.doubted_s >= _RENAME_AFTER_S:
        track.name, track.doubted_s = (track.last.label, track.last.score), 0.0


def _places(objects: Sequence[FoundObject], camera: Camera) -> Floats:
    """(N, 5), as `match` takes them."""
    corners = camera.slopes_at(np.array([each.box for each in objects]).reshape(-1, 2, 2))
    halves = (corners[:, 1] - corners[:, 0]) / 2
    return np.c_[corners[:, 0] + halves, halves, [each.distance_m for each in objects]]


def _extents(objects: Sequence[FoundObject]) -> Floats:
    """(N, 6), as `Motion.approaches` takes them."""
    middle, size = np.array([(each.centre_m, each.size_m) for each in objects])[..., 2].T
    reach = size / 2 + _DEPTH_MARGIN * middle
    return np.c_[[each.box for each in objects], middle - reach, middle + reach]


def _scaled(triple: tuple[float, float, float], ratio: float) -> tuple[float, float, float]:
    x, y, z = triple
    return x * ratio, y * ratio, z * ratio
