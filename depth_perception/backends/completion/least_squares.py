"""Holes in depth as a least-squares problem in log depth, guided by a colour network's maps."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from depth_perception.backends.completion.multigrid import GridProblem
from depth_perception.camera import Camera
from depth_perception.utils.arrays import Array, Bytes, Floats, bare_kernel, kernel

# Distances in cells are stated for a grid this wide, and scaled for any other.
_REFERENCE_WIDTH = 320
# The ratio of two neighbouring depths that counts as a depth edge.
_JUMP = 1.1
# The most that a normal may change log depth from one cell to the next.
_STEEPEST_STEP = 0.05
# At a depth edge: the RGB distance at which a neighbour counts a quarter, and a measured one's weight.
_LIKE_COLOUR, _MEASURED_WEIGHT = 30.0, 4.0
# The error of filled log depth, fitted to held-out rooms: its floor; the distance in cells from a
# measurement at which it has half the network's variance; and its share of a depth edge within
# `_EDGE_REACH` cells.
_LEAST_SIGMA, _HALF_VARIANCE_DISTANCE, _EDGE_SHARE = 0.005, 175, 0.26
_EDGE_REACH = 3


@dataclass(frozen=True)
class Guide:
    """What colour alone says, on the solver's grid: (h, w), and (h, w, 3) for colours and normals."""

    camera: Camera
    colours: Bytes
    log_depth: Floats
    normals: Floats
    boundaries: Floats


class Terms(NamedTuple):
    """Weights of the terms between neighbouring cells; distances are for a grid 320 cells wide."""

    normal: float = 0.75
    network: float = 0.6
    """The step in the network's own depth, which alone sizes a jump."""
    smoothness: float = 0.1
    boundary: float = 1.0
    """How far a sure boundary weakens the normal term."""
    boundary_cut: float = 0.4
    """And how far it weakens the link as a whole."""
    colour_scale: float = 12.0
    jump_scale: float = 0.01
    weakest_link: float = 0.003
    prior: float = 2e-5
    """The pull towards the network's depth, which places a region that is cut off."""
    prior_reach: float = 40.0
    prior_depth_reach: float = 0.15


def completion_problem(measured: Floats, guide: Guide, terms: Terms) -> GridProblem:
    """The least-squares problem whose solution is the filled log depth.

    Args:
        measured: (h, w) log metres, NaN in the holes. At least one cell is known.
        guide: The colour network's maps on the same grid.
        terms: The weights of the terms.
    """
    fineness = guide.camera.width / _REFERENCE_WIDTH
    known = ~np.isnan(measured)
    prior = aligned_guess(
        measured, guide.log_depth, terms.prior_reach * fineness, terms.prior_depth_reach
    )
    links = np.zeros((4, *measured.shape), np.float32)
    scaled = terms._replace(
        jump_scale=terms.jump_scale / fineness, colour_scale=terms.colour_scale / fineness**0.5
    )
    maps = (guide.colours, guide.log_depth, guide.normals, guide.boundaries)
    _link(links, known, *maps, *guide.camera.slopes(), np.array(scaled, np.float32))
    weight = np.where(known, np.float32(np.inf), np.float32(terms.prior / fineness**2))
    return GridProblem(np.where(known, measured, prior), weight, *links)


def aligned_guess(measured: Floats, guess: Floats, reach: float, depth_reach: float) -> Floats:
    """`guess` plus its error at the measurements that are near in the image and in depth.

    The errors are spread in a coarse grid over row, column and guessed depth, so that a chair's
    does not pass to the wall behind it.
    """
    low = float(guess.min())
    shape = [
        int(extent) + 2
        for extent in (
            guess.shape[0] / reach,
            guess.shape[1] / reach,
            (guess.max() - low) / depth_reach,
        )
    ]
    steps = np.array([1 / reach, 1 / depth_reach, low], np.float32)
    sums = _gather_errors(measured, guess, steps, np.zeros((*shape, 2), np.float32))
    spread = sums
    for axis, size in enumerate(shape):
        # Heavy tails: far measurements still count where no near one does.
        falloff = 1 / (1 + np.subtract.outer(np.arange(size), np.arange(size)) ** 2.0) ** 1.5
        spread = np.moveaxis(np.tensordot(falloff.astype(np.float32), spread, (1, axis)), 0, axis)
    return _add_errors(
        measured, guess, steps, np.ascontiguousarray(spread[..., 0] / spread[..., 1])
    )


