"""Depth images to organised, coloured point clouds."""

import math

import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import (
    Array,
    Bytes,
    Floats,
    Mask,
    bare_kernel,
    kernel,
    neighbours,
)

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("rgb", "<f4")])
"""`rgb` holds the bytes blue, green, red, 0, as PCL and RViz expect."""
MARKED_POINT = np.dtype([*POINT.descr, ("measured", "<f4")])

_STEEPEST_SURFACE_DEG = 86.0
_SMALLEST_JUMP = 0.02
_BITS_OF_ONE = int(np.float32(1).view(np.uint32))


def flying_pixel_step(camera: Camera) -> float:
    """The relative step between neighbouring pixels that no real surface makes."""
    return max(math.tan(math.radians(_STEEPEST_SURFACE_DEG)) / camera.fx, _SMALLEST_JUMP)


def depth_to_cloud(
    depth: Floats,
    rgb: Bytes,
    camera: Camera,
    decimation: int = 1,
    min_range: float = 0.0,
    max_range: float = math.inf,
) -> Array:
    """Back-project a depth image to an organised, coloured point cloud.

    Args:
        depth: (H, W) float32 metres along z.
        rgb: (H, W, 3) uint8, aligned to `depth`.
        camera: The pinhole camera of both.
        decimation: Every this many pixels of every this many rows are kept.
        min_range: The nearest depth kept, metres.
        max_range: The furthest.

    Returns:
        (ceil(H / decimation), ceil(W / decimation)) of `POINT`, metres in the optical frame. A point
        is NaN if its depth is unknown or out of range, or if it is a flying pixel.
    """
    x, y = camera.decimated(decimation).slopes()
    points = np.empty((len(y), len(x)), POINT)
    limits = np.array([min_range, min(max_range, 1e30), flying_pixel_step(camera)], np.float32)
    colours = rgb.reshape(camera.height, -1)
    scratch = (np.empty((5, len(x)), np.float32), np.empty(3 * len(x), np.uint8))
    _fill_cloud(points.view(np.uint32), depth, colours, x, y, decimation, limits, *scratch)
    return points


def mark_measured(points: Array, measured: Mask) -> Array:
    """(h, w) `POINT`s and an (h, w) mask to `MARKED_POINT`s: 1 where measured, 0 where filled."""
    marked = np.empty(points.shape, MARKED_POINT)
    _mark(marked.view(np.uint32), points.view(np.uint32), measured)
    return marked


@bare_kernel
def _mark(marked: Array, words: Array, measured: Mask) -> None:
    for row in range(measured.shape[0]):
        for column in range(measured.shape[1]):
            for field in range(4):
                marked[row, 5 * column + field] = words[row, 4 * column + field]
            marked[row, 5 * column + 4] = _BITS_OF_ONE * measured[row, column]


def coloured_points(positions: Floats, colours: Bytes) -> Array:
    """(N, 3) metres and (N, 3) RGB as `POINT`s."""
    points = np.zeros(len(positions), POINT)
    points.view(np.float32).reshape(-1, 4)[:, :3] = positions
    points.view(np.uint8).reshape(-1, 16)[:, 12:15] = colours[:, ::-1]
    return points


def cloud_colours(points: Array) -> Bytes:
    """(..., 3) red, green and blue."""
    return np.ascontiguousarray(points["rgb"])[..., None].view(np.uint8)[..., 2::-1]


@kernel
def is_flying_pixel(
    depth: float | np.float32, before: float, after: float, step: float
) -> bool | np.bool_:
    """Whether a depth lies between its two neighbours', clear of both by the share `step`."""
    nearer, further = depth - depth * step, depth + depth * step
    return ((before < nearer) & (after > further)) | ((after < nearer) & (before > further))


@bare_kernel
def _fill_cloud(
    out: Array,
    depth: Floats,
    rgb: Bytes,
    x: Floats,
    y: Floats,
    stride: int,
    limits: Floats,
    picked: Floats,
    colours: Bytes,
) -> None:
    """Each row is handed on as contiguous arrays, so that its loop runs in vector registers."""
    height, width = depth.shape
    # With no stride only the two ends, which lack a neighbour, need picking out.
    every = max(width - 1, 1) if stride == 1 else 1
    for row in range(len(y)):
        v = row * stride
        above, here, below, line = (
            depth[max(v - 1, 0)],
            depth[v],
            depth[min(v + 1, height - 1)],
            rgb[v],
        )
        for column in range(0, len(x), every):
            i, u = np.uint32(column), np.uint32(column * stride)
            picked[0, i], picked[3, i], picked[4, i] = here[u], above[u], below[u]
            left, right = neighbours(u, width)
            picked[1, i], picked[2, i] = here[left], here[right]
            for channel in range(3):
                colours[np.uint32(3 * i + channel)] = line[np.uint32(3 * u + channel)]
        if stride > 1:
            _fill_row(
                out[row],
                picked[0],
                picked[1],
                picked[2],
                picked[3],
                picked[4],
                colours,
                x,
                y[row],
                limits,
            )
            continue
        _fill_row(
            out[row, 4:-4],
            here[1:],
            here,
            here[2:],
            above[1:],
            below[1:],
            line[3:],
            x[1:],
            y[row],
            limits,
        )
        for end in (0, width - 1):
            words, at = out[row, 4 * end : 4 * end + 4], slice(end, width)
            sides = (picked[1, at], picked[2, at], picked[3, at], picked[4, at])
            _fill_row(words, here[at], *sides, line[3 * end :], x[at], y[row], limits)


@bare_kernel
def _fill_row(
    words: Array,
    depth: Floats,
    left: Floats,
    right: Floats,
    up: Floats,
    down: Floats,
    rgb: Bytes,
    x: Floats,
    y: float,
    limits: Floats,
) -> None:
    low, high, step = limits[0], limits[1], limits[2]
    for i in range(len(words) // 4):
        z = depth[i]
        flying = is_flying_pixel(z, left[i], right[i], step) | is_flying_pixel(
            z, up[i], down[i], step
        )
        z = z if (z >= low) & (z <= high) & ~flying else np.float32(np.nan)
        words[4 * i] = np.float32(x[i] * z).view(np.uint32)
        words[4 * i + 1] = np.float32(y * z).view(np.uint32)
        words[4 * i + 2] = np.float32(z).view(np.uint32)
        red, green, blue = (
            np.uint32(rgb[3 * i]),
            np.uint32(rgb[3 * i + 1]),
            np.uint32(rgb[3 * i + 2]),
        )
        words[4 * i + 3] = np.uint32(red << 16 | green << 8 | blue)
