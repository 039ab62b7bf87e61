"""Depth of unknown scale and shift, brought into line with depth that is known."""

import numpy as np

from depth_perception.geometry.units import inverse_depth
from depth_perception.utils.arrays import Floats

_FEWEST_PIXELS = 12
_MOST_PIXELS = 20_000


def inverse_to_depth(inverse: Floats, known: Floats) -> Floats | None:
    """Fit inverse depth of unknown scale and shift to depth that is known.

    Medians and spreads are matched, which outliers hardly move, and which never turns near into far.

    Args:
        inverse: (H, W), equal to a / depth + b for unknown a > 0 and b.
        known: (H, W) metres along z, NaN where unknown.

    Returns:
        (H, W) metres along z, or None if too few pixels have both.
    """
    both = np.flatnonzero(np.isfinite(inverse) & (known > 0) & (known < np.inf))
    if len(both) < _FEWEST_PIXELS:
        return None
    both = both[:: len(both) // _MOST_PIXELS + 1]
    (our_low, our_middle, our_high), (low, middle, high) = (
        np.quantile(values, (0.15, 0.5, 0.85))
        for values in (inverse.ravel()[both], 1 / known.ravel()[both])
    )
    if our_high <= our_low:
        return None
    gain = (high - low) / (our_high - our_low)
    return inverse_depth(np.float32(gain) * inverse + np.float32(middle - gain * our_middle))
