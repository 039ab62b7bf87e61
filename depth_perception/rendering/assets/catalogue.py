"""Everything that a scene can be made of: listed for its builder, and laid out for the tracer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from depth_perception.errors import InputError
from depth_perception.geometry.mesh import Mesh
from depth_perception.rendering.assets import shapes
from depth_perception.rendering.assets.groups import classify
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.assets.stand_ins import GRAINS, STAND_INS, StandIn
from depth_perception.rendering.assets.storage import (
    UV_STEPS,
    VERTEX_STEPS,
    Assets,
    PackedModel,
    Part,
    Spot,
)
from depth_perception.rendering.tracer.meshes import MeshArrays, TexturedMesh, combine_meshes
from depth_perception.rendering.tracer.records import NO_TEXTURE, PART, to_records
from depth_perception.utils.arrays import Bytes
from depth_perception.utils.images import decode_rgb

_PHOTO_SIDE = 256
_PHOTO_BORDER = 0.02
"""Cut from each side, since registered RGB-D frames have a blank rim."""
_VARIANTS = 4
_GLASS_OPACITY = 0.7
_PROP_SIZES_M = {"household": (0.06, 0.2), "thing": (0.12, 0.4), "odd": (0.4, 1.2)}


class Model(NamedTuple):
    """Lengths are metres. The mesh, which spans `extent`, is usually stretched to `size`."""

    group: str
    label: Label
    size: tuple[float, ...]
    extent: tuple[float, ...]
    elevation: float = 0.0
    spots: Sequence[Spot] = ()
    root: int = 0


@dataclass(frozen=True)
class Catalogue:
    groups: dict[str, list[Model]]
    surfaces: dict[str, list[int]]
    """Texture numbers by kind of surface, "photo" among them."""


_Entry = tuple[TexturedMesh, list[Model]]


def gather_models(
    assets: Assets, props: Sequence[Mesh]
) -> tuple[dict[str, list[Model]], MeshArrays]:
    """The assets' models, stand-ins for the groups that they lack, the shapes and the props."""
    random = np.random.default_rng(0)
    entries = list(map(_unpacked, assets.models))
    for group in sorted(STAND_INS.keys() - {model.group for _, (model,) in entries}):
        entries += [_stand_in(group, STAND_INS[group], random) for _ in range(_VARIANTS)]
    for group, shape in shapes.all_shapes():
        mesh = _painted([shape], random)
        entries.append((mesh, [Model(group, Label.PROP, _extent(mesh), _extent(mesh))]))
    entries += [_prop(prop, random) for prop in props]
    arrays, roots = combine_meshes([mesh for mesh, _ in entries])
    groups = defaultdict(list)
    for (_, models), root in zip(entries, roots, strict=True):
        for model in models:
            groups[model.group].append(model._replace(root=root))
    return dict(groups), arrays


def gather_textures(
    assets: Assets, photos: Iterable[Bytes]
) -> tuple[dict[str, list[int]], list[Bytes]]:
    """The assets' textures, the photographs, and stand-ins for the kinds that are left."""
    textures = [decode_rgb(file, "a texture of the assets") for file in assets.textures]
    textures += _squares(photos)
    surfaces = assets.surfaces | {"photo": list(range(len(assets.textures), len(textures)))}
    random = np.random.default_rng(0)
    for kind, grain in GRAINS.items():
        if not surfaces.get(kind):
            surfaces[kind] = list(range(len(textures), len(textures) + _VARIANTS))
            textures += [grain.texture(random) for _ in range(_VARIANTS)]
    return surfaces, textures


def _squares(photos: Iterable[Bytes]) -> Iterator[Bytes]:
    for photo in photos:
        if photo.dtype != np.uint8 or photo.shape[2:] != (3,) or not photo.size:
            raise InputError(f"a photograph is {photo.dtype} {photo.shape}, and not HxWx3 uint8")
        border = round(_PHOTO_BORDER * min(photo.shape[:2]))
        inner = photo[border : photo.shape[0] - border, border : photo.shape[1] - border]
        yield cv2.resize(inner, (_PHOTO_SIDE, _PHOTO_SIDE), interpolation=cv2.INTER_AREA)


def _unpacked(packed: PackedModel) -> _Entry:
    about, parts = packed.description, packed.parts
    vertices = (packed.vertices / VERTEX_STEPS - [0.5, 0.5, 0]) * about.size
    part_of_face = np.repeat(np.arange(len(parts), dtype=np.int32), [part.faces for part in parts])
    uv = np.zeros((len(packed.triangles), 3, 2), np.float32)
    uv[np.array([part.texture != NO_TEXTURE for part in parts])[part_of_face]] = (
        packed.uv / UV_STEPS
    )
    largest = max(parts, key=lambda part: part.area * (part.opacity >= _GLASS_OPACITY))
    records = to_records([_part_row(part, part is largest) for part in parts], PART)
    group, label = classify(about.category, about.name, about.size, about.elevation)
    mesh = TexturedMesh(vertices.astype(np.float32), packed.triangles, uv, part_of_face, records)
    return mesh, [Model(group, label, about.size, about.size, about.elevation, packed.spots)]


def _part_row(part: Part, is_largest: bool) -> list[float]:
    is_glass, roughness, specular = part.opacity < _GLASS_OPACITY, 0.6, 0.04
    if is_glass:
        roughness, specular = 0.02, 0.08
    elif part.specular > 0.15 and part.shine > 30 and part.texture == NO_TEXTURE:
        roughness = min(max(1.3 * (2 / (part.shine + 2)) ** 0.35, 0.1), 0.49)
    linear = [min(max(channel, 0.1), 1) ** 2 for channel in part.colour]
    return [*linear, part.texture, roughness, specular, is_glass, is_largest]


def _stand_in(group: str, stand_in: StandIn, random: np.random.Generator) -> _Entry:
    mesh = _painted([piece.mesh() for piece in stand_in.form(random)], random)
    size = tuple((stand_in.size * random.uniform(0.92, 1.08, 3)).tolist())
    spots = stand_in.spots(size)
    return mesh, [Model(group, stand_in.label, size, (1, 1, 1), stand_in.elevation, spots)]


def _prop(prop: Mesh, random: np.random.Generator) -> _Entry:
    """A mesh of unknown size serves as a small, a middling and a large object."""
    mesh, models = _painted([shapes.standing(prop.normalised())], random), []
    for group, bounds in _PROP_SIZES_M.items():
        longest = random.uniform(*bounds)
        size = tuple(longest * side for side in _extent(mesh))
        models.append(Model(group, Label.PROP, size, _extent(mesh)))
    return mesh, models


def _painted(pieces: Sequence[Mesh], random: np.random.Generator) -> TexturedMesh:
    """One mesh of two colours: the first piece's, and that of the others."""
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces[:-1])])
    triangles = np.concatenate([p.triangles + at for p, at in zip(pieces, starts, strict=True)])
    part_of_face = (np.arange(len(triangles)) >= len(pieces[0].triangles)).astype(np.int32)
    colours = random.uniform(0.7, 1, (2, 3)) * random.uniform(0.2, 1, (2, 1))
    rows = [_part_row(Part(tuple(colour)), index == 0) for index, colour in enumerate(colours)]
    vertices = np.concatenate([piece.vertices for piece in pieces])
    uv = np.zeros((len(triangles), 3, 2), np.float32)
    return TexturedMesh(vertices, triangles, uv, part_of_face, to_records(rows, PART))


def _extent(mesh: TexturedMesh) -> tuple[float, ...]:
    return tuple(np.ptp(mesh.vertices, axis=0).clip(1e-4).tolist())
