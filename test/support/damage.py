"""What a failing or full disk does."""

import contextlib
import resource
import sys
from unittest import mock


def zero_a_block(path):
    content = bytearray(path.read_bytes())
    start, length = len(content) * 6 // 10, min(len(content) // 10, 4096)
    assert any(content[start : start + length])
    content[start : start + length] = bytes(length)
    path.unlink()  # It may be read-only, or mapped into memory.
    path.write_bytes(content)


@contextlib.contextmanager
def room_for(size):
    """Writing fails beyond this many bytes of any file."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        # Python would keep a module's bytecode though it was cut short, and then fail to import it.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
