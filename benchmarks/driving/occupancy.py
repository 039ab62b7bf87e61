"""Where a rendered scene is solid, seen from above."""

import cv2
import numpy as np

from depth_perception.rendering.tracer.kernels.traversal import STACK_SIZE, trace
from depth_perception.rendering.tracer.records import Geometry
from depth_perception.utils.arrays import Array, Floats, Mask, kernel

CELL_M = 0.01
_LAYER_M = 0.02


def clearances(
    geometry: Geometry, size: tuple[float, float], heights: tuple[float, float]
) -> Floats:
    """(rows along y, columns along x): metres to the nearest thing between these heights."""
    solid = np.zeros([round(side / CELL_M) for side in size[::-1]], bool)
    layers = np.arange(*heights, _LAYER_M, np.float32)
    _sweep(geometry, np.empty(STACK_SIZE, np.int32), layers, solid)
    return CELL_M * cv2.distanceTransform((~solid).astype(np.uint8), cv2.DIST_L2, 0)


@kernel
def _sweep(geometry: Geometry, stack: Array, heights: Floats, solid: Mask) -> None:
    """Rays go both ways along every second row and column, and on through whatever they hit."""
    rows, columns = solid.shape
    for height in heights:
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            direction = np.float32(dx + 1e-6), np.float32(dy + 1e-6), np.float32(1e-6)
            for line in range(0, rows if dx else columns, 2):
                x = (line if dy else 0 if dx > 0 else columns - 1) * CELL_M + CELL_M / 2
                y = (line if dx else 0 if dy > 0 else rows - 1) * CELL_M + CELL_M / 2
                while True:
                    origin = np.float32(x), np.float32(y), height
                    hit = trace(geometry, stack, origin, direction, np.float32(100), False)
                    x, y = x + dx * hit.distance, y + dy * hit.distance
                    if not (0 <= x < columns * CELL_M and 0 <= y < rows * CELL_M):
                        break
                    solid[int(y / CELL_M), int(x / CELL_M)] = True
                    x, y = x + dx * CELL_M, y + dy * CELL_M
