"""Weighted least squares on a pixel grid: conjugate gradients with a multigrid preconditioner.

Each level is one array of planes with a border of one cell, and a list of the runs of cells that
are unknown, so that the work follows the area of the holes and not of the image.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from depth_perception.utils.arrays import Array, Floats, bare_kernel, kernel, neighbours

_LEVELS = 9
_EAST, _SOUTH, _DIAGONAL, _INVERSE, _RIGHT_SIDE, _SOLUTION, _SCRATCH = range(7)
_PLANES = 7
_BRIDGED_GAP = 12
_DAMPING = 0.85
# Summing four cells' links overstates a smooth error's energy twofold.
_COARSE_LINK_SHARE = 0.6
_MOST_ITERATIONS = 60


@dataclass(frozen=True)
class GridProblem:
    """Minimise over the (H, W) image u, all float32 and (H, W):

        sum of  weight * (u - value)^2
              + east_weight * (u[y, x+1] - u[y, x] - east_step)^2
              + south_weight * (u[y+1, x] - u[y, x] - south_step)^2

    An infinite `weight` fixes a pixel. `value` is also the first guess.
    """

    value: Floats
    weight: Floats
    east_weight: Floats
    east_step: Floats
    south_weight: Floats
    south_step: Floats


def solve(problem: GridProblem, tolerance: float = 1e-3) -> Floats:
    """Stops once an iteration moves the unknown pixels by less than `tolerance`, RMS."""
    height, width = problem.value.shape
    levels = tuple(
        np.zeros(
            (_PLANES, _even(-(-height >> level)) + 2, _even(-(-width >> level)) + 2), np.float32
        )
        for level in range(_LEVELS)
    )
    runs = [_find_runs(problem.weight < np.inf)]
    links = (problem.east_weight, problem.east_step, problem.south_weight, problem.south_step)
    unknowns = _assemble(levels[0], runs[0], problem.value, problem.weight, *links)
    for fine, coarse in itertools.pairwise(levels):
        runs.append(_coarsen(fine, runs[-1], coarse))
    solution = problem.value.copy()
    _conjugate_gradients(
        levels, tuple(runs), solution, np.zeros_like(levels[0][0]), tolerance**2 * unknowns
    )
    return solution


def _even(count: int) -> int:
    return count + count % 2


@kernel
def _find_runs(unknown: Array) -> Array:
    """(N, 3): row, first column and end of each run, in a level's coordinates."""
    runs = np.empty((unknown.shape[0] * (unknown.shape[1] // _BRIDGED_GAP + 1), 3), np.int64)
    count = 0
    for row in range(unknown.shape[0]):
        line, end = unknown[row], -_BRIDGED_GAP
        for column in range(len(line)):
            if line[column]:
                if column - end >= _BRIDGED_GAP:
                    runs[count, 0], runs[count, 1] = row + 1, column + 1
                    count += 1
                end = column + 1
                runs[count - 1, 2] = end + 1
    return runs[:count]


@bare_kernel
def _assemble(
    level: Floats,
    runs: Array,
    value: Floats,
    weight: Floats,
    east_weight: Floats,
    east_step: Floats,
    south_weight: Floats,
    south_step: Floats,
) -> int:
    """The normal equations for u - value, without the fixed pixels. Returns the unknowns' number."""
    height, width = value.shape
    zero, fixed, unknowns = np.float32(0), np.float32(np.inf), 0
    for run in range(len(runs)):
        y = np.uint32(runs[run, 0] - 1)
        up, down = neighbours(y, height)
        for x in range(np.uint32(runs[run, 1] - 1), np.uint32(runs[run, 2] - 1)):
            if weight[y, x] == fixed:
                continue
            left, right = neighbours(x, width)
            east, west = (
                east_weight[y, x] if right > x else zero,
                east_weight[y, left] if left < x else zero,
            )
            south, north = (
                south_weight[y, x] if down > y else zero,
                south_weight[up, x] if up < y else zero,
            )
            here = value[y, x]
            level[_RIGHT_SIDE, y + 1, x + 1] = (
                east * (value[y, right] - here - east_step[y, x])
                + west * (value[y, left] - here + east_step[y, left])
                + south * (value[down, x] - here - south_step[y, x])
                + north * (value[up, x] - here + south_step[up, x])
            )
            diagonal = weight[y, x] + east + west + south + north
            level[_DIAGONAL, y + 1, x + 1] = diagonal
            level[_INVERSE, y + 1, x + 1] = (
                np.float32(_DAMPING) / diagonal if diagonal > 0 else zero
            )
            level[_EAST, y + 1, x + 1] = east if weight[y, right] < fixed else zero
            level[_SOUTH, y + 1, x + 1] = south if weight[down, x] < fixed else zero
            unknowns += 1
    return unknowns


@kernel
def _coarsen(fine: Floats, fine_runs: Array, coarse: Floats) -> Array:
    """Make each 2x2 cells one, and return the coarse level's runs."""
    unknown = np.zeros((coarse.shape[1] - 2, coarse.shape[2] - 2), np.bool_)
    for run in range(len(fine_runs)):
        unknown[
            (fine_runs[run, 0] - 1) >> 1, (fine_runs[run, 1] - 1) >> 1 : fine_runs[run, 2] >> 1
        ] = True
    runs = _find_runs(unknown)
    east, south, share = fine[_EAST], fine[_SOUTH], np.float32(_COARSE_LINK_SHARE)
    for run in range(len(runs)):
        row = np.uint32(runs[run, 0])
        y = np.uint32(2 * row - 1)
        for column in range(np.uint32(runs[run, 1]), np.uint32(runs[run, 2])):
            x = np.uint32(2 * column - 1)
            to_east, to_south = (
                east[y, x + 1] + east[y + 1, x + 1],
                south[y + 1, x] + south[y + 1, x + 1],
            )
            outer = (
                to_east
                + to_south
                + east[y, x - 1]
                + east[y + 1, x - 1]
                + south[y - 1, x]
                + south[y - 1, x + 1]
            )
            inner = east[y, x] + east[y + 1, x] + south[y, x] + south[y, x + 1]
            total = fine[_DIAGONAL, y, x] + fine[_DIAGONAL, y, x + 1]
            total += fine[_DIAGONAL, y + 1, x] + fine[_DIAGONAL, y + 1, x + 1]
            held = max(total - np.float32(2) * inner - outer, np.float32(1e-6) * total)
            diagonal = held + share * outer
            coarse[_EAST, row, column], coarse[_SOUTH, row, column] = (
                share * to_east,
                share * to_south,
            )
            coarse[_DIAGONAL, row, column] = diagonal
            coarse[_INVERSE, row, column] = (
                np.float32(_DAMPING) / diagonal if diagonal > 0 else np.float32(0)
            )
    return runs


@bare_kernel
def _conjugate_gradients(
    levels: tuple[Floats, ...],
    runs: tuple[Array, ...],
    solution: Floats,
    direction: Floats,
    enough: float,
) -> None:
    top, spans = levels[0], runs[0]
    residual, smoothed, product = top[_RIGHT_SIDE], top[_SOLUTION], top[_SCRATCH]
    before = np.float32(0)
    for iteration in range(_MOST_ITERATIONS):
        _v_cycle(levels, runs)
        now = _dot(residual, smoothed, spans)
        if not now > 0:
            return
        keep, before, length = now / before if iteration else np.float32(0), now, np.float32(0)
        for run in range(len(spans)):
            row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
            old, new = direction[row, start:end], smoothed[row, start:end]
            for index in range(len(old)):
                old[index] = new[index] + keep * old[index]
                length += old[index] * old[index]
        _multiply(top, spans, direction, product)
        step = now / _dot(direction, product, spans)
        for run in range(len(spans)):
            row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
            _add_scaled(solution[row - 1, start - 1 : end - 1], step, direction[row, start:end])
            _add_scaled(residual[row, start:end], -step, product[row, start:end])
        if iteration and step * step * length < enough:
            return


@bare_kernel
def _v_cycle(levels: tuple[Floats, ...], runs: tuple[Array, ...]) -> None:
    """From the top level's right side to its solution. Jacobi sweeps keep it symmetric."""
    for depth in range(len(levels)):
        level, spans = levels[depth], runs[depth]
        for run in range(len(spans)):
            row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
            out, inverse, given = (
                level[_SOLUTION, row, start:end],
                level[_INVERSE, row, start:],
                level[_RIGHT_SIDE, row, start:],
            )
            for index in range(len(out)):
                out[index] = inverse[index] * given[index]
        if depth:
            _sweep(level, spans)
        if depth + 1 < len(levels):
            _multiply(level, spans, level[_SOLUTION], level[_SCRATCH])
            _restrict(level, levels[depth + 1], runs[depth + 1])
    for depth in range(len(levels) - 1, -1, -1):
        level, spans = levels[depth], runs[depth]
        if depth + 1 < len(levels):
            _prolong(levels[depth + 1], runs[depth + 1], level)
        # Coarse levels are cheap, and a second sweep there saves whole iterations.
        for _ in range(2 if depth else 1):
            _sweep(level, spans)


@bare_kernel
def _sweep(level: Floats, spans: Array) -> None:
    _multiply(level, spans, level[_SOLUTION], level[_SCRATCH])
    for run in range(len(spans)):
        row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
        out, inverse = level[_SOLUTION, row, start:end], level[_INVERSE, row, start:]
        given, product = level[_RIGHT_SIDE, row, start:], level[_SCRATCH, row, start:]
        for index in range(len(out)):
            out[index] += inverse[index] * (given[index] - product[index])


@bare_kernel
def _multiply(level: Floats, spans: Array, vector: Floats, product: Floats) -> None:
    for run in range(len(spans)):
        row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
        out, diagonal = product[row, start:end], level[_DIAGONAL, row, start:]
        east, south, north = (
            level[_EAST, row, start - 1 :],
            level[_SOUTH, row, start:],
            level[_SOUTH, row - 1, start:],
        )
        here, above, below = (
            vector[row, start - 1 :],
            vector[row - 1, start:],
            vector[row + 1, start:],
        )
        for i in range(len(out)):
            sideways = east[i] * here[i] + east[i + 1] * here[i + 2]
            out[i] = (
                diagonal[i] * here[i + 1] - sideways - north[i] * above[i] - south[i] * below[i]
            )


@bare_kernel
def _restrict(fine: Floats, coarse: Floats, spans: Array) -> None:
    for run in range(len(spans)):
        row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
        out, y, x = coarse[_RIGHT_SIDE, row, start:end], 2 * row - 1, 2 * start - 1
        a, b = fine[_RIGHT_SIDE, y, x:], fine[_RIGHT_SIDE, y + 1, x:]
        c, d = fine[_SCRATCH, y, x:], fine[_SCRATCH, y + 1, x:]
        for i in range(len(out)):
            j, k = 2 * i, 2 * i + 1
            out[i] = a[j] + a[k] + b[j] + b[k] - c[j] - c[k] - d[j] - d[k]


@bare_kernel
def _prolong(coarse: Floats, spans: Array, fine: Floats) -> None:
    for run in range(len(spans)):
        row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
        given = coarse[_SOLUTION, row, start:end]
        for y in range(2 * row - 1, 2 * row + 1):
            out, inverse = fine[_SOLUTION, y, 2 * start - 1 :], fine[_INVERSE, y, 2 * start - 1 :]
            for i in range(len(given)):
                out[2 * i] += given[i] * np.float32(inverse[2 * i] > 0)
                out[2 * i + 1] += given[i] * np.float32(inverse[2 * i + 1] > 0)


@bare_kernel
def _dot(first: Floats, second: Floats, spans: Array) -> np.float32:
    total = np.float32(0)
    for run in range(len(spans)):
        row, start, end = spans[run, 0], spans[run, 1], spans[run, 2]
        a, b = first[row, start:end], second[row, start:]
        for index in range(len(a)):
            total += a[index] * b[index]
    return total


@bare_kernel
def _add_scaled(out: Floats, factor: np.float32, added: Floats) -> None:
    for index in range(len(out)):
        out[index] += factor * added[index]
