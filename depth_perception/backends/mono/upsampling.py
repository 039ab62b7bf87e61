"""A network's small maps at the image's size."""

from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.utils.arrays import Array, Bytes, Floats, bare_kernel, kernel

# The ratio of neighbouring depths that is a depth edge anywhere, and the chance that makes a boundary.
_STEP_ANYWHERE, _BOUNDARY_CHANCE = 1.15, 0.2
_REACH = 2
# Colour helps to place an edge, with this weight against depth. The sides' squared RGB distance
# must outweigh this much, plus this many times their own variance.
_COLOUR_WEIGHT, _LEAST_CONTRAST, _TEXTURE_WEIGHT = 0.8, 600, 2.0


@dataclass(frozen=True)
class Grid:
    """How a map's cells lie over an image: from its top left corner, perhaps overhanging it."""

    width: int
    height: int
    pixels_per_column: float
    pixels_per_row: float

    def coarsened(self, stride: int) -> "Grid":
        """The same cells over an image of blocks of `stride` pixels."""
        width, height = -(-self.width // stride), -(-self.height // stride)
        return Grid(width, height, self.pixels_per_column / stride, self.pixels_per_row / stride)

    def upsample(self, cells: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """hxw or hxwxC cells to HxW or HxWxC pixels."""
        large = cv2.resize(
            cells, None, None, self.pixels_per_column, self.pixels_per_row, interpolation
        )
        # OpenCV rounds the size, which may leave it one short.
        below, right = max(self.height - large.shape[0], 0), max(self.width - large.shape[1], 0)
        if below or right:
            large = cv2.copyMakeBorder(large, 0, below, 0, right, cv2.BORDER_REPLICATE)
        return np.ascontiguousarray(large[: self.height, : self.width])


def upsample_depth(
    depth: Floats,
    boundaries: Floats,
    colours: Bytes,
    rgb: Bytes,
    grid: Grid,
    step_at_boundary: float,
) -> Floats:
    """hxw metres to HxW: smooth on surfaces, and one side or the other at a depth jump.

    `boundaries` (chances) and `colours` are hxw like `depth`; `rgb` is the HxWx3 image. At a
    boundary, neighbouring depths in the ratio `step_at_boundary` are a jump.
    """
    large = grid.upsample(depth)
    _sharpen_jumps(
        large,
        depth,
        boundaries,
        colours,
        rgb,
        grid.pixels_per_column,
        grid.pixels_per_row,
        step_at_boundary,
    )
    return large


@kernel
def _sharpen_jumps(
    large: Floats,
    depth: Floats,
    boundaries: Floats,
    colours: Bytes,
    rgb: Bytes,
    pixels_per_column: float,
    pixels_per_row: float,
    step_at_boundary: float,
) -> None:
    """Between each four cells that span a jump, move every pixel to the near or the far side."""
    rows, columns = depth.shape
    height, width = large.shape
    sides = np.empty((2, 6), np.float32)
    for row in range(rows - 1):
        top = _first_pixel(row, rows, pixels_per_row, height)
        bottom = _first_pixel(row + 1, rows, pixels_per_row, height)
        for column in range(columns - 1):
            a, b = depth[row, column], depth[row, column + 1]
            c, d = depth[row + 1, column], depth[row + 1, column + 1]
            step = max(a, b, c, d) / min(a, b, c, d)
            if step < step_at_boundary:
                continue
            chance = max(
                boundaries[row, column],
                boundaries[row, column + 1],
                boundaries[row + 1, column],
                boundaries[row + 1, column + 1],
            )
            if step < _STEP_ANYWHERE and chance < _BOUNDARY_CHANCE:
                continue
            _describe_sides(depth, colours, row, column, sides)
            left = _first_pixel(column, columns, pixels_per_column, width)
            right = _first_pixel(column + 1, columns, pixels_per_column, width)
            _choose_sides(large, rgb, top, bottom, left, right, sides)


@kernel
def _first_pixel(cell: int, cells: int, pixels_per_cell: float, size: int) -> int:
    """The first pixel at or past a cell's centre; the outer cells own the margins too."""
    if cell == 0:
        return 0
    if cell == cells - 1:
        return size
    return min(max(int(np.ceil((cell + 0.5) * pixels_per_cell - 0.5)), 0), size)


@kernel
def _describe_sides(depth: Floats, colours: Bytes, row: int, column: int, sides: Floats) -> None:
    """Fill `sides` with the near and the far cells' mean red, green, blue, depth, squared colour; count."""
    top, bottom = max(row - _REACH, 0), min(row + _REACH + 2, depth.shape[0])
    left, right = max(column - _REACH, 0), min(column + _REACH + 2, depth.shape[1])
    low = high = depth[row, column]
    for i in range(top, bottom):
        for j in range(left, right):
            low, high = min(low, depth[i, j]), max(high, depth[i, j])
    margin = np.float32(0.25) * (high - low)
    sides[:] = 0
    for i in range(top, bottom):
        for j in range(left, right):
            value = depth[i, j]
            if low + margin < value < high - margin:
                continue
            side = 0 if value <= low + margin else 1
            for channel in range(3):
                sides[side, channel] += colours[i, j, channel]
                sides[side, 4] += np.float32(colours[i, j, channel]) ** 2
            sides[side, 3] += value
            sides[side, 5] += 1
    for side in range(2):
        for field in range(5):
            sides[side, field] /= sides[side, 5]


@bare_kernel
def _choose_sides(
    large: Floats, rgb: Bytes, top: int, bottom: int, left: int, right: int, sides: Floats
) -> None:
    """Weigh where a pixel lies on the blended ramp against which side's colour it has."""
    near, far = sides[0, 3], sides[1, 3]
    red, green, blue = (
        sides[1, 0] - sides[0, 0],
        sides[1, 1] - sides[0, 1],
        sides[1, 2] - sides[0, 2],
    )
    # Colour has little say between sides that are alike, or that are patterned themselves.
    texture = sides[0, 4] + sides[1, 4]
    for channel in range(3):
        texture -= sides[0, channel] ** 2 + sides[1, channel] ** 2
    clutter = np.float32(_LEAST_CONTRAST) + np.float32(_TEXTURE_WEIGHT) * texture
    per_contrast = np.float32(1) / (red * red + green * green + blue * blue + clutter)
    half = np.float32(0.5)
    middle = half * (
        red * (sides[0, 0] + sides[1, 0])
        + green * (sides[0, 1] + sides[1, 1])
        + blue * (sides[0, 2] + sides[1, 2])
    )
    per_depth = np.float32(1) / (far - near)
    for y in range(np.uint32(top), np.uint32(bottom)):
        for x in range(np.uint32(left), np.uint32(right)):
            value = large[y, x]
            tint = red * rgb[y, x, 0] + green * rgb[y, x, 1] + blue * rgb[y, x, 2]
            by_colour = min(max((tint - middle) * per_contrast, -half), half)
            by_depth = (value - near) * per_depth - half
            is_far = by_depth + np.float32(_COLOUR_WEIGHT) * by_colour > 0
            large[y, x] = max(value, far) if is_far else min(value, near)
