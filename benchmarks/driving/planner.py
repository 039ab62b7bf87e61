"""The simplest planner and controller that can finish a course: a cost to go, and a choice of heading."""

import heapq
import math
from collections import deque

import cv2
import numpy as np

from benchmarks.driving.costmaps import CELL_M, CELLS, STEP_S, STOP_AHEAD_M, STOP_ASIDE_M
from benchmarks.driving.flats import RADIUS_M
from depth_perception.rendering.procedural.scene import Pose
from depth_perception.utils.arrays import Floats, Mask, kernel

_SPEED, _TURN_RATE = 0.3, 1.0
_HEADINGS = np.radians(np.arange(-180, 180, 7.5))
_LOOK_AHEAD_M = 0.25
# A path that cannot keep its margin is the last resort, and the nearer to a mark the later.
_BLOCKED_COST = 1500.0
_INFLATION_COST, _INFLATION_M = 10.0, 0.15
# What a heading costs, in cells of open floor: each radian of turning, and a stop that is likely.
_TURN_COST, _STOP_COST = 2.0, 6.0
_REFUSAL_M, _REFUSAL_ANGLE = 0.12, math.radians(6)
# Ways off the last path cost this much more, or the robot would dither between two.
_CHANGE_COST = 1.4
_PATIENCE_STEPS, _PROGRESS_M, _BACKING_STEPS, _STALL_COST = 24, 0.2, 6, 30.0

Velocity = tuple[float, float]


class Planner:
    """Unknown space is planned through, as in Nav2. The monitor has the last word on each command."""

    def __init__(self, start: Pose, goal: Pose, margin: float) -> None:
        """`margin` is the metres that the robot's middle keeps from the middle of a marked cell."""
        self._margin = margin
        self._goal, self._anchor, self._idle_steps = goal, start, 0
        self._stalls, self._detours = np.zeros((CELLS, CELLS)), np.ones((CELLS, CELLS))
        self._refusals: list[Pose] = []
        self._trail, self._retreat = [start], deque[Pose]()

    def command(self, pose: Pose, occupied: Mask) -> Velocity:
        """Forward speed in m/s and turn rate in rad/s."""
        self._watch_progress(pose)
        while self._retreat and math.dist(self._retreat[0][:2], pose[:2]) < _SPEED * STEP_S:
            self._retreat.popleft()
        if self._retreat:
            x, y, *_ = self._retreat[0]
            speed, turn = _steer(math.atan2(pose.y - y, pose.x - x) - pose.yaw)
            return -speed, turn
        room = CELL_M * cv2.distanceTransform((~occupied).astype(np.uint8), cv2.DIST_L2, 0)
        speed, turn = _steer(self._best_turn(pose, room))
        if speed and not _is_open(room, pose, np.array([turn * STEP_S / 2]), self._margin)[0]:
            return self.refused(pose, (speed, turn))
        return speed, turn

    def refused(self, pose: Pose, wanted: Velocity) -> Velocity:
        """What to do instead of a command that must not be driven: its turn alone."""
        self._refusals.append(pose)
        return 0.0, wanted[1]

    def _best_turn(self, pose: Pose, room: Floats) -> float:
        costs = 1 + self._stalls + _INFLATION_COST * np.exp((self._margin - room) / _INFLATION_M)
        costs += _BLOCKED_COST * (1 - room / self._margin).clip(0) ** 2
        path = _cheapest_path(costs * self._detours, *_cell(self._goal), *_cell(pose))
        self._detours = np.full((CELLS, CELLS), _CHANGE_COST)
        cv2.polylines(self._detours, [path[:, ::-1].astype(np.int32)], False, 1.0, 12)
        row, column = path[min(round(_LOOK_AHEAD_M / CELL_M), len(path) - 1)]
        bearing = math.atan2((row + 0.5) * CELL_M - pose.y, (column + 0.5) * CELL_M - pose.x)
        scores = 4 * _TURN_COST * _apart(pose.yaw + _HEADINGS, bearing) + _TURN_COST * abs(
            _HEADINGS
        )
        scores += 100 * ~_is_open(room, pose, _HEADINGS, self._margin)
        box = _sample(room, pose, _HEADINGS, STOP_AHEAD_M)
        scores += _STOP_COST * (box < RADIUS_M + STOP_ASIDE_M) / 2
        for earlier in self._refusals:
            if math.dist(earlier[:2], pose[:2]) < _REFUSAL_M:
                scores += _STOP_COST * (_apart(pose.yaw + _HEADINGS, earlier.yaw) < _REFUSAL_ANGLE)
        return float(_HEADINGS[scores.argmin()])

    def _watch_progress(self, pose: Pose) -> None:
        """A robot that gets nowhere backs up the way it came, to see the place afresh, and avoids it."""
        if not self._retreat and math.dist(pose[:2], self._trail[-1][:2]) > _SPEED * STEP_S / 2:
            self._trail.append(pose)
        if math.dist(pose[:2], self._anchor[:2]) > _PROGRESS_M:
            self._anchor, self._idle_steps = pose, 0
        self._idle_steps += 1
        if self._idle_steps > _PATIENCE_STEPS:
            self._idle_steps, self._retreat = 0, deque(self._trail[::-1][:_BACKING_STEPS])
            del self._trail[max(len(self._trail) - _BACKING_STEPS, 1) :]
            x, y = (np.arange(CELLS) + 0.5) * CELL_M - np.array(pose[:2])[:, None]
            self._stalls += _STALL_COST * (np.hypot(x, y[:, None]) < _PROGRESS_M)


