"""Pictures of results, for people."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from depth_perception.camera.view import downsample
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.io.messages.objects import caption, object_colour
from depth_perception.objects import FoundObject
from depth_perception.result import Result
from depth_perception.utils.arrays import Bytes

# More captions than this allows would hide the picture.
_PIXELS_A_CAPTION = 60


def side_by_side(result: Result, widest: int, objects: Sequence[FoundObject] = ()) -> Bytes:
    """Colour with `objects` beside depth, each at most `widest` wide and of even size, as video needs."""
    camera, rgb = result.estimate.camera, result.estimate.rgb
    scale = min(widest / camera.width, 1)
    width, height = (max(round(side * scale / 2), 1) * 2 for side in (camera.width, camera.height))
    depth = cv2.resize(result.estimate.depth, (width, height), interpolation=cv2.INTER_NEAREST)
    preview = depth_to_preview(depth, result.config.preview.near, result.config.preview.far)
    colour = np.zeros_like(preview) if rgb is None else downsample(rgb, width, height)
    # The nearest are drawn last, and on top.
    for found in sorted(objects, key=lambda each: -(each.distance_m or math.inf))[
        -(width // _PIXELS_A_CAPTION) - 1 :
    ]:
        left, top, right, bottom = (round(scale * edge) for edge in found.box)
        cv2.rectangle(
            colour, (left, top), (right, bottom), [255 * part for part in object_colour(found)]
        )
        captioned(
            colour,
            caption(found),
            (max(left, 0) + 3, max(top, 0) + 12),
            size=0.4 if width > 400 else 0.3,
        )
    return cv2.hconcat([colour, preview])


def captioned(
    picture: Bytes, text: str, position: tuple[int, int] = (8, 20), size: float = 0.5
) -> Bytes:
    """Write on the picture, in place, white on a black plate."""
    font, (x, y) = cv2.FONT_HERSHEY_SIMPLEX, position
    (width, height), below = cv2.getTextSize(text, font, size, 1)
    cv2.rectangle(
        picture, (x - 2, y - height - 2), (x + width + 2, y + below), (0, 0, 0), cv2.FILLED
    )
    cv2.putText(picture, text, position, font, size, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
