"""Names for the arrays that cross module borders, and the one way kernels are compiled."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from depth_perception.utils.kernel_cache import CheckedCache

Array = NDArray[Any]
if TYPE_CHECKING:
    Floats = NDArray[np.floating[Any]]
else:  # NumPy 1.21 cannot subscript np.floating.
    Floats = NDArray[np.floating]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


# Every fast-math flag but those that assume there is no NaN or infinity.
FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile with Numba on first use: cached on disk, and free of the GIL."""
    return _compile(function)


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no array. Its slices are not reference-counted, and so cost nothing."""
    return _compile(function, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=FAST_MATH, **options)(function)
    # With nowhere to write, as under a read-only home, each start compiles afresh.
    with contextlib.suppress(RuntimeError):
        compiled._cache = CheckedCache(function)
    return cast(Function, compiled)


@kernel
def neighbours(index: int | np.uint32, size: int) -> tuple[np.uint32, np.uint32]:
    """The indices on either side, held inside the image. Unsigned ones need no check for wrapping."""
    return np.uint32(max(int(index) - 1, 0)), np.uint32(min(int(index) + 1, size - 1))


@bare_kernel
def copy_line(target: Floats, source: Floats) -> None:
    """Numba's slice assignment is several times as slow."""
    for index in range(len(source)):
        target[index] = source[index]


def median(values: Floats) -> float:
    """The upper middle of (N,) values. On a few hundred, it takes a tenth of NumPy's time."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
