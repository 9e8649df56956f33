"""Libraries that only some machines have."""

import importlib
from typing import Any

from plant_core.errors import GrowboxError


def import_optional(name: str, how_to_install: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise GrowboxError(f"{name} cannot be loaded ({error}); {how_to_install}") from error
