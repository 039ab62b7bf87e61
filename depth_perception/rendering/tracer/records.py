"""The tracer's data, as NumPy records that both devices read. Colours are linear RGB."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import ArrayLike

from depth_perception.utils.arrays import Array

Record = Any
"""One element of an array of the types below; its fields are attributes."""


class Mapping(IntEnum):
    """How a material is laid on an instance."""

    OWN = 0  # The model keeps its own materials.
    TILED = 1  # It repeats at its real size.
    PICTURE = 2  # One texture covers each face.
    VIEW = 3  # The texture is looked up by direction, as a distant view is.
    RECOLOUR = 4  # As TILED on the model's largest part, and as OWN on the others.
    CLEAR = 5  # Glass.


class Pattern(IntEnum):
    PLAIN = 0
    TILES = 1
    PLANKS = 2
    BRICKS = 3
    CHECKS = 4
    STRIPES = 5
    BOOKS = 6
    PRINT = 7


def _record(**fields: Any) -> Any:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def to_records(rows: ArrayLike, record: Any) -> Array:
    """Rows of numbers, in the order of the record's fields, as an array of that record."""
    return unstructured_to_structured(np.asarray(rows), record, align=True).view(record)


_F, _I = np.float32, np.int32
XYZ = _record(x=_F, y=_F, z=_F)
UV = _record(u=_F, v=_F)
BOX = _record(low=XYZ, high=XYZ)

LEAF_BITS = 3
NODE = _record(left_box=BOX, right_box=BOX, left=_I, right=_I, padding=UV)
"""A child is a node's index, or for a leaf ~(first item << LEAF_BITS | number of items)."""
TRIANGLE = _record(corner=XYZ, edge1=XYZ, edge2=XYZ)
FACE = _record(normal0=XYZ, normal1=XYZ, normal2=XYZ, uv0=UV, uv1=UV, uv2=UV, part=_I)
PART = _record(colour=XYZ, texture=_I, roughness=_F, specular=_F, is_glass=_I, is_largest=_I)
TEXTURE = _record(start=np.int64, side=np.int64)
"""A square whose side is a power of two. Its mip levels follow it among the texels."""
NO_TEXTURE = -1
MATERIAL = _record(
    colour=XYZ,
    texture=_I,
    texture_size=_F,
    roughness=_F,
    specular=_F,
    emission=_F,
    mapping=_I,
    pattern=_I,
    cell_u=_F,
    cell_v=_F,
    gap=_F,
    gap_shade=_F,
)
UNIT_BOX = -1
INSTANCE = _record(
    row0=XYZ,
    row1=XYZ,
    row2=XYZ,
    offset=XYZ,
    root=_I,
    label=_I,
    scale=XYZ,
    seed=_I,
    material=MATERIAL,
)
"""The rows and offset take the world into the model's frame. `root` is its first node, or
UNIT_BOX for a cube of side one that stands on the origin."""
LIGHT = _record(centre=XYZ, spread=XYZ, normal=XYZ, power=XYZ, x0=_F, y0=_F, x1=_F, y1=_F)
"""A box of half-sides `spread`, in the room from x0, y0 to x1, y1. A zero normal shines all round."""
WEATHER = _record(sun=XYZ, sun_power=XYZ, sky=XYZ, ambient=XYZ, is_outdoors=_I, cloud=_F, seed=_I)
VIEW = _record(right=XYZ, down=XYZ, forward=XYZ, eye=XYZ, focal=_F, weather=WEATHER)
"""`focal` is in light samples, each of which covers two by two pixels."""

SAMPLE = _record(point=XYZ, depth=_F, normal=XYZ, instance=_I, label=_I)
"""What a light sample's ray hit. `point` is measured from the eye; `instance` is -1 for the sky."""
IRRADIANCE = _record(direct=XYZ, sun=_F, indirect=XYZ, mirrored=XYZ, roughness=_F)
"""Divided by pi, so that radiance is albedo times it. `sun` is a share of the sun's power."""


class Geometry(NamedTuple):
    """A two-level hierarchy: the scene's nodes lead to instances, and models' nodes to triangles."""

    scene_nodes: Array
    instances: Array
    model_nodes: Array
    triangles: Array


class Textures(NamedTuple):
    table: Array
    texels: Array
    """uint32, with red in the lowest byte."""


class World(NamedTuple):
    geometry: Geometry
    textures: Textures
    faces: Array
    parts: Array
    lights: Array


class Images(NamedTuple):
    """All are indexed by view, row and column; the last three are twice as high and wide."""

    samples: Array
    light: Array
    filtered: Array
    colour: Array
    depth: Array
    labels: Array


class Scratch(NamedTuple):
    """One thread's own memory, which each device allocates in its own way."""

    stack: Array
    random_state: Array
