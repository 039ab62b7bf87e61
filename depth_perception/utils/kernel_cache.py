"""Numba's disk cache, with a checksum. Numba itself runs whatever machine code it finds there."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from depth_perception.errors import OutputError
from depth_perception.utils.atomic import write_file

_DIGEST_BYTES = hashlib.sha256().digest_size


class CheckedCache(FunctionCache):
    """Raises RuntimeError if there is no folder to write to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _Files(stem, self._impl.locator.get_source_stamp())


class _Files:
    """A file for each signature and processor. With no index, two processes cannot mix them up."""

    def __init__(self, stem: Path, source_stamp: object) -> None:
        self._stem, self._source_stamp = stem, source_stamp

    def load(self, key: tuple[object, ...]) -> Any:
        """None if the file is missing, outdated or damaged. The kernel is then compiled again."""
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        return pickle.loads(payload) if digest == self._digest(key, payload) else None

    def save(self, key: tuple[object, ...], compiled: object) -> None:
        payload = dumps(compiled)
        # A full disk costs only the next start's time.
        with contextlib.suppress(OutputError):
            write_file(self._path(key), self._digest(key, payload) + payload)

    def _path(self, key: tuple[object, ...]) -> Path:
        signature_and_processor = hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:16]
        return Path(f"{self._stem}.{signature_and_processor}.nbc")

    def _digest(self, key: tuple[object, ...], payload: bytes) -> bytes:
        made_from = repr((numba.__version__, self._source_stamp, key))
        return hashlib.sha256(made_from.encode() + payload).digest()
