"""The assets folder: `models.npz` with a JSON catalogue inside it, and `textures.npz`."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from depth_perception.errors import InputError
from depth_perception.rendering.tracer.records import NO_TEXTURE
from depth_perception.utils.arrays import Array
from depth_perception.utils.atomic import replacing
from depth_perception.utils.formats import check_format

FORMAT = 1
MODELS_FILE, TEXTURES_FILE = "models.npz", "textures.npz"
VERTEX_STEPS = 4095
"""Vertices are whole numbers from 0 to this, across the model's bounding box."""
UV_STEPS = 1024


class Spot(NamedTuple):
    """A level place where something can stand, with the free space around and above it."""

    x: float
    y: float
    z: float
    radius: float
    headroom: float


@dataclass(frozen=True)
class Part:
    """The material of a run of a model's faces, in the terms of an MTL file."""

    colour: tuple[float, ...] = (0.8, 0.8, 0.8)
    texture: int = NO_TEXTURE
    shine: float = 20.0
    specular: float = 0.2
    opacity: float = 1.0
    area: float = 0.0
    faces: int = 0


@dataclass(frozen=True)
class Description:
    """A model stands on its origin with z up, and faces -y. Lengths are metres."""

    name: str
    category: str
    creator: str
    source: str
    elevation: float = 0.0
    size: tuple[float, ...] = ()


@dataclass(frozen=True)
class PackedModel:
    """Nx3 vertices in VERTEX_STEPS, Mx3 indices, and Kx3x2 UV_STEPS for the textured faces alone."""

    description: Description
    parts: list[Part]
    spots: list[Spot]
    vertices: Array
    triangles: Array
    uv: Array


@dataclass(frozen=True)
class Assets:
    models: list[PackedModel]
    textures: list[bytes]
    """Image files: squares whose side is a power of two."""
    surfaces: dict[str, list[int]]
    """The textures that suit each kind of surface, such as "wood"."""


def save_assets(assets: Assets, folder: Path) -> None:
    models = assets.models
    entries = [
        asdict(model.description)
        | {"materials": list(map(asdict, model.parts)), "spots": model.spots}
        | {"vertices": len(model.vertices)}
        for model in models
    ]
    catalogue = json.dumps({"format": FORMAT, "models": entries, "surfaces": assets.surfaces})
    vertices = np.concatenate([model.vertices for model in models]).astype(np.int16)
    triangles = np.concatenate([model.triangles for model in models]).astype(np.int32)
    with replacing(folder / TEXTURES_FILE) as scratch:
        ends = np.cumsum(list(map(len, assets.textures)), dtype=np.int64)
        np.savez(scratch, data=np.frombuffer(b"".join(assets.textures), np.uint8), ends=ends)
    with replacing(folder / MODELS_FILE) as scratch:
        # Differences of neighbouring values compress far better than the values.
        np.savez_compressed(
            scratch,
            catalogue=np.frombuffer(catalogue.encode(), np.uint8),
            vertices=np.diff(vertices.T, prepend=np.int16(0)).copy(),
            faces=np.diff(triangles.ravel(), prepend=np.int32(0)),
            uv=np.concatenate([model.uv for model in models]).astype(np.int16),
        )


def load_assets(folder: Path) -> Assets:
    if not all((folder / name).is_file() for name in (MODELS_FILE, TEXTURES_FILE)):
        raise InputError(
            f"{folder} lacks {MODELS_FILE} or {TEXTURES_FILE}: `render assets` makes them"
        )
    try:
        with (
            (folder / MODELS_FILE).open("rb") as first,
            (folder / TEXTURES_FILE).open("rb") as second,
        ):
            return _unpack(folder, np.load(first), np.load(second))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{folder}: the assets are damaged: build them again") from error


def _unpack(folder: Path, packed: Any, images: Any) -> Assets:
    catalogue = json.loads(packed["catalogue"].tobytes())
    check_format(catalogue.get("format", FORMAT), FORMAT, folder / MODELS_FILE)
    vertices = np.cumsum(packed["vertices"], axis=1, dtype=np.int16).T
    triangles, uv = np.cumsum(packed["faces"], dtype=np.int32).reshape(-1, 3), packed["uv"]
    models = []
    for entry in catalogue["models"]:
        parts = [
            Part(**part | {"colour": tuple(part["colour"])}) for part in entry.pop("materials")
        ]
        spots = [Spot(*spot) for spot in entry.pop("spots")]
        own_vertices, vertices = np.split(vertices, [entry.pop("vertices")])
        own_triangles, triangles = np.split(triangles, [sum(part.faces for part in parts)])
        own_uv, uv = np.split(uv, [sum(part.faces for part in parts if part.texture != NO_TEXTURE)])
        description = Description(**entry | {"size": tuple(entry["size"])})
        models.append(PackedModel(description, parts, spots, own_vertices, own_triangles, own_uv))
    textures = [file.tobytes() for file in np.split(images["data"], images["ends"])[:-1]]
    used = [part.texture for model in models for part in model.parts]
    used += [index for indices in catalogue["surfaces"].values() for index in indices]
    if max(used, default=NO_TEXTURE) >= len(textures):
        raise InputError(f"{folder}: {MODELS_FILE} and {TEXTURES_FILE} are not of the same build")
    return Assets(models, textures, catalogue["surfaces"])
