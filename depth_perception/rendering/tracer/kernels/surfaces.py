"""The shape and material of the surface at a ray's hit."""

import math
from typing import NamedTuple

from depth_perception import classes
from depth_perception.rendering.tracer.kernels.device_functions import (
    device_function,
    f32,
    shared_device_function,
)
from depth_perception.rendering.tracer.kernels.patterns import texture_colour, tiled_colour
from depth_perception.rendering.tracer.kernels.traversal import Hit, to_model
from depth_perception.rendering.tracer.kernels.vectors import (
    PI,
    ZERO,
    Vector,
    add,
    add_scaled,
    cross,
    dot,
    fraction,
    greater,
    lesser,
    load,
    multiply,
    normalise,
    saturate,
    scale,
)
from depth_perception.rendering.tracer.records import NO_TEXTURE, Mapping, Record, Textures, World

_WALL, _FLOOR, _CEILING = map(classes.NAMES.index, ("wall", "floor", "ceiling"))
_EDGE_RADIUS_M = f32(0.006)
_MOST_ALBEDO = f32(0.92)


class Surface(NamedTuple):
    position: Vector
    """Lifted a little, so that rays from it do not hit it again."""
    normal: Vector
    flat_normal: Vector
    """The facet's own. Both face the ray."""
    albedo: Vector
    emission: Vector
    roughness: float
    specular: float
    is_glass: bool


@shared_device_function
def surface_at(world: World, origin: Vector, direction: Vector, hit: Hit, blur: float) -> Surface:
    """`blur` is the width of the ray's footprint in metres."""
    instance = world.geometry.instances[hit.instance]
    material = instance.material
    point = add_scaled(origin, direction, hit.distance)
    local = add(to_model(instance, point), load(instance.offset))
    albedo, roughness, specular = load(material.colour), material.roughness, material.specular
    is_glass, is_own = material.mapping == Mapping.CLEAR, False
    if hit.face < 0:
        flat, smooth = _box_normals(instance, local)
    else:
        face, triangle = world.faces[hit.face], world.geometry.triangles[hit.face]
        part, across = world.parts[face.part], cross(load(triangle.edge1), load(triangle.edge2))
        flat, smooth = normalise(across), scale(load(face.normal0), 1.0 - hit.u - hit.v)
        smooth = add_scaled(
            add_scaled(smooth, load(face.normal1), hit.u), load(face.normal2), hit.v
        )
        is_own = material.mapping == Mapping.OWN or (
            material.mapping == Mapping.RECOLOUR and part.is_largest == 0
        )
        if is_own:
            albedo = _part_colour(world.textures, part, face, hit, across, blur)
            roughness, specular, is_glass = part.roughness, part.specular, part.is_glass != 0
    flat_normal = _normal_to_world(instance, flat, scale(direction, -1.0))
    normal = _normal_to_world(instance, smooth, flat_normal)
    if not (is_own or is_glass):
        heading = normalise(direction)
        blur /= math.sqrt(greater(-dot(heading, flat_normal), 0.02))
        # Boxes take a pattern from the world's origin, so that it runs on across a wall's pieces.
        anchored = to_model(instance, point) if hit.face < 0 else local
        albedo = _material_colour(world.textures, instance, local, anchored, flat, heading, blur)
    emission = ZERO
    if material.emission > 0.0:
        emission, albedo = scale(albedo, material.emission), scale(albedo, 0.05)
    return Surface(
        add_scaled(point, flat_normal, 3e-4 + 2e-5 * hit.distance),
        normal,
        flat_normal,
        (
            lesser(albedo[0], _MOST_ALBEDO),
            lesser(albedo[1], _MOST_ALBEDO),
            lesser(albedo[2], _MOST_ALBEDO),
        ),
        emission,
        roughness,
        specular,
        is_glass,
    )


