"""The object in a picture with a plain background."""

import cv2
import numpy as np

from depth_perception.errors import InputError
from depth_perception.geometry.masks import dilate
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask

_LEAST_CONTRAST = 12.0
_PLAIN_SHARE = 0.85
_SPECK_SHARE = 0.003
_DARKEST_SHADOW = 0.45
_SOFT_STEP = 3.0
_OPEN_SHARE = 0.3
_SQUARE = np.ones((3, 3), np.uint8)


def find_silhouette(rgb: Bytes, source: str) -> Mask:
    """What differs from the backdrop, less soft shadows and specks. `source` names it in an error."""
    image = rgb.astype(np.float32)
    backdrop, tolerance = _backdrop(image, source)
    contrast = _largest(np.abs(image - backdrop))
    differs = cv2.GaussianBlur(contrast, (3, 3), 0.6) > tolerance
    # Across a blurred outline, the true edge lies at half the contrast.
    is_rim = dilate(~differs, 2) & (contrast < cv2.dilate(contrast, _SQUARE, iterations=2) / 2)
    return _without_specks(differs & ~is_rim & ~_shadows(image, backdrop, differs))


def check_silhouette(mask: Mask, source: str) -> None:
    if mask.sum() < 20:
        raise InputError(
            f"{source}: the silhouette is empty; use a background of another colour, or give "
            "--masks, white on the object"
        )
    if max(edge.mean() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1])) > 0.02:
        raise InputError(
            f"{source}: the silhouette runs off the picture; keep the whole object in view, and "
            "make a mask white on the object"
        )


def _backdrop(image: Floats, source: str) -> tuple[Floats, float]:
    """A smooth fit to the picture's margin, and the difference that its noise does not reach."""
    height, width = image.shape[:2]
    y, x = np.meshgrid(
        *(np.linspace(-1, 1, n, dtype=np.float32) for n in (height, width)), indexing="ij"
    )
    # Light falls off with the radius. One such term is all that a margin can tell.
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x + y * y], axis=-1)
    margin = np.maximum(np.abs(x), np.abs(y)) > 0.95
    given, colours = terms[margin][::3], cv2.GaussianBlur(image, (3, 3), 0.6)[margin][::3]
    errors = _largest(np.abs(colours - np.median(colours, axis=0)))
    for _ in range(3):
        kept = errors <= 3 * np.median(errors) + 2
        weights = np.linalg.lstsq(given[kept], colours[kept], rcond=None)[0]
        errors = _largest(np.abs(colours - given @ weights))
    if np.mean(errors < _LEAST_CONTRAST) < _PLAIN_SHARE:
        raise InputError(
            f"{source}: the background is not plain all round the picture's edge; give --masks, "
            "white on the object"
        )
    return terms @ weights, max(_LEAST_CONTRAST, 4 * float(np.median(errors)))


def _shadows(image: Floats, backdrop: Floats, differs: Mask) -> Mask:
    """Darker backdrop that fades into the rest. A grey object has a sharp outline instead."""
    smooth = cv2.GaussianBlur(image, (0, 0), 1.0)
    ratios = (smooth + 1) / (backdrop.clip(0) + 1)
    most, least = _largest(ratios), -_largest(-ratios)
    steps = _largest(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _SQUARE)) / 2
    is_soft = (steps < _SOFT_STEP) & (most < 1) & (least > _DARKEST_SHADOW) & (most - least < 0.12)
    count, patches = cv2.connectedComponents((differs & is_soft).view(np.uint8), connectivity=4)
    outline, opening = (
        np.bincount(patches[dilate(beside)], minlength=count) for beside in (patches == 0, ~differs)
    )
    is_shadow = opening > _OPEN_SHARE * outline
    is_shadow[0] = False
    return dilate(is_shadow[patches], 2)


def _without_specks(mask: Mask) -> Mask:
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return (areas > _SPECK_SHARE * areas.max())[parts]


def _largest(channels: Array) -> Array:
    return np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])