@kernel
def downsample_depth(depth: Floats, stride: int) -> Floats:
    """Each block's mean finite depth, or NaN. Across a jump it is the mean of the near side."""
    rows, columns = -(-depth.shape[0] // stride), -(-depth.shape[1] // stride)
    small = np.empty((rows, columns), np.float32)
    # By index: unpacking would lose their layout, and the loops their vector registers.
    lines = np.empty((3, depth.shape[1]), np.float32)
    nearest, total, count = lines[0], lines[1], lines[2]
    for row in range(rows):
        nearest[:], total[:], count[:] = np.inf, 0, 0
        for y in range(row * stride, min(row * stride + stride, depth.shape[0])):
            line = depth[y]
            for x in range(len(line)):
                z = line[x]
                is_known = (z > 0) & (z < np.float32(np.inf))
                nearest[x] = min(nearest[x], z) if is_known else nearest[x]
                total[x] += z if is_known else np.float32(0)
                count[x] += np.float32(is_known)
        for column in range(columns):
            least, summed, counted = np.float32(np.inf), np.float32(0), np.float32(0)
            for x in range(
                np.uint32(column * stride), np.uint32(min(column * stride + stride, depth.shape[1]))
            ):
                least, summed, counted = (
                    min(least, nearest[x]),
                    summed + total[x],
                    counted + count[x],
                )
            mean = summed / counted
            small[row, column] = least if mean > np.float32(_JUMP) * least else mean
    return small


@kernel
def fill_from_grid(depth: Floats, small: Floats, stride: int) -> Floats:
    """`depth` with its NaNs taken from `small`: bilinear on a surface, the nearest cell at a jump."""
    filled = depth.copy()
    rows, columns = small.shape
    per_pixel, half = np.float32(1 / stride), np.float32(0.5)
    for y in range(depth.shape[0]):
        v = min(max((np.float32(y) + half) * per_pixel - half, np.float32(0)), np.float32(rows - 1))
        upper, lower, down = small[int(v)], small[min(int(v) + 1, rows - 1)], v - np.float32(int(v))
        line = filled[y]
        for x in range(len(line)):
            if line[x] == line[x]:
                continue
            u = min(
                max((np.float32(x) + half) * per_pixel - half, np.float32(0)),
                np.float32(columns - 1),
            )
            left = np.uint32(u)
            right, across = np.uint32(min(left + 1, columns - 1)), u - np.float32(left)
            a, b, c, d = upper[left], upper[right], lower[left], lower[right]
            top = a + across * (b - a)
            value = top + down * (c + across * (d - c) - top)
            if value != value or max(a, b, c, d) > np.float32(_JUMP) * min(a, b, c, d):
                value = (a if across < half else b) if down < half else (c if across < half else d)
            line[x] = value
    return filled


@bare_kernel
def refine_depth_edges(filled: Floats, depth: Floats, rgb: Bytes) -> None:
    """The grid places a jump only to a cell: let each filled pixel there follow its like neighbours.

    Measured neighbours, where `depth` is not NaN, count for more. `filled` is changed in place.
    """
    height, width = filled.shape
    one, per_colour = np.float32(1), np.float32(1 / _LIKE_COLOUR**2)
    for y in range(height):
        above, line, below = filled[max(y - 2, 0)], filled[y], filled[min(y + 2, height - 1)]
        for x in range(width):
            if depth[y, x] == depth[y, x] or line[x] != line[x]:
                continue
            around = (line[x], above[x], below[x], line[max(x - 2, 0)], line[min(x + 2, width - 1)])
            if max(around) < np.float32(_JUMP) * min(around):
                continue
            total, weights = np.float32(0), np.float32(0)
            for i in range(max(y - 1, 0), min(y + 2, height)):
                for j in range(max(x - 1, 0), min(x + 2, width)):
                    if not 0 < filled[i, j] < np.inf:
                        continue
                    contrast = np.float32(0)
                    for channel in range(3):
                        contrast += (
                            np.float32(rgb[i, j, channel]) - np.float32(rgb[y, x, channel])
                        ) ** 2
                    weight = np.float32(_MEASURED_WEIGHT) if depth[i, j] == depth[i, j] else one
                    weight /= (one + contrast * per_colour) ** 2
                    total, weights = total + weight * filled[i, j], weights + weight
            line[x] = total / weights


def fill_sigma(measured: Floats, solved: Floats, guess_sigma: Floats) -> Floats:
    """The deviation of each solved cell's log depth.

    It grows with the distance to a measurement, and near a jump, which may be a cell or two off.
    """
    fineness = measured.shape[1] / _REFERENCE_WIDTH
    distance = cv2.distanceTransform(
        np.isnan(measured).view(np.uint8), cv2.DIST_L2, 3
    ) / np.float32(fineness)
    side = 2 * round(_EDGE_REACH * fineness) + 1
    spread = cv2.morphologyEx(solved, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    by_distance = guess_sigma**2 * distance / (distance + _HALF_VARIANCE_DISTANCE)
    return np.sqrt(_LEAST_SIGMA**2 + by_distance + (_EDGE_SHARE * spread) ** 2)


@kernel
def _gather_errors(measured: Floats, guess: Floats, steps: Floats, sums: Floats) -> Floats:
    for y in range(measured.shape[0]):
        row = int(y * steps[0] + 0.5)
        for x in range(measured.shape[1]):
            error = measured[y, x] - guess[y, x]
            if error == error:
                column = np.uint32(np.float32(x) * steps[0] + np.float32(0.5))
                layer = np.uint32((guess[y, x] - steps[2]) * steps[1] + np.float32(0.5))
                sums[row, column, layer, 0] += error
                sums[row, column, layer, 1] += 1
    return sums


@kernel
def _add_errors(measured: Floats, guess: Floats, steps: Floats, errors: Floats) -> Floats:
    aligned = guess.copy()
    for y in range(guess.shape[0]):
        v = np.float32(y) * steps[0]
        row = min(int(v), errors.shape[0] - 2)
        sheet = errors[row] + (v - np.float32(row)) * (errors[row + 1] - errors[row])
        for x in range(guess.shape[1]):
            if measured[y, x] == measured[y, x]:
                continue
            u, w = np.float32(x) * steps[0], (guess[y, x] - steps[2]) * steps[1]
            j, k = min(int(u), errors.shape[1] - 2), min(int(w), errors.shape[2] - 2)
            left = sheet[j, k] + (w - np.float32(k)) * (sheet[j, k + 1] - sheet[j, k])
            right = sheet[j + 1, k] + (w - np.float32(k)) * (sheet[j + 1, k + 1] - sheet[j + 1, k])
            aligned[y, x] += left + (u - np.float32(j)) * (right - left)
    return aligned


@bare_kernel
def _link(
    links: Floats,
    known: Array,
    colours: Bytes,
    log_depth: Floats,
    normals: Floats,
    boundaries: Floats,
    x: Floats,
    y: Floats,
    terms: Floats,
) -> None:
    """Fold the three terms of each link that touches a hole into one weight and one step."""
    normal, network, smoothness, boundary, cut, colour_scale, jump_scale, weakest = terms[:8]
    one, half, steepest = (
        np.float32(1),
        np.float32(0.5),
        np.float32(_STEEPEST_STEP * _REFERENCE_WIDTH / len(x)),
    )
    per_colour, per_jump = one / (colour_scale * colour_scale), one / (jump_scale * jump_scale)
    for south in range(2):
        for i in range(len(y) - south):
            k = i + south
            for j in range(len(x) - 1 + south):
                m = j + 1 - south
                if known[i, j] & known[k, m]:
                    continue
                n_x, n_y = normals[i, j, 0] + normals[k, m, 0], normals[i, j, 1] + normals[k, m, 1]
                n_z = normals[i, j, 2] + normals[k, m, 2]
                # On a plane, depth is in inverse proportion to the normal's product with the ray.
                facing = min(
                    half * (n_x * (x[j] + x[m]) + n_y * (y[i] + y[k])) + n_z, np.float32(-1e-3)
                )
                by_normal = min(
                    max(-(n_x * (x[m] - x[j]) + n_y * (y[k] - y[i])) / facing, -steepest), steepest
                )
                by_network = log_depth[k, m] - log_depth[i, j]
                chance = half * (boundaries[i, j] + boundaries[k, m])
                contrast = np.float32(0)
                for channel in range(3):
                    contrast += (
                        np.float32(colours[i, j, channel]) - np.float32(colours[k, m, channel])
                    ) ** 2
                surprise = by_network - by_normal if normal > 0 else by_network
                resistance = (one + contrast * per_colour) * (one + surprise * surprise * per_jump)
                trusted_normal = (
                    normal * (one - boundary * chance) / (one + surprise * surprise * per_jump)
                )
                links[2 * south, i, j] = max((one - cut * chance) / resistance, weakest)
                links[2 * south + 1, i, j] = (trusted_normal * by_normal + network * by_network) / (
                    trusted_normal + network + smoothness
                )
