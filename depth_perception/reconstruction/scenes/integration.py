"""Averaging a frame into blocks of voxels. Open3D's own step has one weight and one truncation."""

import numpy as np

from depth_perception.utils.arrays import Array, Bytes, Floats, kernel

BLOCK = 8
COLOUR_STEPS = 256
"""To one level of a byte, so that a frame with a small share still moves the mean."""
_VOXELS = BLOCK**3
_MOST_VIEWS = 2**16 - 1
_PIXEL_STRIDE = 4
_RECENT = 1 << 14


@kernel
def blocks_near(depth: Floats, noise: Floats, band: Floats, rays: Floats) -> Array:
    """(N, 3) distinct blocks that lie within the truncation of the depth.

    `rays` is (3, 4), and takes (column * z, row * z, z, 1) to the world, in blocks.
    """
    found = set()
    # Neighbouring rays meet the same blocks, and this spares the set most of them.
    recent = np.full((_RECENT, 3), np.iinfo(np.int32).min, np.int32)
    for row in range(0, depth.shape[0], _PIXEL_STRIDE):
        for column in range(0, depth.shape[1], _PIXEL_STRIDE):
            if not depth[row, column] > 0:
                continue
            dx = rays[0, 0] * column + rays[0, 1] * row + rays[0, 2]
            dy = rays[1, 0] * column + rays[1, 1] * row + rays[1, 2]
            dz = rays[2, 0] * column + rays[2, 1] * row + rays[2, 2]
            reach = _truncation(noise[row, column] * depth[row, column], band[0], band[1], band[2])
            steps = int(3 * reach * np.sqrt(dx * dx + dy * dy + dz * dz)) + 2
            for step in range(steps + 1):
                along = max(depth[row, column] + reach * (2 * step / steps - 1), 0)
                x = np.int32(np.floor(rays[0, 3] + along * dx))
                y = np.int32(np.floor(rays[1, 3] + along * dy))
                z = np.int32(np.floor(rays[2, 3] + along * dz))
                slot = (x + 131 * y + 5003 * z) & (_RECENT - 1)
                if recent[slot, 0] != x or recent[slot, 1] != y or recent[slot, 2] != z:
                    recent[slot, 0], recent[slot, 1], recent[slot, 2] = x, y, z
                    found.add((x, y, z))
    blocks = np.empty((len(found), 3), np.int32)
    for index, block in enumerate(found):
        blocks[index, 0], blocks[index, 1], blocks[index, 2] = block
    return blocks


@kernel
def integrate(
    voxels: tuple[Floats, Floats, Array, Array],
    slots: Array,
    blocks: Array,
    images: tuple[Floats, Floats, Bytes],
    band: Floats,
    projection: Floats,
) -> None:
    """Each voxel is the mean of its distances to the surface, weighted by their inverse variances.

    Args:
        voxels: Distance in metres, summed weight, count of views and colour, with a row a slot.
        slots: The row of each block.
        blocks: (N, 3) places of the blocks.
        images: Depth with 0 where there is none, its relative deviation, and colour.
        band: The truncation in deviations, then its least and its most in metres.
        projection: (3, 4), from a place in voxels to (column * z, row * z, z).
    """
    height, width = images[0].shape
    depth, noise, rgb = images[0].ravel(), images[1].ravel(), images[2].ravel()
    offsets = np.empty((3, _VOXELS), np.float32)
    for axis in range(3):
        for i in range(_VOXELS):
            x, y, z = i % BLOCK, i // BLOCK % BLOCK, i // BLOCK**2
            offsets[axis, i] = (
                projection[axis, 0] * x + projection[axis, 1] * y + projection[axis, 2] * z
            )
    pixel, corner = np.empty(_VOXELS, np.uint32), np.empty(3, np.float32)
    ahead, deviation = np.empty(_VOXELS, np.float32), np.empty(_VOXELS, np.float32)
    ranges, shares = np.empty(_VOXELS, np.float32), np.empty(_VOXELS, np.float32)
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    right, bottom, nowhere = np.float32(width), np.float32(height), np.float32(1e9)
    deviations, least, most = band[0], band[1], band[2]
    # Short loops with no branches, which the compiler turns into vector instructions.
    for index, slot in enumerate(slots):
        distance, weight = voxels[0][slot], voxels[1][slot]
        views, colour = voxels[2][slot], voxels[3][slot]
        for axis in range(3):
            place = projection[axis, 3]
            for other in range(3):
                place += projection[axis, other] * BLOCK * blocks[index, other]
            corner[axis] = place
        left, top, near = corner[0], corner[1], corner[2]
        for i in range(_VOXELS):
            along = near + offsets[2, i]
            column, row = (
                (left + offsets[0, i]) / along + half,
                (top + offsets[1, i]) / along + half,
            )
            is_seen = (along > 0) & (column >= 0) & (column < right) & (row >= 0) & (row < bottom)
            column, row = (column if is_seen else zero), (row if is_seen else zero)
            pixel[i] = np.int32(row) * np.int32(width) + np.int32(column)
            ranges[i] = along if is_seen else nowhere
        for i in range(_VOXELS):
            ahead[i], deviation[i] = depth[pixel[i]], noise[pixel[i]]
        for i in range(_VOXELS):
            # At the voxel's range: the reading's own would favour those that fall short.
            metres = deviation[i] * ranges[i]
            reach = _truncation(metres, deviations, least, most)
            gap = ahead[i] - ranges[i]
            counts = (ahead[i] > 0) & (gap > -reach)
            # What lies behind a surface was not seen, so it counts for less the deeper it is.
            fade = min(np.float32(2) * (one + gap / reach), one)
            added = fade / (metres * metres) if counts else zero
            total = weight[i] + added
            share = added / total if added > 0 else zero
            distance[i] += share * (min(gap, reach) - distance[i]) if counts else zero
            weight[i] = total
            views[i] += np.uint16(counts & (views[i] < _MOST_VIEWS))
            # A ray that passes on its way to something else has the wrong colour.
            shares[i] = share if (gap < reach) | (share > np.float32(0.999)) else zero
        for i in range(_VOXELS):
            if shares[i] > 0:
                for channel in range(3):
                    at = np.uint64(3 * i + channel)
                    old = np.float32(colour[at])
                    new = np.float32(rgb[np.uint64(3 * pixel[i] + channel)]) * np.float32(
                        COLOUR_STEPS
                    )
                    colour[at] = np.int32(old + shares[i] * (new - old) + half)


@kernel
def _truncation(deviation: float, deviations: float, least: float, most: float) -> float:
    return min(max(deviations * deviation, least), most)
