"""How every command takes its outputs: it claims them, writes drafts, and replaces them last."""

import contextlib
import errno
import fcntl
import functools
import itertools
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import TracebackType

from depth_perception.errors import DepthPerceptionError, OutputError
from depth_perception.utils.atomic import PARTIAL, flush_to_disk, writing_to

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OutputTakenError(OutputError):
    """The output exists, or another process is writing it."""


class Claim:
    """The sole right to write some files and folders, for the length of a `with` block.

    Claim them before the work starts, so that a refusal wastes none. Each claim gives the path of a
    draft. The drafts take their places together, and only if the block finishes; so verify them in
    it. No input is ever replaced, by whatever link or name it is reached.
    """

    def __init__(self, inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
        self._inputs, self._overwrite = list(inputs), overwrite
        self._drafts: dict[Path, Path] = {}
        self._held = contextlib.ExitStack()

    def file(self, path: Path) -> Path:
        """The draft may also become a folder of files that belong together, as a bag's do."""
        draft = self._hold(path, path.parent / f"{PARTIAL}-{zlib.crc32(os.fsencode(path.name)):x}")
        self.check(path)
        return draft

    def folder(self, path: Path) -> Path:
        """The draft's files will join those that the folder has."""
        self._refuse_input(path)
        # Inside it, since it may be a link to another disk.
        return self._hold(path, path / PARTIAL)

    def check(self, path: Path) -> None:
        """Raise unless `path` may be written."""
        if os.path.lexists(path):
            self._refuse_input(path)
            if not self._overwrite:
                raise OutputTakenError(
                    f"{path} exists: pass --overwrite to replace it, or choose another --out"
                )

    def __enter__(self) -> "Claim":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._held:
            if error is None:
                self._replace()
            elif isinstance(error, DepthPerceptionError):
                for path, draft in self._drafts.items():
                    error.args = (str(error).replace(str(draft), str(path)),)
            elif isinstance(error, OSError) and error.errno in _NO_ROOM and self._drafts:
                with writing_to(Path(os.path.commonpath(map(os.path.abspath, self._drafts)))):
                    raise error

    def _hold(self, path: Path, stage: Path) -> Path:
        with writing_to(path):
            try:
                drafts = self._held.enter_context(_locked(stage))
            except BlockingIOError as error:
                raise OutputTakenError(f"{path}: another run is writing there") from error
        self._drafts[path] = drafts / Path(os.path.abspath(path)).name
        return self._drafts[path]

    def _replace(self) -> None:
        moves = [
            (file, path / file.relative_to(draft))
            for path, draft in self._drafts.items()
            for file in (draft, *draft.rglob("*"))
            if file.is_file()
        ]
        for file, path in moves:
            self.check(path)
            with writing_to(path):
                if path.is_dir():
                    raise IsADirectoryError(errno.EISDIR, "it is a folder")
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.exists():
                    flush_to_disk(file)
        for file, path in moves:
            with writing_to(path):
                file.replace(path)

    def _refuse_input(self, path: Path) -> None:
        if (identity := _identity(path)) and (source := self._protected.get(identity)):
            raise OutputError(
                f"writing {path} could destroy the input {source}: choose another --out"
            )

    @functools.cached_property
    def _protected(self) -> dict[tuple[int, int] | None, Path]:
        """The inputs, and the folders that they lie in."""
        folders = {each.parent: each for each in self._inputs}
        folders |= {each.resolve().parent: each for each in self._inputs if each.is_symlink()}
        files = {each: each for each in self._inputs}
        return {_identity(path): source for path, source in (folders | files).items()}


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[None]:
    """Claim a folder that holds nothing. It needs no drafts, and what is written outlasts a failure."""
    with Claim() as claim:
        claim.folder(path)
        refuse_filled(path)
        yield


def contents(folder: Path) -> list[str]:
    """The names in a folder, without those of unfinished files."""
    names = os.listdir(folder) if folder.is_dir() else []
    return [name for name in names if not name.startswith(PARTIAL)]


def refuse_filled(folder: Path) -> None:
    if contents(folder):
        raise OutputTakenError(f"{folder} is not empty: choose another; train takes several --data")


@contextlib.contextmanager
def _locked(stage: Path) -> Iterator[Path]:
    """Yield an empty folder in `stage`. The system frees the lock of a process that is killed."""
    lock, drafts = stage / "lock", stage / "drafts"
    made = list(itertools.takewhile(lambda folder: not folder.exists(), stage.parents))
    while True:
        stage.mkdir(parents=True, exist_ok=True)
        try:
            file = lock.open("ab")
        except FileNotFoundError:  # The last holder has just cleared up.
            continue
        with file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _identity(lock) != _identity(file.fileno()):
                continue
            try:
                shutil.rmtree(drafts, ignore_errors=True)
                drafts.mkdir()
                yield drafts
                return
            finally:
                shutil.rmtree(drafts, ignore_errors=True)
                with contextlib.suppress(OSError):
                    lock.unlink()
                    for folder in (stage, *made):
                        folder.rmdir()


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino
