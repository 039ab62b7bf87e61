"""The camera's motion and the corners' depths from the images, in the unit of a guessed depth.

Each corner lies on its ray in the present frame, so that its one unknown is its inverse depth. The
guess is a loose prior on that. It fixes the unit, and it tells a turn from a sideways step where
the corners are few or lie in a plane.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from depth_perception.utils.arrays import Floats, bare_kernel, kernel, median

_GUESS_SIGMA = 0.4
# The squared error, in variances, at which a corner has lost half of its weight.
_OUTLIER = 3.0
_WRONG_TURN_SIGMAS = 12.0
_DAMPING = 1.0


class Corners(NamedTuple):
    """N corners, as K keyframes and the present frame saw them.

    Attributes:
        rays: (N, 2) x/z and y/z in the present frame.
        seen: (K, N, 2) the same in each keyframe; NaN where that did not see the corner.
        whitening: (K, N, 2, 2) from an error in `seen` to standard deviations.
        weights: (K,) how much each keyframe counts, since tracks drift.
        guesses: (N,) inverse depths in the present frame, near 1.
    """

    rays: Floats
    seen: Floats
    whitening: Floats
    weights: Floats
    guesses: Floats


class Turns(NamedTuple):
    """Odometry's (K, 4, 4) poses, and the (K,) standard deviations of their turns, in radians."""

    rotations: Floats
    sigmas: Floats


class Adjustment(NamedTuple):
    """The solution, in the unit of the guesses.

    Attributes:
        poses: (K, 4, 4) keyframe_from_present.
        distance_sigmas: (K,) the standard deviation of each keyframe's distance.
        inverse_depths: (N,) by parallax alone, without the prior.
        sigmas: (N,) their standard deviations; huge without parallax.
        errors: (N,) each corner's mean squared error of reprojection, in variances.
    """

    poses: Floats
    distance_sigmas: Floats
    inverse_depths: Floats
    sigmas: Floats
    errors: Floats


def adjust(
    corners: Corners, poses: Floats, iterations: int, turns: Turns | None = None
) -> Adjustment:
    """Robust Gauss-Newton from these (K, 4, 4) poses, with the depths eliminated."""
    count, size = len(corners.rays), 6 * len(poses)
    poses, state = poses.copy(), np.zeros((count, 4))
    state[:, 0] = corners.guesses
    for iteration in range(iterations + 1):
        hessian, gradient = _DAMPING * np.eye(size), np.zeros(size)
        coupling = np.zeros((count, size))
        _triangulate(*corners, poses, state, _GUESS_SIGMA)
        if iteration == iterations:
            break
        # While the poses are far off so is every corner, and only the worst are outliers.
        outlier = _OUTLIER * max(median(state[:, 3]), 0.3)
        trust = 1 / (1 + state[:, 3] / outlier) ** 2
        _accumulate(*corners, poses, state, _GUESS_SIGMA, trust, hessian, gradient, coupling)
        if turns is not None:
            _add_turns(*turns, poses, hessian, gradient)
        reduced = hessian - coupling.T @ coupling
        steps = np.linalg.solve(reduced, -gradient).reshape(-1, 6)
        for pose, step in zip(poses, steps, strict=True):
            pose[:3, :3] = cv2.Rodrigues(step[:3])[0] @ pose[:3, :3]
            pose[:3, 3] += step[3:]
    shifts, index = poses[:, :3, 3], np.arange(len(poses))
    directions = shifts / (np.linalg.norm(shifts, axis=1, keepdims=True) + 1e-12)
    covariances = np.linalg.inv(reduced).reshape(len(poses), 6, -1, 6)[index, 3:, index, 3:]
    variances = np.einsum("ki,kij,kj->k", directions, covariances, directions)
    # The unit's own uncertainty is shared by distances and depths, and cancels between them.
    variances = np.abs(variances - np.square(shifts).sum(axis=1) * _GUESS_SIGMA**2 / trust.sum())
    return Adjustment(poses, np.sqrt(variances), state[:, 1], state[:, 2] ** -0.5, state[:, 3])


@kernel
def _add_turns(
    rotations: Floats, sigmas: Floats, poses: Floats, hessian: Floats, gradient: Floats
) -> None:
    """A prior that gives way where the images clearly show another turn."""
    differences = np.zeros((len(poses), 3, 3))
    for k, i, j, m in np.ndindex(len(poses), 3, 3, 3):
        differences[k, i, j] += poses[k, i, m] * rotations[k, j, m]
    for k, error in enumerate(rotation_vectors(differences)):
        square = error[0] ** 2 + error[1] ** 2 + error[2] ** 2
        weight = (sigmas[k] * (1 + square / (_WRONG_TURN_SIGMAS * sigmas[k]) ** 2)) ** -2
        for i in range(3):
            gradient[6 * k + i] += weight * error[i]
            hessian[6 * k + i, 6 * k + i] += weight


@kernel
def rotation_vectors(poses: Floats) -> Floats:
    """(K, 3) axes times radians, of (K, 3, 3) rotations or (K, 4, 4) poses short of a half turn."""
    vectors = np.empty((len(poses), 3))
    for k, turn in enumerate(poses):
        x, y, z = turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]
        length = max(math.sqrt(x * x + y * y + z * z), 1e-12)
        share = math.atan2(length, turn[0, 0] + turn[1, 1] + turn[2, 2] - 1) / length
        vectors[k, 0], vectors[k, 1], vectors[k, 2] = share * x, share * y, share * z
    return vectors


@bare_kernel
def _reproject(
    pose: Floats, ray: Floats, inverse_depth: float, seen: Floats, whitening: Floats, row: int
) -> tuple[float, float, float, float, float]:
    """One row of a corner's whitened error, its derivative by the inverse depth, and by the point."""
    x = pose[0, 0] * ray[0] + pose[0, 1] * ray[1] + pose[0, 2] + pose[0, 3] * inverse_depth
    y = pose[1, 0] * ray[0] + pose[1, 1] * ray[1] + pose[1, 2] + pose[1, 3] * inverse_depth
    z = pose[2, 0] * ray[0] + pose[2, 1] * ray[1] + pose[2, 2] + pose[2, 3] * inverse_depth
    nearness = 1 / max(z, 0.1)
    x, y, a, b = x * nearness, y * nearness, whitening[row, 0], whitening[row, 1]
    by_x, by_y, by_z = a * nearness, b * nearness, -(a * x + b * y) * nearness
    by_depth = by_x * pose[0, 3] + by_y * pose[1, 3] + by_z * pose[2, 3]
    return a * (x - seen[0]) + b * (y - seen[1]), by_depth, by_x, by_y, by_z


@bare_kernel
def _triangulate(
    rays: Floats,
    seen: Floats,
    whitening: Floats,
    weights: Floats,
    guesses: Floats,
    poses: Floats,
    state: Floats,
    guess_sigma: float,
) -> None:
    """A row of `state`: inverse depth with the prior, without it, its information, and the error."""
    for n in range(len(rays)):
        prior, depth = 1 / (guess_sigma * guesses[n]) ** 2, state[n, 0]
        information, slope, squares, views = 1e-9, 0.0, 0.0, 0
        for k in range(len(poses)):
            if seen[k, n, 0] == seen[k, n, 0]:
                views += 1
                for row in range(2):
                    error, by_depth, _, _, _ = _reproject(
                        poses[k], rays[n], depth, seen[k, n], whitening[k, n], row
                    )
                    information += weights[k] * by_depth * by_depth
                    slope += weights[k] * by_depth * error
                    squares += weights[k] * error * error
        off = depth - guesses[n]
        step = -(slope + prior * off) / (information + prior)
        squares += step * (2 * slope + step * information) + prior * (off + step) ** 2
        state[n, 0] = min(max(depth + step, 0.1 * guesses[n]), 10 * guesses[n])
        state[n, 1], state[n, 2] = depth - slope / information, information
        state[n, 3] = squares / max(2 * views, 1)


@bare_kernel
def _accumulate(
    rays: Floats,
    seen: Floats,
    whitening: Floats,
    weights: Floats,
    guesses: Floats,
    poses: Floats,
    state: Floats,
    guess_sigma: float,
    trusts: Floats,
    hessian: Floats,
    gradient: Floats,
    coupling: Floats,
) -> None:
    """The poses' normal equations, whose Schur complement is `hessian - coupling.T @ coupling`."""
    for n in range(len(rays)):
        ray, depth, trust = rays[n], state[n, 0], trusts[n]
        information = trust / (guess_sigma * guesses[n]) ** 2
        slope = information * (depth - guesses[n])
        for k in range(len(poses)):
            if seen[k, n, 0] != seen[k, n, 0]:
                continue
            pose, weight = poses[k], trust * weights[k]
            x = pose[0, 0] * ray[0] + pose[0, 1] * ray[1] + pose[0, 2]
            y = pose[1, 0] * ray[0] + pose[1, 1] * ray[1] + pose[1, 2]
            z = pose[2, 0] * ray[0] + pose[2, 1] * ray[1] + pose[2, 2]
            for row in range(2):
                error, by_depth, a, b, c = _reproject(
                    pose, ray, depth, seen[k, n], whitening[k, n], row
                )
                by_pose = (
                    y * c - z * b,
                    z * a - x * c,
                    x * b - y * a,
                    depth * a,
                    depth * b,
                    depth * c,
                )
                information += weight * by_depth * by_depth
                slope += weight * by_depth * error
                for i in range(6):
                    weighted = weight * by_pose[i]
                    gradient[6 * k + i] += weighted * error
                    coupling[n, 6 * k + i] += weighted * by_depth
                    line = hessian[6 * k + i, 6 * k : 6 * k + 6]
                    for j in range(6):
                        line[j] += weighted * by_pose[j]
        for i in range(len(gradient)):
            gradient[i] -= coupling[n, i] * slope / information
            coupling[n, i] *= information**-0.5
