"""Depth from one pinhole camera as another sees it."""

import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import Array, Floats, bare_kernel, kernel

# Where "too close" and "nothing in range" are taken to be, to find their pixels.
_TOO_CLOSE_M, _OUT_OF_RANGE_M = 0.15, 100.0
# Each pixel covers a little more than its own footprint, so that slopes leave no cracks.
_FOOTPRINT_RADIUS = 0.55


def register_depth(
    depth: Floats, source: Camera, target: Camera, target_from_source: Floats
) -> Floats:
    """Reproject a depth image into another camera.

    Args:
        depth: (H, W) float32 metres along `source`'s z.
        source: The pinhole camera that took it.
        target: The pinhole camera that is to see it, of size (H', W').
        target_from_source: (4, 4) between the two optical frames, metres.

    Returns:
        (H', W') metres along `target`'s z. The nearest surface wins, and what `source` cannot see
        is NaN.
    """
    projection = target.matrix @ target_from_source[:3]
    reach = _FOOTPRINT_RADIUS * np.array([target.fx / source.fx, target.fy / source.fy])
    registered = np.full(target.shape, np.nan, np.float32)
    _splat(
        registered, depth, *source.slopes(), projection.astype(np.float32), reach.astype(np.float32)
    )
    return registered


@kernel
def _splat(out: Floats, depth: Floats, x: Floats, y: Floats, p: Floats, reach: Floats) -> None:
    boxes, values = np.empty((4, len(x)), np.int32), np.empty(len(x), np.float32)
    sizes = np.array(out.shape, np.float32)
    for row in range(len(y)):
        _project_row(boxes, values, depth[row], x, p[:, 1] * y[row] + p[:, 2], p, reach, sizes)
        for column in range(len(x)):
            value = values[column]
            for i in range(np.uint32(boxes[0, column]), np.uint32(boxes[1, column])):
                for j in range(np.uint32(boxes[2, column]), np.uint32(boxes[3, column])):
                    out[i, j] = out[i, j] if out[i, j] <= value else value


@bare_kernel
def _project_row(
    boxes: Array,
    values: Floats,
    depth: Floats,
    x: Floats,
    middle: Floats,
    p: Floats,
    reach: Floats,
    sizes: Floats,
) -> None:
    """Each pixel's new depth, and the top, bottom, left and right that it covers. It has no branch."""
    zero, one, (height, width), (reach_u, reach_v) = np.float32(0), np.float32(1), sizes, reach
    (u0, v0, z0), (u1, v1, z1), (u2, v2, z2) = middle, p[:, 0], p[:, 3]
    for column in range(len(x)):
        given = depth[column]
        is_special = abs(given) == np.float32(np.inf)
        z = np.float32(_TOO_CLOSE_M if given < 0 else _OUT_OF_RANGE_M) if is_special else given
        new_z = z * (z1 * x[column] + z0) + z2
        u, v = (z * (u1 * x[column] + u0) + u2) / new_z, (z * (v1 * x[column] + v0) + v2) / new_z
        is_seen = (new_z >= np.float32(0.01)) & (abs(u) + abs(v) < np.float32(1e9))
        u, v = u if is_seen else zero, v if is_seen else -reach_v - one
        values[column] = given if is_special else new_z
        boxes[0, column] = np.int32(max(v - reach_v + one, zero))
        boxes[1, column] = np.int32(min(max(v + reach_v + one, zero), height))
        boxes[2, column] = np.int32(max(u - reach_u + one, zero))
        boxes[3, column] = np.int32(min(max(u + reach_u + one, zero), width))
