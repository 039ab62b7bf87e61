"""Colours of textures, of materials that repeat at their real size, and of the sky."""

from depth_perception.rendering.tracer.kernels.device_functions import device_function, f32
from depth_perception.rendering.tracer.kernels.sampling import lattice, value_noise
from depth_perception.rendering.tracer.kernels.vectors import (
    Vector,
    add_scaled,
    floor,
    fraction,
    greater,
    grey,
    lesser,
    load,
    mean,
    mix,
    multiply,
    normalise,
    saturate,
    scale,
)
from depth_perception.rendering.tracer.records import NO_TEXTURE, Pattern, Record, Textures
from depth_perception.utils.arrays import Array


@device_function
def texture_colour(textures: Textures, index: int, u: float, v: float, blur: float) -> Vector:
    """Linear colour at (u, v), v up, from the mip level whose texels are about `blur` wide."""
    start, side = textures.table[index].start, textures.table[index].side
    while side > 1 and blur * f32(side) > 2.0:
        start, side = start + side * side, side >> 1
    x, y = fraction(u) * f32(side) - 0.5, fraction(-v) * f32(side) - 0.5
    left, right = floor(x) & side - 1, floor(x) + 1 & side - 1
    top, bottom = start + (floor(y) & side - 1) * side, start + (floor(y) + 1 & side - 1) * side
    texels = textures.texels
    upper = mix(_texel(texels, top + left), _texel(texels, top + right), fraction(x))
    lower = mix(_texel(texels, bottom + left), _texel(texels, bottom + right), fraction(x))
    encoded = scale(mix(upper, lower, fraction(y)), 1.0 / 255.0)
    # A cubic that is close to sRGB's curve.
    return multiply(multiply(encoded, encoded), add_scaled(grey(0.75), encoded, 0.25))


@device_function
def tiled_colour(
    textures: Textures, material: Record, u: float, v: float, blur: float, seed: int
) -> Vector:
    """`u`, `v` and `blur` are metres."""
    colour = load(material.colour)
    if material.pattern != Pattern.PLAIN:
        colour, u, v = _patterned(material, u, v, blur, seed)
    if material.texture != NO_TEXTURE:
        size = material.texture_size
        texture = texture_colour(textures, material.texture, u / size, v / size, blur / size)
        colour = multiply(colour, texture)
    mottle, strength, frequency = 1.0, 0.09, 1.5
    while frequency < 400.0 and blur * frequency < 1.0 and blur < 0.05:
        noise = value_noise(u * frequency, v * frequency, 3) - 0.5
        mottle += noise * strength * saturate(2.0 - 2.0 * blur * frequency)
        strength *= 1.8 if material.roughness > 0.85 else 0.8
        frequency *= 6.0
    return scale(colour, mottle)


@device_function
def sky_colour(weather: Record, direction: Vector) -> Vector:
    x, y, z = normalise(direction)
    up = greater(z, 0.0)
    cloud = 0.0
    for frequency, weight in ((1.0, 0.55), (2.7, 0.3), (8.0, 0.15)):
        stretch = frequency / (up + 0.15)
        cloud += weight * value_noise(x * stretch, y * stretch, int(weather.seed))
    white = grey(mean(load(weather.sky)) * 1.5)
    clear = mix(white, load(weather.sky), saturate(0.3 + up * 2.0))
    cover = saturate((cloud + weather.cloud - 1.0) * 4.0)
    return mix(clear, scale(white, 1.5 - 0.7 * cloud), cover)


@device_function
def _texel(texels: Array, index: int) -> Vector:
    packed = texels[index]
    return f32(packed & 255), f32(packed >> 8 & 255), f32(packed >> 16 & 255)


@device_function
def _patterned(
    material: Record, u: float, v: float, blur: float, seed: int
) -> tuple[Vector, float, float]:
    """The pattern's colour, and the place in the material's texture that shows there."""
    pattern, rows, columns = material.pattern, v / material.cell_v, u / material.cell_u
    row = floor(rows)
    if pattern == Pattern.PLANKS:
        columns += lattice(row, 0, 1)
    elif pattern == Pattern.BRICKS:
        columns += 0.5 * f32(row)
    column = floor(columns)
    chance = lattice(column, row, 2)
    to_side = (0.5 - abs(fraction(columns) - 0.5)) * material.cell_u
    if pattern == Pattern.BOOKS:
        return _book_spine(column, to_side, material.cell_u, v, seed), u, v
    if pattern == Pattern.CHECKS:
        shade = material.gap_shade if row + column & 1 else 1.0
    elif pattern == Pattern.STRIPES:
        shade = material.gap_shade if column & 1 else 1.0
    elif pattern == Pattern.PRINT:
        is_text = lattice(row // 4, column // 24, seed) > 0.3
        is_ink = is_text and fraction(rows) < 0.5 and chance > 0.2
        shade = 0.8 if blur > material.cell_v else material.gap_shade if is_ink else 1.0
    else:
        to_joint = lesser(to_side, (0.5 - abs(fraction(rows) - 0.5)) * material.cell_v)
        width = greater(material.gap, blur)
        joint = saturate(1.5 - 2.0 * to_joint / width) * material.gap / width
        variation = (chance - 0.5) * (0.12 if pattern == Pattern.TILES else 0.5)
        shade = (1.0 + variation) * (1.0 + (material.gap_shade - 1.0) * joint)
        # Each piece shows its own part of the texture, with the grain lengthways.
        u, v = v + 31.0 * chance, u + 7.0 * chance
    return scale(load(material.colour), shade), u, v


@device_function
def _book_spine(book: int, to_side: float, width: float, v: float, seed: int) -> Vector:
    red, blue = lattice(book, 1, seed), lattice(book, 2, seed)
    green = (red + blue) * (0.15 + 0.4 * lattice(book, 3, seed))
    hue = red, green, 0.8 * blue * (1.0 - 0.8 * red)
    tint = mix(grey(lattice(book, 0, seed)), hue, lattice(book, 4, seed))
    colour = scale(multiply(tint, tint), 0.2 if to_side < 0.001 else 0.9)
    is_title = to_side > 0.25 * width and value_noise(f32(book) * 7.0, v * 14.0, seed) > 0.55
    if is_title and lattice(book, int(v * 170.0), seed) > 0.35:
        return grey(0.03 if mean(colour) > 0.25 else 0.7)
    return colour
