"""Reading OBJ and COLLADA files with their materials, which `mesh_files` leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from depth_perception.errors import needs_extra
from depth_perception.rendering.assets.building.sources import Z_FROM_Y_UP, SourceModel
from depth_perception.rendering.assets.storage import Part
from depth_perception.utils.arrays import Floats


@dataclass(frozen=True)
class SourceMaterial:
    part: Part = field(default_factory=Part)
    texture: Path | None = None


@dataclass(frozen=True)
class Soup:
    """Loose triangles of one material: Mx3x3 corners and Mx3x2 texture coordinates."""

    corners: Floats
    uv: Floats
    material: SourceMaterial


def read_model(model: SourceModel) -> list[Soup]:
    soups = _read_collada(model.file) if model.file.suffix == ".DAE" else _read_obj(model.file)
    return [replace(soup, corners=soup.corners @ model.rotation.T) for soup in soups]


def _statements(path: Path) -> Iterator[list[str]]:
    return filter(None, map(str.split, path.read_text("latin1").splitlines()))


def _read_obj(path: Path) -> Iterator[Soup]:
    # Indices start at one, and a corner with no texture coordinate gets number zero.
    points, uv, name = [["0"] * 3], [["0"] * 2], ""
    materials: dict[str, SourceMaterial] = {}
    corners: dict[str, list[int]] = defaultdict(list)
    for key, *words in _statements(path):
        if key == "v":
            points.append(words[:3])
        elif key == "vt":
            uv.append(words[:2])
        elif key == "f":
            pairs = ((word + "/").split("/") for word in words)
            face = [(int(pair[0]), int(pair[1] or 0)) for pair in pairs]
            for last in range(2, len(face)):
                corners[name] += face[0] + face[last - 1] + face[last]
        elif key == "usemtl":
            name = " ".join(words)
        elif key == "mtllib" and (library := path.parent / " ".join(words)).is_file():
            materials |= _read_mtl(library)
    all_points, all_uv = np.array(points, float), np.array(uv, float)
    for name, indices in corners.items():
        faces, material = np.reshape(indices, (-1, 3, 2)), materials.get(name, SourceMaterial())
        yield Soup(all_points[faces[..., 0]], all_uv[faces[..., 1]], material)


def _read_mtl(path: Path) -> dict[str, SourceMaterial]:
    materials, name, part, texture = {}, "", Part(), None
    for key, *words in _statements(path):
        if key == "newmtl":
            name, part, texture = " ".join(words), Part(), None
        elif key == "Kd":
            part = replace(part, colour=tuple(round(float(words[at]), 3) for at in range(3)))
        elif key == "Ns":
            part = replace(part, shine=round(float(words[0]), 3))
        elif key == "Ks":
            part = replace(part, specular=round(float(words[0]), 3))
        elif key == "d":
            part = replace(part, opacity=round(float(words[-1]), 3))
        elif key == "map_Kd" and words and (path.parent / words[-1]).is_file():
            texture = path.parent / words[-1]
        materials[name] = SourceMaterial(part, texture)
    return materials


def _read_collada(path: Path) -> Iterator[Soup]:
    with needs_extra("assets"):
        import collada
    try:
        document = collada.Collada(str(path), ignore=[collada.DaeError])
    except collada.DaeError as error:
        raise ValueError(str(error)) from error
    about = document.assetInfo
    turn = (Z_FROM_Y_UP if about.upaxis == "Y_UP" else np.eye(3)) * (about.unitmeter or 1)
    for geometry in document.scene.objects("geometry") if document.scene else ():
        for primitive in geometry.primitives():
            mesh = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            corners, texture = mesh.vertex[mesh.vertex_index] @ turn.T, None
            diffuse = primitive.material.effect.diffuse if primitive.material else None
            if isinstance(diffuse, collada.material.Map):
                name = Path(diffuse.sampler.surface.image.path).name
                texture = next(path.parents[1].glob(f"materials/textures/{name}"), None)
            uv = np.zeros((len(corners), 3, 2))
            if mesh.texcoordset:
                uv[:] = mesh.texcoordset[0][mesh.texcoord_indexset[0]]
            yield Soup(corners, uv, SourceMaterial(texture=texture))
