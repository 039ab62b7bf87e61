"""Random numbers and value noise from an integer hash, the same on every device."""

import math

from depth_perception.rendering.tracer.kernels.device_functions import device_function, f32
from depth_perception.rendering.tracer.kernels.vectors import PI, Vector, floor, greater
from depth_perception.utils.arrays import Array

_WORD = 0xFFFFFFFF
# Wellons's lowbias32. The second factor is 0x846CA68B as a signed word, so no product overflows.
_FIRST_FACTOR, _SECOND_FACTOR = 0x7FEB352D, -0x7B935975
_GOLDEN_STEP = 0x9E3779B9


@device_function
def scramble(value: int) -> int:
    word = value & _WORD
    word = (word ^ word >> 16) * _FIRST_FACTOR & _WORD
    word = (word ^ word >> 15) * _SECOND_FACTOR & _WORD
    return word ^ word >> 16


@device_function
def draw(random_state: Array) -> float:
    """The next number from 0 to 1."""
    random_state[0] = scramble(random_state[0] + _GOLDEN_STEP)
    return f32(random_state[0] >> 8) / 16777216.0


@device_function
def lattice(x: int, y: int, seed: int) -> float:
    """A number from 0 to 1 that is fixed for each point of a grid."""
    return f32(scramble(x * 73856093 ^ y * 19349663 ^ seed * 83492791) >> 8) / 16777216.0


@device_function
def value_noise(u: float, v: float, seed: int) -> float:
    x, y = floor(u), floor(v)
    across, up = u - f32(x), v - f32(y)
    across, up = across * across * (3.0 - 2.0 * across), up * up * (3.0 - 2.0 * up)
    below = lattice(x, y, seed) * (1.0 - across) + lattice(x + 1, y, seed) * across
    above = lattice(x, y + 1, seed) * (1.0 - across) + lattice(x + 1, y + 1, seed) * across
    return below * (1.0 - up) + above * up


@device_function
def on_sphere(a: float, b: float) -> Vector:
    """Spreads the unit square evenly over the unit sphere."""
    z = 1.0 - 2.0 * a
    radius = math.sqrt(greater(1.0 - z * z, 0.0))
    return radius * math.cos(2.0 * PI * b), radius * math.sin(2.0 * PI * b), z
