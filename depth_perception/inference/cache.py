"""Compiled and converted networks, kept to save time at each start."""

import contextlib
import fcntl
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from depth_perception.errors import OutputError
from depth_perception.utils.atomic import make_writable, write_file

_CHECKSUMS = "checksums.json"


def cache_folder(*names: str) -> Path | None:
    """None if it cannot be written."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(home, "depth_perception", *names)
    return folder if make_writable(folder) else None


@contextlib.contextmanager
def cache_entry(name: str) -> Iterator[Path | None]:
    """A folder that holds exactly what the last finished block left in it, or else nothing.

    None if it cannot be written, or while another process is using it.
    """
    with contextlib.ExitStack() as held:
        try:
            if folder := cache_folder(name):
                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _empty_if_damaged(folder)
                before = _change_times(folder)
        except OSError:
            folder = None
        yield folder
        # On a full disk this fails too, and so what was cut short is never used.
        with contextlib.suppress(OSError, OutputError):
            if folder and _change_times(folder) != before:
                write_file(folder / _CHECKSUMS, _checksums(folder))


def file_crc32(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


def _empty_if_damaged(folder: Path) -> None:
    recorded = folder / _CHECKSUMS
    if not recorded.is_file() or recorded.read_bytes() != _checksums(folder):
        for file in folder.iterdir():
            file.unlink()


def _checksums(folder: Path) -> bytes:
    files = sorted(file for file in folder.iterdir() if file.name != _CHECKSUMS)
    return json.dumps({file.name: file_crc32(file) for file in files}).encode()


def _change_times(folder: Path) -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in folder.iterdir()}
