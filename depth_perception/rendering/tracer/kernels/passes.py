"""The three passes over a picture, each written for one light sample of two by two pixels.

Light is costly and smooth, so `shade` finds it at half the picture's size and `smooth` denoises it.
`resolve` then multiplies it by the surfaces' colour, which it finds for each pixel with its depth.
"""

import math
from enum import IntEnum

from depth_perception.rendering.tracer.kernels.device_functions import (
    device_function,
    f32,
    shared_device_function,
)
from depth_perception.rendering.tracer.kernels.lighting import (
    behind,
    diffuse_direction,
    highlights,
    lamplight,
    radiance,
    sunlight,
)
from depth_perception.rendering.tracer.kernels.patterns import sky_colour
from depth_perception.rendering.tracer.kernels.sampling import on_sphere, scramble
from depth_perception.rendering.tracer.kernels.surfaces import reflectance, surface_at
from depth_perception.rendering.tracer.kernels.traversal import FAR, trace
from depth_perception.rendering.tracer.kernels.vectors import (
    ZERO,
    Vector,
    add,
    add_scaled,
    cap,
    dot,
    floor,
    fraction,
    greater,
    lesser,
    load,
    mean,
    multiply,
    normalise,
    reflect,
    saturate,
    scale,
    store,
    subtract,
)
from depth_perception.rendering.tracer.records import Images, Record, Scratch, World
from depth_perception.utils.arrays import Array

Place = tuple[int, int, int]
"""A light sample's view, row and column."""

_TAP_WEIGHTS = (f32(1), f32(0.7408), f32(0.3012))
_GLOSSY_ROUGHNESS = f32(0.5)
_EDGE_AFFINITY = f32(0.3)
_EDGE_RAYS = 4
_SKY_DEPTH = f32(math.inf)


class Pass(IntEnum):
    SHADE = 0
    SMOOTH = 1
    RESOLVE = 2


Task = tuple[int, int, int]
"""A pass, the light paths for each sample, and the filter's step."""


@device_function
def run_pass(
    task: Task, world: World, views: Array, images: Images, scratch: Scratch, place: Place
) -> None:
    which, paths, step = task
    if which == Pass.SHADE:
        shade(world, views[place[0]], images, scratch, place, paths)
    elif which == Pass.SMOOTH:
        smooth(images, place, paths, step)
    else:
        resolve(world, views[place[0]], images, scratch, place)


@shared_device_function
def shade(
    world: World, view: Record, images: Images, scratch: Scratch, place: Place, paths: int
) -> None:
    """Fill `samples` and `light`. With no `paths` the light is direct only, as a preview needs."""
    (number, row, column), (_, height, width) = place, images.samples.shape
    sample, light, weather = images.samples[place], images.light[place], view.weather
    scratch.random_state[0] = scramble((number * height + row) * width + column) + int(weather.seed)
    x, y = f32(column), f32(row)
    ray = _camera_ray(view, width, height, x, y)
    hit = trace(world.geometry, scratch.stack, load(view.eye), ray, FAR, False)
    sample.depth, sample.instance = hit.distance, hit.instance
    if hit.instance < 0:
        return
    surface = surface_at(world, load(view.eye), ray, hit, 1.0)
    sample.label = world.geometry.instances[hit.instance].label
    store(sample.point, scale(ray, hit.distance))
    store(sample.normal, surface.normal)

    # Neighbours take evenly spread samples, which the filter then averages.
    a, b = fraction(x * 0.7548777 + y * 0.5698403), fraction(x * 0.3819660 + y * 0.2134116)
    direct = lamplight(world.geometry, world.lights, scratch, surface, greater(paths, 1) + 1, a)
    store(light.direct, direct)
    if paths == 0:
        return
    light.sun = sunlight(world.geometry, weather, scratch, surface)
    indirect, ambient, start = ZERO, mean(load(weather.ambient)), surface.position
    for path in range(paths):
        turn = fraction(b + f32(path) * 0.618034)
        bounce = diffuse_direction(surface.normal, (f32(path) + a) / f32(paths), turn)
        if dot(bounce, surface.flat_normal) < 0.0:
            bounce = reflect(bounce, surface.flat_normal)
        arriving = radiance(world, weather, scratch, start, bounce, 1 if path else 2, False)
        indirect = add_scaled(indirect, cap(arriving, 14.0 * ambient), 1.0 / f32(paths))
    store(light.indirect, indirect)

    heading, roughness = normalise(ray), surface.roughness
    share, shine = reflectance(surface, heading), highlights(world.lights, surface, heading)
    mirrored = scale(direct, shine * lesser(surface.specular, 0.2) * saturate(5.0 * roughness))
    if roughness < _GLOSSY_ROUGHNESS:
        facet = normalise(add_scaled(surface.normal, on_sphere(a, b), roughness * roughness))
        bounce = reflect(heading, facet)
        if dot(bounce, surface.flat_normal) <= 0.0:
            bounce = reflect(heading, surface.normal)
        arriving = radiance(world, weather, scratch, start, bounce, 1, True)
        brightest = ambient * greater(80.0 - 300.0 * roughness, 10.0)
        mirrored = add_scaled(mirrored, cap(arriving, brightest), share)
    else:
        mirrored = add_scaled(mirrored, indirect, 0.4 * share)
    if surface.is_glass:
        arriving = radiance(world, weather, scratch, behind(surface), heading, 1, True)
        mirrored = add_scaled(mirrored, arriving, 0.8 * (1.0 - share))
    store(light.mirrored, mirrored)
    light.roughness = 0.0 if surface.is_glass else roughness