def _steer(turn: float) -> Velocity:
    """Towards a heading, on the spot unless one step's turn reaches it."""
    rate = math.remainder(turn, math.tau) / STEP_S
    return _SPEED * (abs(rate) <= 1.1 * _TURN_RATE), min(max(rate, -_TURN_RATE), _TURN_RATE)


def _apart(angles: Floats, angle: float) -> Floats:
    return np.abs((angles - angle + math.pi) % math.tau - math.pi)


def _is_open(room: Floats, pose: Pose, turns: Floats, margin: float) -> Mask:
    """Whether a step on each heading keeps the margin, or at least comes no nearer to a mark."""
    here, ahead = (_sample(room, pose, turns, metres) for metres in (0, 1.2 * _SPEED * STEP_S))
    return ahead >= np.minimum(margin, here)


def _sample(grid: Floats, pose: Pose, turns: Floats, metres: float) -> Floats:
    offsets = metres * np.stack([np.cos(pose.yaw + turns), np.sin(pose.yaw + turns)], axis=-1)
    places = ((offsets + pose[:2]) / CELL_M - 0.5).astype(np.float32)
    return cv2.remap(grid, places[None], None, cv2.INTER_LINEAR)[0]


def _cell(pose: Pose) -> tuple[int, int]:
    return int(pose.y / CELL_M), int(pose.x / CELL_M)


@kernel
def _cheapest_path(costs: Floats, goal_row: int, goal_column: int, row: int, column: int) -> Floats:
    """(N, 2) rows and columns from a cell to the goal, by Dijkstra's algorithm."""
    to_go, towards = np.full(costs.shape, np.inf), np.zeros((*costs.shape, 2), np.int64)
    to_go[goal_row, goal_column] = 0
    queue = [(0.0, goal_row, goal_column)]
    while True:
        total, i, j = heapq.heappop(queue)
        if (i, j) == (row, column):
            break
        if total > to_go[i, j]:
            continue
        for m in range(max(i - 1, 0), min(i + 2, CELLS)):
            for n in range(max(j - 1, 0), min(j + 2, CELLS)):
                through = total + costs[m, n] * math.hypot(m - i, n - j)
                if through < to_go[m, n]:
                    to_go[m, n], towards[m, n] = through, (i, j)
                    heapq.heappush(queue, (through, m, n))
    path = [(row, column)]
    while path[-1] != (goal_row, goal_column):
        row, column = towards[row, column]
        path.append((row, column))
    return np.array(path)
