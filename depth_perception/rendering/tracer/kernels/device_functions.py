"""How the tracer's functions are compiled: for whichever device calls them, in single precision."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.extending import register_jitable

from depth_perception.utils.arrays import FAST_MATH, Function

f32 = cast(Callable[[float], float], np.float32)
"""Numba makes a double of a float32 times an integer, so integers are converted with this first."""


def device_function(function: Function) -> Function:
    """Callable from CPU and CUDA kernels. Its float literals are float32, as with `0.5f` in C."""
    return _register(function, forceinline=True)


def shared_device_function(function: Function) -> Function:
    """The same but not inlined: a copy of a long function for each caller is slow to compile."""
    return _register(function, forceinline=False)


def _register(function: Function, forceinline: bool) -> Function:
    code = function.__code__
    function.__code__ = code.replace(co_consts=_single_precision(code.co_consts))
    options = {"fastmath": FAST_MATH, "error_model": "numpy", "_nrt": False}
    return register_jitable(forceinline=forceinline, **options)(function)


def _single_precision(constant: Any) -> Any:
    if isinstance(constant, tuple):
        return tuple(map(_single_precision, constant))
    return np.float32(constant) if isinstance(constant, float) else constant
