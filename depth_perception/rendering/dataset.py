"""Generated pictures to two standard folders, `indoors` and `outdoors`, in a run that can resume.

`journal.jsonl` beside them has the run's recipe on its first line, and then a line for each picture.
"""

import contextlib
import itertools
import json
import zlib
from collections import Counter, abc, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tqdm import tqdm

from depth_perception.camera.intrinsics import camera_fields
from depth_perception.errors import OutputError
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.rendering.assets.storage import MODELS_FILE, TEXTURES_FILE
from depth_perception.rendering.config import RenderConfig
from depth_perception.rendering.generator import Generator, Picture
from depth_perception.utils.atomic import write_file
from depth_perception.utils.claims import Claim, contents, refuse_filled
from depth_perception.utils.cores import usable_cores
from depth_perception.utils.formats import CAMERA_JSON_FORMAT, check_format
from depth_perception.utils.images import decode_rgb, encode_picture, read_bytes

FARTHEST_M = 65.0
"""The sky, and anything farther, is stored as this."""

_FORMAT = 1
_JOURNAL = "journal.jsonl"
_MOST_PHOTOS = 2000

_Entry = dict[str, Any]


def render_dataset(
    out: Path, assets: Path | None, photos: Sequence[Path], config: RenderConfig
) -> Counter[str]:
    """Render until `out` has `config.count` pictures. Returns how many each folder has."""
    with Claim() as claim:
        claim.folder(out)
        if not (out / _JOURNAL).is_file():
            refuse_filled(out)
        return _render(out, assets, photos, config)


def _render(
    out: Path, assets: Path | None, photos: Sequence[Path], config: RenderConfig
) -> Counter[str]:
    photos = photos[:: -(-len(photos) // _MOST_PHOTOS) or 1]
    decoded = (decode_rgb(read_bytes(path), str(path)) for path in photos)
    generator = Generator(assets, decoded, device=config.device)
    with (out / _JOURNAL).open("a+b") as journal:
        entries = _resume(journal, out, _recipe(assets, photos, config))
        done, first = {entry["id"] for entry in entries}, entries[-1]["scene"] if entries else 0
        try:
            with (
                contextlib.closing(_pictures(generator, config, first)) as pictures,
                tqdm(total=config.count, initial=len(entries), unit="picture", delay=2) as progress,
            ):
                while len(entries) < config.count:
                    entry, picture = next(pictures)
                    if entry["id"] not in done:
                        entries.append(entry)
                        _save(journal, out, entry, picture)
                        progress.update()
        finally:
            _write_indices(out, entries)
    return Counter(entry["folder"] for entry in entries)


def _recipe(assets: Path | None, photos: Sequence[Path], config: RenderConfig) -> _Entry:
    """All that decides what the pictures show."""

    def checksum(files: Sequence[Path]) -> int:
        return zlib.crc32(repr([zlib.crc32(read_bytes(file)) for file in files]).encode())

    settings = {
        name: value for name, value in asdict(config).items() if name not in ("count", "device")
    }
    packed = [assets / MODELS_FILE, assets / TEXTURES_FILE] if assets else []
    return {"format": _FORMAT, **settings, "assets": checksum(packed), "photos": checksum(photos)}


def _resume(journal: BinaryIO, out: Path, recipe: _Entry) -> list[_Entry]:
    """The journal's pictures, less one that was cut short."""
    journal.seek(0)
    lines = journal.readlines()
    if not lines and contents(out) == [_JOURNAL]:
        _append(journal, recipe)
        return []
    lines = [line for line in lines if line.endswith(b"\n")]
    try:
        begun, *entries = map(json.loads, lines)
        check_format(begun["format"], _FORMAT, out / _JOURNAL, OutputError)
        changed = [name for name, value in recipe.items() if begun[name] != value]
        is_cut_short = bool(entries) and not _colour_file(out, entries[-1]).exists()
    except (ValueError, KeyError, TypeError) as error:
        raise OutputError(
            f"{out / _JOURNAL} is damaged, or not ours: choose another folder"
        ) from error
    if changed:
        raise OutputError(
            f"{out} was begun with a different choice of {', '.join(changed)}: "
            "resume it as it was begun, or choose another folder"
        )
    kept = len(entries) - is_cut_short
    journal.truncate(sum(map(len, lines[: 1 + kept])))
    return entries[:kept]


def _pictures(
    generator: Generator, config: RenderConfig, first: int
) -> abc.Generator[tuple[_Entry, Picture], None, None]:
    """In order from scene `first` on, with a scene in the making on each core."""
    cores, settings = usable_cores(), (config.width, config.height, config.views, config.paths)
    pool = ThreadPoolExecutor(cores)
    jobs = (pool.submit(generator.views, config.seed, n, *settings) for n in itertools.count(first))
    try:
        ahead = deque(itertools.islice(jobs, 2 * cores))
        for scene in itertools.count(first):
            for view, picture in enumerate(ahead.popleft().result()):
                entry = {
                    "id": f"{scene:06d}_{view:02d}",
                    "scene": scene,
                    "folder": "outdoors" if picture.is_outdoors else "indoors",
                    "camera": camera_fields(picture.camera),
                    "mount": picture.mount,
                }
                yield entry, picture
            ahead.append(next(jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def _save(journal: BinaryIO, out: Path, entry: _Entry, picture: Picture) -> None:
    folder, name = out / entry["folder"], f"{entry['id']}.png"
    millimetres = metres_to_millimetres(np.minimum(picture.depth, np.float32(FARTHEST_M)))
    write_file(folder / "depth" / name, encode_picture(millimetres, ".png"))
    write_file(folder / "label" / name, encode_picture(picture.labels, ".png"))
    _append(journal, entry)
    # Colour comes last, since it is what makes a frame exist.
    write_file(_colour_file(out, entry), encode_picture(picture.rgb, ".jpg"))


def _write_indices(out: Path, entries: Sequence[_Entry]) -> None:
    saved = [entry for entry in entries if _colour_file(out, entry).exists()]
    for folder in {entry["folder"] for entry in saved}:
        own = [entry for entry in saved if entry["folder"] == folder]
        cameras = {entry["id"]: entry["camera"] for entry in own}
        document = {"format": CAMERA_JSON_FORMAT, "exact_depth": True, "per_frame": cameras}
        write_file(out / folder / "camera.json", json.dumps(document, indent=1).encode())
        rows = ["{} {:.4f} {:.2f} {:.2f}\n".format(entry["id"], *entry["mount"]) for entry in own]
        header = "# id camera_height camera_pitch_deg camera_roll_deg\n"
        write_file(out / folder / "mounts.txt", "".join([header, *rows]).encode())


def _append(journal: BinaryIO, entry: _Entry) -> None:
    journal.write(json.dumps(entry).encode() + b"\n")
    journal.flush()


def _colour_file(out: Path, entry: _Entry) -> Path:
    return out / entry["folder"] / "rgb" / f"{entry['id']}.jpg"
