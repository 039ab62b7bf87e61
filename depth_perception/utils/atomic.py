"""Write a file completely or not at all."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from depth_perception.errors import OutputError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def make_writable(folder: Path) -> bool:
    """Make the folder if that can be done, and say whether files can go in it."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def refuse_filled(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise OutputError(f"{folder} is not empty: choose another; train takes several --data")


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise OutputError(f"{path} exists: pass --overwrite to replace it, or choose another --out")
