"""Three-vectors and colours as tuples of float32, which stay in registers."""

import math
from typing import TypeVar

from depth_perception.rendering.tracer.kernels.device_functions import device_function, f32
from depth_perception.rendering.tracer.records import Record

Vector = tuple[float, float, float]
Number = TypeVar("Number", int, float)

ZERO = (f32(0), f32(0), f32(0))
PI = f32(math.pi)


@device_function
def load(field: Record) -> Vector:
    return field.x, field.y, field.z


@device_function
def store(field: Record, a: Vector) -> None:
    field.x, field.y, field.z = a


@device_function
def grey(level: float) -> Vector:
    return level, level, level


@device_function
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@device_function
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@device_function
def multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@device_function
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@device_function
def add_scaled(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@device_function
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@device_function
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@device_function
def normalise(a: Vector) -> Vector:
    return scale(a, 1.0 / math.sqrt(dot(a, a) + 1e-30))


@device_function
def reflect(direction: Vector, normal: Vector) -> Vector:
    return add_scaled(direction, normal, -2.0 * dot(direction, normal))


@device_function
def mix(a: Vector, b: Vector, share_of_b: float) -> Vector:
    return add_scaled(a, subtract(b, a), share_of_b)


@device_function
def mean(a: Vector) -> float:
    return (a[0] + a[1] + a[2]) / 3.0


@device_function
def cap(colour: Vector, brightest: float) -> Vector:
    return scale(colour, brightest / greater(mean(colour), brightest))


@device_function
def lesser(a: Number, b: Number) -> Number:
    """Numba 0.68 cannot compile `min` and `max` for CUDA."""
    return a if a < b else b


@device_function
def greater(a: Number, b: Number) -> Number:
    return a if a > b else b


@device_function
def floor(value: float) -> int:
    """`math.floor` would be a call into the C library."""
    whole = int(value)
    return whole - 1 if value < f32(whole) else whole


@device_function
def fraction(value: float) -> float:
    return value - f32(floor(value))


@device_function
def saturate(value: float) -> float:
    return lesser(greater(value, 0.0), 1.0)
