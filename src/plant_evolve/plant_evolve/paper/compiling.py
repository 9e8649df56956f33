"""Compiling with Numba, cached so that an edit in any imported module is noticed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

from plant_evolve.digests import code_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code here allocates nothing, and counting references would slow its loops.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def shared(function: Function) -> Function:
    """Let kernels call a plain function, which stays as it is for Python."""
    register_jitable(forceinline=True, **OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Compile a function on its first call, or take it from Numba's cache."""
    # Numba watches only the function's own file, but it files its cache under this name.
    function.__qualname__ += "_" + code_digest(function.__module__)
    compiled = njit(cache=True, **OPTIONS)(function)
    # Before reading its cache Numba imports its whole library, which takes half a second and
    # which only compiling needs.
    compiled._cache.load_overload = compiled._cache._load_overload
    return cast(Function, compiled)
