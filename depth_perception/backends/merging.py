"""A guess from colour, put under a sensor's depth."""

import numpy as np

from depth_perception.frame import UNCALIBRATED_SIGMA, Estimate
from depth_perception.geometry.alignment import inverse_to_depth
from depth_perception.geometry.units import inverse_depth


def merge_with_sensor(guess: Estimate, sensor: Estimate) -> Estimate:
    """Measured pixels stand. The holes take the guess, at the scale that the measurements give it."""
    if guess.problem:
        if not sensor.measured.any():
            return guess
        warning = f"holes are left open, since {guess.problem}"
        return sensor.updated(warning=warning, network_maps=guess.network_maps)
    shape = guess.depth if guess.relative is None else guess.relative
    fitted = inverse_to_depth(inverse_depth(shape), sensor.depth)
    depth = np.where(sensor.measured, sensor.depth, guess.depth if fitted is None else fitted)
    sigma = np.float32(UNCALIBRATED_SIGMA) if guess.sigma is None else guess.sigma
    return guess.updated(
        depth=depth,
        measured=sensor.measured,
        relative=None,
        sigma=sensor.sigma_after_filling(depth, sigma),
    )
