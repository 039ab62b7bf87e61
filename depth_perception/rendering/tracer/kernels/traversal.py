"""Casting one ray through the scene's instances and their triangles."""

from typing import NamedTuple

from depth_perception.rendering.tracer.bvh import MOST_DEPTH
from depth_perception.rendering.tracer.kernels.device_functions import (
    device_function,
    f32,
    shared_device_function,
)
from depth_perception.rendering.tracer.kernels.vectors import (
    ZERO,
    Vector,
    add,
    cross,
    dot,
    greater,
    lesser,
    load,
    multiply,
    subtract,
)
from depth_perception.rendering.tracer.records import (
    LEAF_BITS,
    UNIT_BOX,
    Geometry,
    Mapping,
    Record,
)
from depth_perception.utils.arrays import Array

FAR = f32(1e9)
STACK_SIZE = 2 * MOST_DEPTH + 2

# Marks on the stack, which no leaf's number can equal.
_DONE, _LEAVE_MODEL = -(2**31) + 1, -(2**31) + 2
_LEAF_COUNT = (1 << LEAF_BITS) - 1


class Hit(NamedTuple):
    distance: float
    """In lengths of the ray's direction."""
    u: float
    v: float
    instance: int
    """-1 if nothing was hit."""
    face: int
    """-1 on a box."""


@shared_device_function
def trace(
    geometry: Geometry,
    stack: Array,
    origin: Vector,
    direction: Vector,
    limit: float,
    is_shadow: bool,
) -> Hit:
    """The nearest hit. A shadow ray stops at any, and passes through lamps and glass."""
    hit = Hit(limit, 0.0, 0.0, -1, -1)
    stack[0], waiting, node, inside = _DONE, 1, 0, -1
    world_inverse = _reciprocal(direction)
    nodes, start, along, inverse = geometry.scene_nodes, origin, direction, world_inverse
    while True:
        shift = multiply(start, inverse)
        while node >= 0:
            pair = nodes[node]
            left_in, left_out = _slabs(
                load(pair.left_box.low), load(pair.left_box.high), shift, inverse
            )
            right_in, right_out = _slabs(
                load(pair.right_box.low), load(pair.right_box.high), shift, inverse
            )
            meets_left = greater(left_in, 0.0) <= lesser(left_out, hit.distance)
            meets_right = greater(right_in, 0.0) <= lesser(right_out, hit.distance)
            if meets_left and meets_right:
                node = pair.left if left_in <= right_in else pair.right
                stack[waiting] = pair.right if left_in <= right_in else pair.left
                waiting += 1
            elif meets_left or meets_right:
                node = pair.left if meets_left else pair.right
            else:
                waiting -= 1
                node = stack[waiting]
        if node == _DONE:
            return hit
        first = ~node >> LEAF_BITS
        if node == _LEAVE_MODEL:
            nodes, start, along, inverse = geometry.scene_nodes, origin, direction, world_inverse
            inside = -1
        elif inside >= 0:
            for face in range(first, first + (~node & _LEAF_COUNT)):
                distance, u, v = _meet_triangle(geometry.triangles[face], start, along)
                if 0.0 < distance < hit.distance:
                    hit = Hit(distance, u, v, inside, face)
        elif not is_shadow or _casts_shadow(geometry.instances[first].material):
            instance = geometry.instances[first]
            model_start = add(to_model(instance, origin), load(instance.offset))
            model_along = to_model(instance, direction)
            if instance.root != UNIT_BOX:
                nodes, start, along = geometry.model_nodes, model_start, model_along
                inverse, inside, node = _reciprocal(along), first, instance.root
                stack[waiting] = _LEAVE_MODEL
                waiting += 1
                continue
            distance = _meet_unit_box(model_start, model_along)
            if 0.0 < distance < hit.distance:
                hit = Hit(distance, 0.0, 0.0, first, -1)
        if is_shadow and hit.instance >= 0:
            return hit
        waiting -= 1
        node = stack[waiting]


@device_function
def to_model(instance: Record, direction: Vector) -> Vector:
    return (
        dot(load(instance.row0), direction),
        dot(load(instance.row1), direction),
        dot(load(instance.row2), direction),
    )


@device_function
def _casts_shadow(material: Record) -> bool:
    return material.emission <= 0.0 and material.mapping != Mapping.CLEAR


@device_function
def _reciprocal(a: Vector) -> Vector:
    return (
        1.0 / (a[0] if abs(a[0]) > 1e-12 else 1e-12),
        1.0 / (a[1] if abs(a[1]) > 1e-12 else 1e-12),
        1.0 / (a[2] if abs(a[2]) > 1e-12 else 1e-12),
    )


@device_function
def _slabs(low: Vector, high: Vector, shift: Vector, inverse: Vector) -> tuple[float, float]:
    """Where a ray enters and leaves a box; `shift` is the ray's origin times `inverse`."""
    a, b = subtract(multiply(low, inverse), shift), subtract(multiply(high, inverse), shift)
    return (
        greater(greater(lesser(a[0], b[0]), lesser(a[1], b[1])), lesser(a[2], b[2])),
        lesser(lesser(greater(a[0], b[0]), greater(a[1], b[1])), greater(a[2], b[2])),
    )


@device_function
def _meet_unit_box(origin: Vector, direction: Vector) -> float:
    low, high = subtract((-0.5, -0.5, 0.0), origin), subtract((0.5, 0.5, 1.0), origin)
    enter, leave = _slabs(low, high, ZERO, _reciprocal(direction))
    return FAR if enter > leave else enter if enter > 0.0 else leave


@device_function
def _meet_triangle(triangle: Record, origin: Vector, direction: Vector) -> Vector:
    """Moeller and Trumbore's test: the distance, FAR for a miss, and the barycentric u and v."""
    edge1, edge2 = load(triangle.edge1), load(triangle.edge2)
    offset = subtract(origin, load(triangle.corner))
    p, q = cross(direction, edge2), cross(offset, edge1)
    determinant = dot(edge1, p)
    if determinant == 0.0:
        return FAR, 0.0, 0.0
    u, v = dot(offset, p) / determinant, dot(direction, q) / determinant
    is_inside = u >= -1e-5 and v >= -1e-5 and u + v <= 1.00001
    return dot(edge2, q) / determinant if is_inside else FAR, u, v
