"""An image as another pinhole camera at the same spot would have taken it."""

import math
from typing import Any

import cv2
import numpy as np

from depth_perception.camera.intrinsics import Camera
from depth_perception.utils.arrays import Array, Floats


def rotate_image(
    image: Array, old: Camera, new: Camera, old_from_new: Floats, interpolation: int, **border: Any
) -> Array:
    """`old_from_new` is a 3x3 rotation, perhaps with a mirror. `border` goes to OpenCV."""
    to_old = old.matrix @ old_from_new @ np.linalg.inv(new.matrix)
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, to_old, (new.width, new.height), flags=flags, **border)


def rotate_depth(
    depth: Floats, old: Camera, new: Camera, old_from_new: Floats, smooth: bool = False
) -> Floats:
    """Along the new camera's z; NaN outside the old view. `smooth` interpolates, but not across edges."""
    (x, y), row = new.slopes(), old_from_new[2].astype(np.float32)
    seen = rotate_image(depth, old, new, old_from_new, cv2.INTER_NEAREST, borderValue=math.nan)
    if smooth:
        blend = rotate_image(depth, old, new, old_from_new, cv2.INTER_LINEAR, borderValue=math.nan)
        seen = np.where(np.abs(blend - seen) < 0.02 * seen, blend, seen)
    return seen / (row[0] * x + row[1] * y[:, None] + row[2])
