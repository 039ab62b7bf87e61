"""Write a file completely or not at all. What a user names as output is also claimed: see `claims`."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from depth_perception.errors import OutputError

PARTIAL = ".partial"
"""How the name of every unfinished file starts."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f"{PARTIAL}-{uuid.uuid4().hex}{path.suffix}")
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            if path.exists():
                flush_to_disk(scratch)
            scratch.replace(path)
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name `path` in the system's errors."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror or error}") from error


def flush_to_disk(path: Path) -> None:
    """Before a file replaces another, or a power cut could lose both."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def make_writable(folder: Path) -> bool:
    """Make the folder if that can be done, and say whether files can go in it."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)
