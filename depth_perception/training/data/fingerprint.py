"""What tells one run's data from another's, wherever the folders have been moved."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from depth_perception.io.writers.inputs import files_of
from depth_perception.rendering.mesh_files import MESH_SUFFIXES
from depth_perception.training.data.sources import folders_of_frames
from depth_perception.utils.images import PICTURE_SUFFIXES, read_bytes

_FILES_READ = 200


def fingerprint(roots: Sequence[Path]) -> str:
    """From every file's name and size, the text files, and the content of evenly spaced others."""
    total = 0
    for root in roots:
        files = _files(root)
        every = len(files) // _FILES_READ + 1
        for index, file in enumerate(files):
            total = zlib.crc32(repr((file.name, file.stat().st_size)).encode(), total)
            if index % every == 0 or file.suffix in (".json", ".txt"):
                total = zlib.crc32(read_bytes(file), total)
    return f"{total:08x}"


def _files(root: Path) -> list[Path]:
    if folders := folders_of_frames(root):
        return [file for folder in folders for file in files_of(folder)]
    suffixes = (*MESH_SUFFIXES, *PICTURE_SUFFIXES, ".npz")
    found = sorted(root.rglob("[!.]*"))
    return [file for file in found if file.suffix.lower() in suffixes and file.is_file()]