@shared_device_function
def smooth(images: Images, place: Place, paths: int, step: int) -> None:
    """From `light` to `filtered`: an edge-aware filter of 5x5 taps that are `step` samples apart."""
    (number, row, column), (_, height, width) = place, images.samples.shape
    sample, own, out = images.samples[place], images.light[place], images.filtered[place]
    if sample.instance < 0:
        return
    point, normal = load(sample.point), load(sample.normal)
    direct, indirect, mirrored = load(own.direct), load(own.indirect), load(own.mirrored)
    direct_level, indirect_level, sun = mean(direct), mean(indirect), own.sun
    direct_total = indirect_total = mirrored_total = sun_total = 1.0
    # Wider steps average only light that is alike, which keeps contact shadows.
    tolerance = 100.0 if step == 1 else 1.1 / (f32(step * step) * math.sqrt(f32(paths))) + 0.02
    mirror_blur = saturate((0.6 + 14.0 * own.roughness) / f32(step) - 0.35)
    for down in range(-2, 3):
        for across in range(-2, 3):
            y, x = row + down * step, column + across * step
            if (down == 0 and across == 0) or not (0 <= y < height and 0 <= x < width):
                continue
            weight = _affinity(point, normal, sample.depth, images.samples[number, y, x])
            if weight < 1e-6:
                continue
            weight *= _TAP_WEIGHTS[abs(down)] * _TAP_WEIGHTS[abs(across)]
            other = images.light[number, y, x]
            if step <= 2:
                share = weight * _likeness(mean(load(other.direct)), direct_level, 0.6 * tolerance)
                direct = add_scaled(direct, load(other.direct), share)
                direct_total += share
            share = weight * _likeness(mean(load(other.indirect)), indirect_level, 1.5 * tolerance)
            indirect = add_scaled(indirect, load(other.indirect), share)
            indirect_total += share
            if abs(other.roughness - own.roughness) < 0.02:
                mirrored = add_scaled(mirrored, load(other.mirrored), weight * mirror_blur)
                mirrored_total += weight * mirror_blur
            if step == 1:
                sun += other.sun * weight * weight * weight
                sun_total += weight * weight * weight
    store(out.direct, scale(direct, 1.0 / direct_total))
    store(out.indirect, scale(indirect, 1.0 / indirect_total))
    store(out.mirrored, scale(mirrored, 1.0 / mirrored_total))
    out.sun, out.roughness = sun / sun_total, own.roughness


@shared_device_function
def resolve(world: World, view: Record, images: Images, scratch: Scratch, place: Place) -> None:
    """Fill `colour`, `depth` and `labels`. Only colour gets more rays at an edge: depth never mixes."""
    number, row, column = place
    for corner in range(4):
        right, lower = corner & 1, corner >> 1
        x, y = f32(column) - 0.25 + 0.5 * f32(right), f32(row) - 0.25 + 0.5 * f32(lower)
        total, depth, label, affinity = _look(world, view, images, scratch, number, x, y)
        if affinity < _EDGE_AFFINITY:
            dx, dy = 0.07, 0.21
            for _ in range(_EDGE_RAYS):
                total = add(total, _look(world, view, images, scratch, number, x + dx, y + dy)[0])
                dx, dy = -dy, dx
            total = scale(total, 1.0 / f32(_EDGE_RAYS + 1))
        pixel = number, 2 * row + lower, 2 * column + right
        store(images.colour[pixel], total)
        images.depth[pixel], images.labels[pixel] = depth, label


