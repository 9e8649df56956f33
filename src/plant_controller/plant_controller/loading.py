"""From a controller's name or file to the controller."""

from pathlib import Path

from plant_controller.base import Alternate, Controller, Rule
from plant_core.rig import Rig

BUILT_IN = {"rule": Rule, "alternate": Alternate}


def load(path_or_name: str | Path, rig: Rig | None = None) -> Controller:
    """Return `rule`, `alternate` or the controller in a file, for a rig (default: the paper's)."""
    return BUILT_IN[str(path_or_name)](rig or Rig())
