"""A `GridProblem` solved exactly by SciPy: the reference for the multigrid solver."""

from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from depth_perception.backends.completion.multigrid import GridProblem
from depth_perception.utils.arrays import Floats


def normal_equations(problem: GridProblem) -> tuple[Any, Floats]:
    """The matrix and right side for the pixels that are not fixed, in row-major order."""
    height, width = problem.value.shape
    index = np.arange(height * width).reshape(height, width)
    pixels = scipy.sparse.identity(index.size, format="csr")
    differences = scipy.sparse.vstack(
        [
            pixels[index[:, 1:].ravel()] - pixels[index[:, :-1].ravel()],
            pixels[index[1:].ravel()] - pixels[index[:-1].ravel()],
        ]
    ).tocsc()
    weights = scipy.sparse.diags(
        np.r_[problem.east_weight[:, :-1].ravel(), problem.south_weight[:-1].ravel()].astype(float)
    )
    steps = np.r_[problem.east_step[:, :-1].ravel(), problem.south_step[:-1].ravel()]
    value, weight = problem.value.ravel().astype(float), problem.weight.ravel().astype(float)
    free = np.isfinite(weight)
    linked = differences[:, free]
    matrix = linked.T @ weights @ linked + scipy.sparse.diags(weight[free])
    return matrix.tocsc(), linked.T @ (
        weights @ (steps - differences[:, ~free] @ value[~free])
    ) + weight[free] * value[free]


def solve_directly(problem: GridProblem) -> Floats:
    matrix, right_side = normal_equations(problem)
    solution = problem.value.copy()
    solution[np.isfinite(problem.weight)] = scipy.sparse.linalg.splu(matrix).solve(right_side)
    return solution