@shared_device_function
def _look(
    world: World, view: Record, images: Images, scratch: Scratch, number: int, x: float, y: float
) -> tuple[Vector, float, int, float]:
    """One ray's colour, depth and label, and its least affinity to the light samples around it."""
    _, height, width = images.samples.shape
    eye, weather, ray = load(view.eye), view.weather, _camera_ray(view, width, height, x, y)
    hit, least = trace(world.geometry, scratch.stack, eye, ray, FAR, False), 1.0
    if hit.instance < 0:
        for corner in range(4):
            if images.samples[_neighbour(number, width, height, x, y, corner)].instance >= 0:
                least = 0.0
        return sky_colour(weather, ray), _SKY_DEPTH, 0, least
    surface = surface_at(world, eye, ray, hit, hit.distance / (2.0 * view.focal))
    point = subtract(surface.position, eye)
    diffuse, mirrored, total = scale(load(weather.ambient), 1e-12), ZERO, 1e-12
    for corner in range(4):
        place = _neighbour(number, width, height, x, y, corner)
        sample, light = images.samples[place], images.light[place]
        affinity = _affinity(point, surface.normal, hit.distance, sample)
        least = lesser(least, affinity if sample.instance == hit.instance else 0.0)
        if sample.instance >= 0:
            across = fraction(x) if corner & 1 else 1.0 - fraction(x)
            down = fraction(y) if corner >> 1 else 1.0 - fraction(y)
            weight = (affinity + 1e-5) * across * down + 1e-9
            arriving = add(load(light.direct), load(light.indirect))
            arriving = add_scaled(arriving, load(weather.sun_power), light.sun)
            diffuse = add_scaled(diffuse, arriving, weight)
            mirrored, total = add_scaled(mirrored, load(light.mirrored), weight), total + weight
    matte = 0.15 if surface.is_glass else 1.0 - reflectance(surface, normalise(ray))
    reflected = add_scaled(mirrored, multiply(surface.albedo, diffuse), matte)
    colour = add_scaled(surface.emission, reflected, 1.0 / total)
    label = int(world.geometry.instances[hit.instance].label)
    return cap(colour, 20.0 * mean(load(weather.ambient))), hit.distance, label, least


@device_function
def _camera_ray(view: Record, width: int, height: int, x: float, y: float) -> Vector:
    """It has unit length along the optical axis, so that distance along it is depth."""
    right, down = x + 0.5 - 0.5 * f32(width), y + 0.5 - 0.5 * f32(height)
    ray = add_scaled(load(view.forward), load(view.right), right / view.focal)
    return add_scaled(ray, load(view.down), down / view.focal)


@device_function
def _neighbour(number: int, width: int, height: int, x: float, y: float, corner: int) -> Place:
    row, column = floor(y) + (corner >> 1), floor(x) + (corner & 1)
    return number, lesser(greater(row, 0), height - 1), lesser(greater(column, 0), width - 1)


@device_function
def _affinity(point: Vector, normal: Vector, depth: float, sample: Record) -> float:
    """From 0 to 1: how well the light found for `sample` suits a point, by its plane and normal."""
    cosine = dot(normal, load(sample.normal))
    # The eighth power of a smaller cosine could be subnormal, which is slow.
    if sample.instance < 0 or cosine < 0.05:
        return 0.0
    off_plane = dot(subtract(load(sample.point), point), normal) / (0.003 + 0.004 * depth)
    squared, fourth = off_plane * off_plane, cosine * cosine * cosine * cosine
    return fourth * fourth / (1.0 + squared * (1.0 + squared))


@device_function
def _likeness(a: float, b: float, tolerance: float) -> float:
    """Near 1 for two amounts of light that differ by less than `tolerance` of their sum."""
    difference = (a - b) / (tolerance * (a + b) + 1e-4)
    return 1.0 / (1.0 + difference * difference)
