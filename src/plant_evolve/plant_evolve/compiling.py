"""Compiling with Numba, cached so that an edit in any imported module is noticed."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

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


def code_digest(module_name: str) -> str:
    """Return a short text that changes with a module, and with any of ours that it uses."""
    sources = _sources(sys.modules[module_name], {})
    return hashlib.sha256(b"".join(sources.values())).hexdigest()[:16]


def _sources(module: ModuleType, found: dict[str, bytes]) -> dict[str, bytes]:
    names = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    constants = [value for value in names.values() if isinstance(value, int | float)]
    found[module.__name__] = Path(inspect.getfile(module)).read_bytes() + repr(constants).encode()
    for used in map(inspect.getmodule, names.values()):
        if used and used.__name__.startswith("plant_") and used.__name__ not in found:
            _sources(used, found)
    return found
