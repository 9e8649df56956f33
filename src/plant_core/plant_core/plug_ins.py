"""Finding a user's class by the name that they gave: FILE.py:Class, module:Class or an entry point.

Loading one runs its code, so a name must come from the user, and never from a file.
"""

import contextlib
import importlib
import importlib.util
import re
import sys
import traceback
import zlib
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from plant_core.errors import GrowboxError

CONTROLLERS, PLANTS = "growbox.controllers", "growbox.plants"
"""The groups of entry points."""
CLASS_NAME = re.compile(r"(?P<place>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_]\w*)")


def is_plug_in(name: str, group: str) -> bool:
    """Tell without running anything. A file of that very name comes first."""
    if name.endswith(".py"):
        raise GrowboxError(f"{name} does not say which class; give {name}:ClassName")
    return not Path(name).exists() and bool(
        CLASS_NAME.fullmatch(name) or _entry_points(name, group)
    )


def absolute_name(name: str) -> str:
    """Return a name that means the same in a process with another working folder."""
    named = CLASS_NAME.fullmatch(name)
    if named and named["place"].endswith(".py"):
        return f"{Path(named['place']).expanduser().absolute()}:{named['name']}"
    return name


@cache
def load_class(name: str, group: str) -> Any:
    named = CLASS_NAME.fullmatch(name)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Figures alone go to stdout.
            if named is None:
                return _entry_points(name, group)[0].load()
            module = _module(named["place"])
    except GrowboxError:
        raise
    except (Exception, SystemExit) as error:
        raise GrowboxError(f"{name} cannot be loaded: {explain(error)}") from error
    if not hasattr(module, named["name"]):
        raise GrowboxError(f"{named['place']} has no class {named['name']}; check the name")
    return getattr(module, named["name"])


def explain(error: BaseException) -> str:
    """Return one line with an error of the user's code, and the place where it was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not re.search(r"^<|site-packages|/plant_\w+/plant_", f.filename)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300] + place


def _module(place: str) -> ModuleType:
    if not place.endswith(".py"):
        return importlib.import_module(place)
    path = Path(place).expanduser().absolute()
    if not path.is_file():
        raise GrowboxError(f"{place} does not exist; check the path")
    # Under a name of its own, so that a file called random.py hides no library.
    name = f"growbox_plug_in_{zlib.crc32(bytes(path)):08x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.path.append(str(path.parent))  # For the files beside it.
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _entry_points(name: str, group: str) -> list[Any]:
    from importlib.metadata import entry_points  # Slow, and only for a name that is nothing else.

    return list(entry_points(group=group, name=name))
