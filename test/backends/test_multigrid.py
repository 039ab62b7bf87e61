import dataclasses

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from benchmarks.peers.direct_solve import solve_directly
from depth_perception.backends.completion.multigrid import GridProblem, solve
from depth_perception.rendering.sensor_noise import smooth_noise


def random_problem(seed, shape, fixed_share):
    random = np.random.default_rng(seed)

    def field(grain):
        noise = smooth_noise((max(shape[0], 9), max(shape[1], 9)), grain, random)
        # A small field that is nearly flat comes out in the thousands, which no log depth is.
        return noise[: shape[0], : shape[1]].clip(-20, 20)

    weight = np.where(
        random.random(shape) < fixed_share if fixed_share < 0.1 else field(6) < 0, np.inf, 1e-4
    )
    weight.flat[0] = np.inf
    links = [
        part
        for _ in range(2)
        for part in (np.exp(-2 * np.abs(field(2))).clip(0.003), 0.02 * field(3))
    ]
    return GridProblem(field(10), weight.astype(np.float32), *links)


@pytest.mark.parametrize("fixed_share", [0, 0.002, 0.5])
@pytest.mark.parametrize("shape", [(1, 7), (2, 2), (37, 53), (120, 161), (9, 600)])
def test_it_agrees_with_scipys_direct_solve(shape, fixed_share):
    problem = random_problem(sum(shape), shape, fixed_share)
    solution, fixed = solve(problem, tolerance=1e-5), np.isinf(problem.weight)
    np.testing.assert_allclose(solution, solve_directly(problem), atol=5e-3)
    np.testing.assert_array_equal(solution[fixed], problem.value[fixed])


@given(
    st.integers(0, 10**6),
    st.tuples(st.integers(1, 70), st.integers(2, 70)),
    st.floats(0, 0.09),
    st.floats(-5, 5),
)
@example(225, (1, 11), 0.0, 0.0)
def test_any_system_is_solved_and_moves_with_its_values(seed, shape, fixed_share, shift):
    problem = random_problem(seed, shape, fixed_share)
    shifted = dataclasses.replace(problem, value=problem.value + np.float32(shift))
    np.testing.assert_allclose(
        solve(shifted, tolerance=1e-5) - shift, solve_directly(problem), atol=0.01
    )


def test_a_line_between_two_fixed_ends():
    ones, weight = np.ones((1, 5), np.float32), np.array([[np.inf, 0, 0, 0, np.inf]], np.float32)
    value = np.array([[0, 9, 9, 9, 4]], np.float32)
    np.testing.assert_allclose(
        solve(GridProblem(value, weight, ones, 0 * ones, ones, 0 * ones), 1e-6),
        [[0, 1, 2, 3, 4]],
        atol=1e-4,
    )
    np.testing.assert_array_equal(
        solve(GridProblem(value, np.inf * ones, ones, ones, ones, ones)), value
    )