@device_function
def reflectance(surface: Surface, heading: Vector) -> float:
    """Schlick's approximation, which fades on rough surfaces."""
    grazing = 1.0 - saturate(-dot(heading, surface.normal))
    fresnel = grazing * grazing * grazing * grazing * grazing
    gloss = 0.8 * saturate(1.0 - 2.0 * surface.roughness)
    return surface.specular + (1.0 - surface.specular) * fresnel * gloss


@device_function
def _box_normals(instance: Record, local: Vector) -> tuple[Vector, Vector]:
    """Flat and smooth. Edges are shaded as if rounded, except on walls, floors and ceilings."""
    size, height = load(instance.scale), local[2] - 0.5
    x, y, z = multiply((0.5 - abs(local[0]), 0.5 - abs(local[1]), 0.5 - abs(height)), size)
    flat = (1.0, 0.0, 0.0) if x < y and x < z else (0.0, 1.0, 0.0) if y < z else (0.0, 0.0, 1.0)
    if instance.label in (_WALL, _FLOOR, _CEILING):
        return flat, flat
    radius = lesser(_EDGE_RADIUS_M, 0.3 * lesser(lesser(size[0], size[1]), size[2]))
    rounded = (
        greater(radius - x, 0.0) * (size[0] if local[0] >= 0.0 else -size[0]),
        greater(radius - y, 0.0) * (size[1] if local[1] >= 0.0 else -size[1]),
        greater(radius - z, 0.0) * (size[2] if height >= 0.0 else -size[2]),
    )
    return flat, rounded if dot(rounded, rounded) > 0.0 else flat


@device_function
def _normal_to_world(instance: Record, normal: Vector, side: Vector) -> Vector:
    """Of unit length, and turned towards `side`."""
    turned = add_scaled(scale(load(instance.row0), normal[0]), load(instance.row1), normal[1])
    turned = normalise(add_scaled(turned, load(instance.row2), normal[2]))
    return scale(turned, -1.0) if dot(turned, side) < 0.0 else turned


@device_function
def _part_colour(
    textures: Textures, part: Record, face: Record, hit: Hit, across: Vector, blur: float
) -> Vector:
    """`across` is the cross product of the triangle's edges."""
    if part.texture == NO_TEXTURE:
        return load(part.colour)
    u1, v1 = face.uv1.u - face.uv0.u, face.uv1.v - face.uv0.v
    u2, v2 = face.uv2.u - face.uv0.u, face.uv2.v - face.uv0.v
    u, v = face.uv0.u + u1 * hit.u + u2 * hit.v, face.uv0.v + v1 * hit.u + v2 * hit.v
    per_metre = math.sqrt(abs(u1 * v2 - u2 * v1) / math.sqrt(dot(across, across) + 1e-30))
    return texture_colour(textures, part.texture, u, v, blur * per_metre)


@device_function
def _material_colour(
    textures: Textures,
    instance: Record,
    local: Vector,
    anchored: Vector,
    flat: Vector,
    heading: Vector,
    blur: float,
) -> Vector:
    """The instance's material, projected along whichever of the model's axes `flat` faces most."""
    material, size = instance.material, load(instance.scale)
    is_level = abs(flat[2]) > 0.6
    faces_x = not is_level and abs(flat[0]) > abs(flat[1])
    if material.mapping == Mapping.PICTURE:
        crop = material.texture_size
        u = 0.5 + crop * (local[1] if faces_x else local[0])
        v = 0.5 + crop * (local[1] if is_level else local[2] - 0.5)
        blur *= crop / (size[1] if faces_x else size[0])
    elif material.mapping == Mapping.VIEW:
        u = 2.0 * abs(fraction(math.atan2(heading[1], heading[0]) / PI) - 0.5)
        v, blur = 0.5 + 0.49 * heading[2], 0.002
    else:
        x, y, z = multiply(anchored, size)
        u, v = y if faces_x else x, y if is_level else z
        return tiled_colour(textures, material, u, v, blur, int(instance.seed))
    return multiply(load(material.colour), texture_colour(textures, material.texture, u, v, blur))
