"""Digests that tell when a cached or half-finished result no longer fits its inputs."""

import hashlib
import inspect
import sys
from pathlib import Path
from types import ModuleType


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
