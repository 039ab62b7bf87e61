"""glibc's allocator, tuned for a process that makes the same large arrays many times a second."""

import contextlib
import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_freed_memory() -> None:
    """Otherwise each frame's arrays come fresh from the kernel, which costs a tenth of a frame.

    Call it before any thread starts, and only in our own processes.
    """
    # A thread's own arena would give its memory back regardless.
    settings = {_TRIM_THRESHOLD: 2**28, _MMAP_THRESHOLD: 2**25, _ARENA_MAX: 1}
    with contextlib.suppress(AttributeError):
        for name, value in settings.items():
            ctypes.CDLL(None).mallopt(name, value)


def return_freed_memory() -> None:
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
