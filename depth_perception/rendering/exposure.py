"""Linear light to the picture that a camera on automatic would take."""

import numpy as np

from depth_perception.utils.arrays import Bytes, Floats


def expose(radiance: Floats, random: np.random.Generator) -> Bytes:
    """HxWx3, with a random exposure, white balance, highlight roll-off and gamma."""
    radiance = np.nan_to_num(radiance, nan=0, posinf=0, neginf=0).clip(0)
    coarse = radiance[::4, ::4]
    # Lamps and windows count for little in the metering.
    metered = coarse.clip(max=2.2 * coarse.mean()).mean(axis=(0, 1)) + 1e-4
    level, bright = metered.mean(), np.quantile(coarse.mean(axis=2), 0.85) + 1e-4
    gain = min(random.uniform(0.19, 0.46) / level, random.uniform(0.6, 1.3) / bright)
    white_balance = (level / metered) ** random.uniform(0.1, 0.6)
    exposed, knee = radiance * (gain * white_balance).astype(np.float32), random.uniform(1.5, 4)
    compressed = (1.08 * exposed / (1 + exposed**knee) ** (1 / knee)).clip(max=1)
    return (255 * compressed ** (1 / random.uniform(1.8, 2.3))).round().astype(np.uint8)
