"""Where the three cameras stood, from the silhouettes alone.

The two planes that hold a pair of cameras and graze the object touch its outline in both pictures.
Three pairs give six such conditions, and what they leave open stays near its usual value.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from depth_perception.camera import Camera
from depth_perception.errors import InputError
from depth_perception.geometry.poses import orbit_pose, rotation_pose
from depth_perception.reconstruction.config import RigConfig
from depth_perception.reconstruction.three_views.photographs import Photograph
from depth_perception.reconstruction.three_views.views import AZIMUTHS_DEG, View
from depth_perception.utils.arrays import Floats
from depth_perception.utils.options import number_or_auto

_USUAL_ELEVATION_DEG, _ELEVATION_SPREAD_DEG = 15.0, 20.0
_ORDERS = {"clockwise": (0, 1, 2), "anticlockwise": (0, 2, 1)}
_OUTLINE_ERROR = 0.004
"""In widths of the object."""
_COST_OF_A_HAND, _HIGHEST_COST = 6.0, 25.0


@dataclass(frozen=True)
class Rig:
    views: list[View]
    elevation_deg: float
    turn: str
    cost: float
    """Half the sum of the squared surprises."""


def fit_rig(photographs: Sequence[Photograph], config: RigConfig) -> Rig:
    """The cameras are about one unit from the object, and the first looks along x."""
    given = number_or_auto("elevation_deg", config.elevation_deg, (-70, 70))
    turns = list(_ORDERS) if config.turn == "auto" else [config.turn]
    rigs = [_Fit(photographs, turn, given, by_hand=False).solve() for turn in turns]
    if min(rig.cost for rig in rigs) > _COST_OF_A_HAND:
        rigs += [_Fit(photographs, turn, given, by_hand=True).solve() for turn in turns]
    # Seen level, both turns fit alike, and the first stands.
    rig = min(rigs, key=lambda each: each.cost + (each.turn != turns[0]))
    if rig.cost > _HIGHEST_COST:
        raise InputError(
            "the silhouettes disagree in size: they must show one upright object from about one "
            "height and distance, 120 degrees apart; check the masks too"
        )
    return rig


class _Fit:
    """Unknowns are counted in their own spreads: elevation, the axis's place, lens and roll; and
    for a camera held by hand, each view's aim, distance and elevation."""

    def __init__(
        self,
        photographs: Sequence[Photograph],
        turn: str,
        elevation_deg: float | None,
        by_hand: bool,
    ) -> None:
        self._photographs = [photographs[index] for index in _ORDERS[turn]]
        self._turn, self._elevation_deg, self._by_hand = turn, elevation_deg, by_hand
        self._outlines = [_outline(each) for each in self._photographs]
        self._middles = np.array([(each.min(0) + each.max(0)) / 2 for each in self._outlines])
        self._width = float(np.mean([np.ptp(each, axis=0).max() for each in self._outlines]))

    def solve(self) -> Rig:
        def residuals(unknowns: Floats) -> Floats:
            return np.concatenate([self._misses(unknowns) / _OUTLINE_ERROR, unknowns])

        fit = least_squares(residuals, np.zeros(16 if self._by_hand else 4), max_nfev=12, ftol=1e-2)
        zoom, poses = self._cameras(fit.x)
        views = [
            View(_zoomed(each.camera, zoom), each.rgb, each.mask, pose)
            for each, pose in zip(self._photographs, poses, strict=True)
        ]
        cost = fit.cost + _COST_OF_A_HAND * self._by_hand
        return Rig(views, self._elevation(fit.x), self._turn, cost)

    def _elevation(self, unknowns: Floats) -> float:
        fitted = _USUAL_ELEVATION_DEG + _ELEVATION_SPREAD_DEG * float(unknowns[0])
        return min(max(fitted, -5), 70) if self._elevation_deg is None else self._elevation_deg

    def _cameras(self, unknowns: Floats) -> tuple[float, list[Floats]]:
        _, across, lens, roll = unknowns[:4]
        zoom = 1.0 if self._photographs[0].knows_lens else math.exp(0.4 * lens)
        own = unknowns[4:].reshape(3, 4) if self._by_hand else np.zeros((3, 4))
        middles = self._middles if self._by_hand else self._middles.mean(0, keepdims=True)
        aims = (middles + self._width * (0.1 * own[:, :2] + [0.05 * across, 0])) / zoom
        poses: list[Floats] = []
        for azimuth_deg, (x, y), (*_, nearer, higher) in zip(AZIMUTHS_DEG, aims, own, strict=True):
            elevation_deg = self._elevation(unknowns) + 3 * higher
            pose = orbit_pose(
                azimuth_deg,
                elevation_deg + math.degrees(math.atan(y)),
                math.exp(0.06 * nearer),
                roll,
            )
            poses.append(pose @ rotation_pose([math.atan(y), -math.atan(x), 0]))
        return zoom, poses

    def _misses(self, unknowns: Floats) -> Floats:
        zoom, poses = self._cameras(unknowns)
        rays = [
            np.c_[outline / zoom, np.ones(len(outline))] @ pose[:3, :3].T
            for outline, pose in zip(self._outlines, poses, strict=True)
        ]
        misses = []
        for pair in itertools.combinations(range(3), 2):
            first, second = (poses[index][:3, 3] for index in pair)
            along = (second - first) / np.linalg.norm(second - first)
            inward = along * (first @ along) - first
            reach = float(np.linalg.norm(inward))
            normal = cv2.Rodrigues(along * (math.pi / 2))[0] @ inward
            angles = [np.arctan2(rays[index] @ normal, rays[index] @ inward) for index in pair]
            misses += [reach * (end(angles[0]) - end(angles[1])) for end in (np.min, np.max)]
        return np.array(misses) * zoom / self._width


def _outline(photograph: Photograph) -> Floats:
    """The corners of the silhouette's convex hull, as x/z and y/z."""
    contours, _ = cv2.findContours(
        photograph.mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return photograph.camera.slopes_at(cv2.convexHull(np.concatenate(contours))[:, 0])


def _zoomed(camera: Camera, zoom: float) -> Camera:
    return replace(camera, fx=camera.fx * zoom, fy=camera.fy * zoom)
