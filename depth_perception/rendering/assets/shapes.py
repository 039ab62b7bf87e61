"""Procedural meshes: cylinders, cables, curtains, cushions, crumpled cloth and open crates."""

from collections.abc import Iterator, Sequence

import numpy as np

from depth_perception.geometry.mesh import Mesh
from depth_perception.utils.arrays import Array, Floats

_VARIANTS = 16


def all_shapes() -> Iterator[tuple[str, Mesh]]:
    """Each with its group, centred and standing on z = 0."""
    random = np.random.default_rng(0)
    crate = [(0, 0), (0.9, 0), (1, 1), (0.94, 1), (0.85, 0.05), (0, 0.05)]
    shapes = [
        ("cylinder", lathe([(0, 0), (1, 0), (1, 1), (0, 1)])),
        ("shade", lathe([(1, 0), (0.65, 1)])),
        ("dome", lathe([(np.sin(a), -np.cos(a)) for a in np.linspace(0, np.pi / 2, 6)])),
        ("crate", lathe(crate, sides=4, phase=np.pi / 4)),
    ]
    for make in (cable, curtain, cushion, cloth, duvet, vessel):
        shapes += [(make.__name__, make(random)) for _ in range(_VARIANTS)]
    return ((group, standing(mesh)) for group, mesh in shapes)


def standing(mesh: Mesh) -> Mesh:
    """Moved so that the centre of its bounding box's base is the origin."""
    low, high = mesh.bounds
    base = np.append((low[:2] + high[:2]) / 2, low[2])
    return Mesh(mesh.vertices - base, mesh.triangles)


def lathe(profile: Sequence[tuple[float, float]], sides: int = 20, phase: float = 0.0) -> Mesh:
    """A profile of radii and heights, turned about z."""
    radius, z = np.array(profile, float).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, sides + 1) + phase
    return _sheet(*np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z))


def cable(random: np.random.Generator) -> Mesh:
    """At its real size."""
    t, up = np.linspace(0, 1, 90), np.array([0, 0, 1])
    heading = 2.5 * _ripples(random, t, 0, 7)
    step, radius = random.uniform(0.006, 0.03), random.uniform(0.002, 0.005)
    along = np.stack([np.cos(heading), np.sin(heading), 0 * t], 1)
    lift = 0.01 * np.maximum(_ripples(random, t, 0, 12), 0)
    centre = np.cumsum(along, 0) * step + np.outer(lift, up)
    angle = np.linspace(0, 2 * np.pi, 6)[:, None]
    ring = np.cross(along, up)[:, None] * np.cos(angle) + np.sin(angle) * up
    return _sheet(*np.moveaxis(centre[:, None] + radius * ring, -1, 0))


def curtain(random: np.random.Generator) -> Mesh:
    u, v = np.meshgrid(np.linspace(0, 1, 90), np.linspace(0, 1, 5))
    folds = np.sin(u * random.uniform(35, 65) + 1.2 * _ripples(random, u, v * 0.2, 8))
    return _sheet(u, folds * (1 - 0.4 * v), v)


def cushion(random: np.random.Generator) -> Mesh:
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 33), np.linspace(-np.pi / 2, np.pi / 2, 13))
    circle = np.cos(around).round(9), np.sin(around).round(9)
    x, y = (np.sign(part) * abs(part) ** 0.35 * abs(np.cos(up)) ** 0.6 for part in circle)
    thickness = 1 - 0.3 * (x * x + y * y) + 0.08 * _ripples(random, x, y, 3)
    return _sheet(x, y, np.sin(up) * thickness)


def cloth(random: np.random.Generator) -> Mesh:
    u, v = np.meshgrid(np.linspace(-1, 1, 30), np.linspace(-1, 1, 30))
    crumples = 2.5 - abs(_ripples(random, u, v, 3)) + 0.4 * _ripples(random, u, v, 7)
    x, y = (side + 0.15 * _ripples(random, u, v, 2) for side in (u, v))
    return _sheet(x, y, (1 - u**4) * (1 - v**4) * crumples.clip(0.1))


def duvet(random: np.random.Generator) -> Mesh:
    u, v = np.meshgrid(np.linspace(-1.15, 1.15, 40), np.linspace(-1.15, 1, 40))
    drop = np.maximum(np.maximum(abs(u), -v) - 1, 0) / 0.15
    wrinkles = abs(_ripples(random, u, v, 5)) + 0.5 * _ripples(random, u, v, 11)
    flare = 1 + 0.03 * drop * _ripples(random, u, v, 9)
    return _sheet(
        u.clip(-1.03, 1.03) * flare, v.clip(-1.03, 1) * flare, 0.06 * wrinkles - drop**1.5
    )


def vessel(random: np.random.Generator) -> Mesh:
    """A cup, jar or bottle."""
    z = np.linspace(0, 1, 10)
    radius = 1 + 0.25 * _ripples(random, z, 0, 3)
    if random.random() < 0.5:
        radius[random.integers(6, 9) :] = 0.35
    inside = [(radius[-1] * 0.9, 1), (radius[-1] * 0.85, 0.6), (0, 0.6)]
    return lathe([(0, 0), *zip(radius, z, strict=True), *inside])


def _sheet(x: Array, y: Array, z: Array) -> Mesh:
    """The triangles of a grid of points."""
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    return Mesh(np.stack([x, y, z], -1).reshape(-1, 3), triangles)


def _ripples(random: np.random.Generator, u: Array, v: Array | float, frequency: float) -> Floats:
    """A sum of waves in random directions."""
    waves = [
        np.sin(frequency * (random.normal() * u + random.normal() * v) + random.uniform(0, 7))
        for _ in range(7)
    ]
    return np.sum(waves, axis=0) / len(waves) ** 0.5
