"""Source folders to an assets folder."""

import io
import multiprocessing
import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from depth_perception.errors import InputError
from depth_perception.rendering.assets.building import sources
from depth_perception.rendering.assets.building.credits import credits_page
from depth_perception.rendering.assets.building.packing import pack_model
from depth_perception.rendering.assets.storage import Assets, PackedModel, save_assets
from depth_perception.rendering.casting import load_open3d
from depth_perception.utils.atomic import write_file
from depth_perception.utils.claims import Claim, refuse_filled
from depth_perception.utils.cores import usable_cores

# Patterns in a texture's file name; the first that matches decides.
_SURFACES = {
    "wood": r"(?<!blue-)(?<!green-)(?<!red-)wood(?!-tiles|_planks|-varn)"
    r"|oak|teak|teck|walnut|cherry|madera|bois|beech|maple_?w",
    "boards": r"wood-tiles|wood_planks|wood-varn",
    "fabric": r"felt|fabric|cloth|tissu|tela|leather|burlap|linen|jean|canvas",
    "carpet": r"carpet|rug",
    "plaster": r"plaster|drywall|stucco",
    "concrete": r"concrete_\d|GroundB_01\.",
    "stone": r"marble|granit",
    "ground": r"asphalt|dirt|concrete_tiles",
    "grass": r"grass_",
    "cardboard": r"cardboard_",
}
_LENT_BY_MODELS = ("wood", "fabric", "carpet", "stone")
_MATCHED_BY_ACCIDENT = r"Steak|beech|logs|[Cc]lothes"
_LARGE_SIDE, _SMALL_SIDE, _TINY_SIDE = 512, 256, 64
_LARGE_MODEL_M = 0.8
_WEBP_QUALITY = 72


def build_assets(roots: Sequence[Path], out: Path) -> tuple[Assets, list[str]]:
    """Write the assets found under `roots` to `out`. Also returns why any model was left out."""
    with Claim() as claim:
        draft = claim.folder(out)
        refuse_filled(out)
        return _build(roots, draft)


def _build(roots: Sequence[Path], out: Path) -> tuple[Assets, list[str]]:
    for root in (root for root in roots if not root.exists()):
        raise InputError(f"{root}: no such file or folder")
    with tempfile.TemporaryDirectory() as scratch:
        sources.unpack_archives(roots, Path(scratch))
        searched = [Path(scratch), *roots]
        if not (found := sources.find_models(searched)):
            raise InputError(
                f"{', '.join(map(str, roots))}: no Sweet Home 3D library, AWS RoboMaker world or "
                "YCB object here; docs/rendering.md says where to get them"
            )
        textures, texture_sources = _Textures(), set()
        for path, source in sources.find_textures(searched).items():
            for kind in [kind for kind in _SURFACES if re.search(_SURFACES[kind], path.name)][:1]:
                textures.surfaces[kind].add(textures.number(path, _LARGE_SIDE))
                texture_sources.add(source)
        models, left_out = _pack_all(found, textures)
    if not models:
        raise InputError(f"no model could be read; the first: {left_out[0]}")
    surfaces = {kind: sorted(numbers) for kind, numbers in textures.surfaces.items()}
    assets = Assets(models, list(textures.images), surfaces)
    page = credits_page([model.description for model in models], texture_sources)
    write_file(out / "CREDITS.md", page.encode())
    save_assets(assets, out)
    return assets, left_out


class _Textures:
    """Numbers image files; those that come out the same share a number."""

    def __init__(self) -> None:
        self.images: dict[bytes, int] = {}
        self.surfaces: dict[str, set[int]] = defaultdict(set)
        self._numbers: dict[Path, int] = {}

    def number(self, path: Path, largest_side: int) -> int:
        if path not in self._numbers:
            with Image.open(path) as image:
                side = _SMALL_SIDE if max(image.size) > 128 else _TINY_SIDE
                if max(image.size) > 600 or min(image.size) >= _LARGE_SIDE:
                    side = largest_side
                square = image.convert("RGB").resize((side, side), Image.Resampling.LANCZOS)
            square.save(data := io.BytesIO(), "WEBP", quality=_WEBP_QUALITY)
            self._numbers[path] = self.images.setdefault(data.getvalue(), len(self.images))
        return self._numbers[path]

    def dress(self, model: PackedModel, files: Sequence[Path | None]) -> PackedModel:
        """The model with its parts' texture numbers."""
        about, parts = model.description, list(model.parts)
        is_detailed = max(about.size) > _LARGE_MODEL_M or about.category == "YCB"
        for index, file in enumerate(files):
            if file is None:
                continue
            number = self.number(file, _LARGE_SIDE if is_detailed else _SMALL_SIDE)
            parts[index] = replace(parts[index], texture=number)
            for kind in () if re.search(_MATCHED_BY_ACCIDENT, about.name) else _LENT_BY_MODELS:
                if re.search(_SURFACES[kind], file.name, re.IGNORECASE):
                    self.surfaces[kind].add(number)
        return replace(model, parts=parts)


def _pack_all(
    found: Sequence[sources.SourceModel], textures: _Textures
) -> tuple[list[PackedModel], list[str]]:
    load_open3d()
    models, left_out = [], []
    pool = ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn"))
    try:
        jobs = [(source, pool.submit(pack_model, source)) for source in found]
        for source, job in tqdm(jobs, unit="model", delay=2):
            try:
                models.append(textures.dress(*job.result()))
            except (OSError, ValueError, IndexError) as error:
                left_out.append(f"{source.description.name} ({source.file.name}): {error}")
    finally:
        pool.shutdown(cancel_futures=True)
    return models, left_out
