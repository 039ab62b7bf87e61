"""Finding the source models and textures on disk."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from depth_perception.errors import InputError
from depth_perception.rendering.assets.groups import UNUSED, classify
from depth_perception.rendering.assets.storage import Description
from depth_perception.utils.arrays import Array

Z_FROM_Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
TEXTURE_PACKAGES = {
    "miniworld": "miniworld/textures/*.png",
    "robosuite": "robosuite/models/assets/textures/*.png",
}

_ARCHIVES = ("*.sh3f", "miniworld-*.whl", "robosuite-*.whl")
_SWEET_HOME_CATALOGUE = "PluginFurnitureCatalog.properties"
_UNWANTED_FURNITURE = (
    r"plug|slot|Arrow|crossing|Rails|swimming|Escalator|Elevator$|under snow|Horse$|Lying|Ring$"
    r"|Bill |Chimney|chimney|window|Window shutter|Rowboat|Jacuzzi|Diving|sidewalk|Iron railing"
    r"|Watch|Number lock|Entry|Snowman"
)
_WANTED_FROM_AWS = (
    r"_(Bucket|ClutteringA|DeskC|PalletJackB|TrashCanC|BookE|Chair.|Computer|CoffeeTable"
    r"|NightStand|Trash|Vase|Tableware)_01$"
)
_AWS_FLOOR = "models/*/materials/textures/*GroundB_01.png"


@dataclass(frozen=True)
class SourceModel:
    """A description without a size takes the file's own. `rotation` turns the file's axes to ours."""

    description: Description
    file: Path
    rotation: Array = field(default_factory=lambda: np.eye(3))


def unpack_archives(roots: Sequence[Path], scratch: Path) -> None:
    """Sweet Home 3D's libraries and the texture packages' wheels, each into a folder of its name."""
    for pattern in _ARCHIVES:
        for archive in [*(root for root in roots if root.match(pattern)), *_find(roots, pattern)]:
            try:
                with zipfile.ZipFile(archive) as opened:
                    names = opened.namelist()
                    wanted = [n for n in names if archive.suffix == ".sh3f" or "/textures/" in n]
                    opened.extractall(scratch / archive.stem, wanted)
            except zipfile.BadZipFile as error:
                raise InputError(f"{archive}: the archive is damaged or cut short") from error


def find_models(roots: Sequence[Path]) -> list[SourceModel]:
    """Those that some scene has a use for."""
    libraries = {path.parent.name: path for path in _find(roots, _SWEET_HOME_CATALOGUE)}
    models = [model for path in libraries.values() for model in _sweet_home_models(path)]
    # Several of the worlds hold the same model.
    worlds = {path.parts[-3]: path for path in _find(roots, "models/*/meshes/*visual.DAE")}
    for folder, path in worlds.items():
        if wanted := re.search(_WANTED_FROM_AWS, folder):
            models.append(SourceModel(Description(wanted[1], "AWS", "Amazon", "aws"), path))
    for path in _find(roots, "ycb/*/textured.obj"):
        models.append(SourceModel(Description(path.parent.name, "YCB", "YCB", "ycb"), path))
    return [model for model in models if _is_used(model.description)]


def find_textures(roots: Sequence[Path]) -> dict[Path, str]:
    """Each with the name of its source."""
    patterns = TEXTURE_PACKAGES | {"aws": _AWS_FLOOR}
    return {path: name for name, pattern in patterns.items() for path in _find(roots, pattern)}


def _find(roots: Sequence[Path], pattern: str) -> list[Path]:
    """The pattern's first folders may be a root itself, or lie above it."""
    name = pattern.rpartition("/")[2]
    found = (path.absolute() for root in roots for path in sorted(root.rglob(name)))
    return list(dict.fromkeys(path for path in found if path.match(pattern)))


def _is_used(about: Description) -> bool:
    return classify(about.category, about.name, (1, 1, 1), about.elevation)[0] != UNUSED


def _sweet_home_models(catalogue: Path) -> Iterator[SourceModel]:
    items: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(
        r"^(\w+)#(\d+)=(.*)$", catalogue.read_text("latin1"), re.M
    ):
        items[number][key] = value.strip()
    for number, item in items.items():
        try:
            description = Description(
                item["name"],
                item["category"],
                item.get("creator", ""),
                catalogue.parent.name,
                float(item.get("elevation", 0)) / 100,
                tuple(max(float(item[side]) / 100, 0.002) for side in ("width", "depth", "height")),
            )
            turn = np.array(item.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float)
            file = catalogue.parent / item["model"].lstrip("/")
            model = SourceModel(description, file, Z_FROM_Y_UP @ turn.reshape(3, 3))
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{catalogue.parent.name}: model {number} is described wrongly: {error!r}"
            ) from error
        if not re.search(_UNWANTED_FURNITURE, description.name):
            yield model
