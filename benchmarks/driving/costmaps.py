"""The costmap and collision monitor of a simulated robot: Nav2's own if it is sourced, else their rules."""

import contextlib
import importlib.util
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.driving.flats import RADIUS_M
from depth_perception.geometry.poses import rotation_pose, transform_points
from depth_perception.result import Result
from depth_perception.utils.arrays import Floats, Mask, kernel

if TYPE_CHECKING:
    from benchmarks.nav2_parts import Nav2Parts

CELL_M, CELLS = 0.05, 180
"""The map starts at the world's origin."""
STEP_S = 0.25
STOP_AHEAD_M, STOP_ASIDE_M = 0.3, 0.03
"""How far the monitor's box reaches beyond the robot."""
_VOXEL = np.array([CELL_M, CELL_M, 0.1])
_MARKING_RANGE_M = 3.0


class RealNav2:
    name = "Nav2's costmap and monitor"

    def __init__(self, parts: "Nav2Parts") -> None:
        self._parts, self.reset, self.allowed = parts, parts.reset, parts.allowed

    def observe(self, pose: tuple[float, float, float], result: Result) -> Mask:
        """The occupied cells, as rows along y."""
        return self._parts.step(pose, result, (0.0, 0.0), STEP_S).grid == 100


class StandIn:
    name = "a stand-in for Nav2"

    def reset(self, base_from_optical: Floats) -> None:
        self._base_from_optical = base_from_optical
        self._voxels = np.zeros((CELLS, CELLS, 16), bool)

    def observe(self, pose: tuple[float, float, float], result: Result) -> Mask:
        seen, world_from_base = result.surroundings, rotation_pose((0, 0, pose[2]))
        world_from_base[:2, 3] = pose[:2]
        placed = world_from_base @ self._base_from_optical
        _clear(
            self._voxels, placed[:3, 3] / _VOXEL, transform_points(placed, seen.clearing) / _VOXEL
        )
        marks = seen.obstacles[np.linalg.norm(seen.obstacles, axis=1) < _MARKING_RANGE_M]
        cells = np.floor(transform_points(placed, marks).clip([-1, -1, 0]) / _VOXEL).astype(int)
        self._voxels[tuple(cells[((cells >= 0) & (cells < self._voxels.shape)).all(axis=1)].T)] = (
            True
        )
        ahead, aside, _ = transform_points(self._base_from_optical, seen.guard).T
        in_box = (ahead > 0) & (ahead < RADIUS_M + STOP_AHEAD_M)
        self._is_blocked = (in_box & (np.abs(aside) < RADIUS_M + STOP_ASIDE_M)).any()
        x, y = np.ogrid[:CELLS, :CELLS]
        is_under = np.hypot((x + 0.5) * CELL_M - pose[0], (y + 0.5) * CELL_M - pose[1]) < RADIUS_M
        return (self._voxels.any(axis=2) & ~is_under).T

    def allowed(self, velocity: tuple[float, float]) -> tuple[float, float]:
        return (0.0, 0.0) if self._is_blocked and velocity[0] > 0 else velocity


Nav2 = RealNav2 | StandIn


@contextlib.contextmanager
def open_nav2() -> Iterator[Nav2]:
    if importlib.util.find_spec("nav2_msgs") is None:
        yield StandIn()
        return
    from benchmarks.nav2_parts import Nav2Parts

    side = round(CELL_M * CELLS)
    # The planner inflates the map itself.
    inflation = {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": RADIUS_M + 0.01}
    costmap = {"rolling_window": False, "width": side, "height": side, "inflation_layer": inflation}
    with Nav2Parts(RADIUS_M, 1.0, **costmap) as parts:
        yield RealNav2(parts)


@kernel
def _clear(voxels: Mask, origin: Floats, ends: Floats) -> None:
    """In voxels. Each ray stops two cells short."""
    for end in ends:
        dx, dy, dz = end[0] - origin[0], end[1] - origin[1], end[2] - origin[2]
        steps = max(abs(dx), abs(dy), abs(dz), 1)
        for step in range(int(steps * (1 - 2 / math.sqrt(dx * dx + dy * dy + 4 * dz * dz))) + 1):
            share = step / steps
            x, y, z = origin[0] + share * dx, origin[1] + share * dy, origin[2] + share * dz
            if 0 <= x < CELLS and 0 <= y < CELLS and 0 <= z < voxels.shape[2]:
                voxels[int(x), int(y), int(z)] = False
