"""The light that reaches a surface, divided by pi, so that radiance is albedo times it."""

import math

from depth_perception.rendering.tracer.kernels.device_functions import (
    device_function,
    f32,
    shared_device_function,
)
from depth_perception.rendering.tracer.kernels.patterns import sky_colour
from depth_perception.rendering.tracer.kernels.sampling import draw, on_sphere
from depth_perception.rendering.tracer.kernels.surfaces import Surface, surface_at
from depth_perception.rendering.tracer.kernels.traversal import FAR, trace
from depth_perception.rendering.tracer.kernels.vectors import (
    ZERO,
    Vector,
    add,
    add_scaled,
    dot,
    greater,
    grey,
    lesser,
    load,
    mean,
    multiply,
    normalise,
    saturate,
    scale,
    subtract,
)
from depth_perception.rendering.tracer.records import Geometry, Record, Scratch, World
from depth_perception.utils.arrays import Array

_SUN_RADIUS = f32(0.006)
_MOST_PANES = 3


@device_function
def lamplight(
    geometry: Geometry, lights: Array, scratch: Scratch, surface: Surface, rays: int, offset: float
) -> Vector:
    """Lamps are picked in proportion to what each would give unshadowed, so only shadows add noise."""
    point, normal, state = surface.position, surface.normal, scratch.random_state
    total = ZERO
    for index in range(len(lights)):
        light = lights[index]
        total = add_scaled(total, load(light.power), _unshadowed(light, point, normal))
    if not mean(total) > 0.0:
        return ZERO
    chosen, passed, lit = -1, 0.0, 0.0
    for ray in range(rays):
        target = (f32(ray) + offset) / f32(rays) * mean(total)
        while chosen < 0 or (passed <= target and chosen < len(lights) - 1):
            chosen += 1
            passed += mean(load(lights[chosen].power)) * _unshadowed(lights[chosen], point, normal)
        jitter = 2.0 * draw(state) - 1.0, 2.0 * draw(state) - 1.0, 2.0 * draw(state) - 1.0
        source = add(load(lights[chosen].centre), multiply(load(lights[chosen].spread), jitter))
        if trace(geometry, scratch.stack, point, subtract(source, point), 0.999, True).instance < 0:
            lit += 1.0
    return scale(total, lit / f32(rays))


@device_function
def sunlight(geometry: Geometry, weather: Record, scratch: Scratch, surface: Surface) -> float:
    """As a share of the sun's power."""
    facing = dot(surface.normal, load(weather.sun))
    if facing <= 0.0 or mean(load(weather.sun_power)) <= 0.0:
        return 0.0
    jitter = on_sphere(draw(scratch.random_state), draw(scratch.random_state))
    towards = add_scaled(load(weather.sun), jitter, _SUN_RADIUS)
    shadow = trace(geometry, scratch.stack, surface.position, towards, FAR, True)
    return facing if shadow.instance < 0 else 0.0


@shared_device_function
def radiance(
    world: World,
    weather: Record,
    scratch: Scratch,
    origin: Vector,
    direction: Vector,
    bounces: int,
    is_specular: bool,
) -> Vector:
    """What arrives along a ray. Ambient light stands in for the bounces after the last.

    Only a specular ray counts the glow of lamps; `lamplight` has that for diffuse ones.
    """
    total, weight, panes, state = ZERO, grey(1.0), 0, scratch.random_state
    while bounces > 0:
        hit = trace(world.geometry, scratch.stack, origin, direction, FAR, False)
        if hit.instance < 0:
            sky = sky_colour(weather, direction) if weather.is_outdoors else ZERO
            return add(total, multiply(weight, sky))
        blur = hit.distance * (0.005 if is_specular else 0.2)
        surface = surface_at(world, origin, direction, hit, blur)
        if surface.is_glass and panes < _MOST_PANES:
            origin, panes = behind(surface), panes + 1
            continue
        bounces -= 1
        if weather.is_outdoors:
            sun = sunlight(world.geometry, weather, scratch, surface)
            light = scale(load(weather.sun_power), sun)
        else:
            light = lamplight(world.geometry, world.lights, scratch, surface, 1, draw(state))
        # Little ambient light gets into narrow gaps.
        openness = 1.0 if is_specular else saturate(0.15 + hit.distance)
        light = add_scaled(light, load(weather.ambient), 0.3 * openness if bounces else openness)
        leaving = add(multiply(surface.albedo, light), surface.emission if is_specular else ZERO)
        total, weight = add(total, multiply(weight, leaving)), multiply(weight, surface.albedo)
        direction = diffuse_direction(surface.flat_normal, draw(state), draw(state))
        origin, is_specular = surface.position, False
    return total


@device_function
def highlights(lights: Array, surface: Surface, heading: Vector) -> float:
    """The lamps' GGX highlights seen along `heading`, as a share of the diffuse light they give."""
    total, weights = 0.0, 1e-9
    alpha, facing = (
        surface.roughness * surface.roughness,
        greater(-dot(heading, surface.normal), 0.0),
    )
    for index in range(len(lights)):
        light = lights[index]
        to_light, spread = subtract(load(light.centre), surface.position), load(light.spread)
        weight = mean(load(light.power)) * _unshadowed(light, surface.position, surface.normal)
        cosine = dot(normalise(subtract(normalise(to_light), heading)), surface.normal)
        apparent_size = 0.25 * dot(spread, spread) / (dot(to_light, to_light) + 0.01)
        width = 0.003 + alpha * alpha + apparent_size
        lobe = cosine * cosine * (lesser(width, 1.0) - 1.0) + 1.0
        total += weight * width / (4.0 * lobe * lobe * (0.25 + 0.75 * cosine * cosine * facing))
        weights += weight
    return total / weights


@device_function
def diffuse_direction(normal: Vector, a: float, b: float) -> Vector:
    """Spreads the unit square over the hemisphere, weighted by the cosine."""
    return normalise(add_scaled(on_sphere(a, b), normal, 1.001))


@device_function
def behind(pane: Surface) -> Vector:
    return add_scaled(pane.position, pane.flat_normal, -1e-3)


@device_function
def _unshadowed(light: Record, point: Vector, normal: Vector) -> float:
    """The share of a lamp's power that would reach the point. Outside its room, that is a tenth."""
    to_light, spread, axis = (
        subtract(load(light.centre), point),
        load(light.spread),
        load(light.normal),
    )
    squared = dot(to_light, to_light) + dot(spread, spread) + 0.15
    inverse = 1.0 / math.sqrt(squared)
    beam = 0.06 + greater(-dot(axis, to_light) * inverse, 0.0) if dot(axis, axis) > 0.0 else 1.0
    reach = 0.4 * dot((abs(normal[0]), abs(normal[1]), abs(normal[2])), spread)
    x, y, _ = point
    outside = greater(greater(light.x0 - x, x - light.x1), greater(light.y0 - y, y - light.y1))
    share = greater(dot(normal, to_light) + reach, 0.0) * inverse * beam / squared
    return 0.1 * share if outside > 0.1 else share
