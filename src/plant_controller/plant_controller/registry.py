"""From a controller's name or file to the controller."""

from collections.abc import Callable
from pathlib import Path

from plant_controller.controller import Alternate, Controller, Rule
from plant_controller.controller_file import ControllerFile, damaged, read_controller_file
from plant_controller.controllers.predictive import Predictive
from plant_controller.paper.network import NetworkController
from plant_core.errors import GrowboxError
from plant_core.rig import Lamp, Rig

BUILT_IN = {"rule": Rule, "alternate": Alternate}
KINDS: dict[str, Callable[[ControllerFile, Rig], Controller]] = {
    "network": NetworkController.from_file,
    "predictive": Predictive.from_file,
}


def load(path_or_name: str | Path, rig: Rig | None = None) -> Controller:
    """Return `rule`, `alternate` or the controller in a file.

    Without a rig, a file keeps the lamps and step that it was evolved for.
    """
    if str(path_or_name) in BUILT_IN:
        return BUILT_IN[str(path_or_name)](rig or Rig())
    path = Path(path_or_name)
    if not path.exists():
        raise GrowboxError(f"{path} does not exist; give a controller file, rule or alternate")
    file = read_controller_file(path)
    if file.kind not in KINDS:
        raise GrowboxError(f"{path} holds an unknown kind, {file.kind[:40]!r}; update growbox")
    try:
        return KINDS[file.kind](file, rig or _own_rig(file))
    except ValueError as error:
        raise damaged(path, error) from error


def _own_rig(file: ControllerFile) -> Rig:
    places = zip(file.sides, Rig().lamps, strict=True)
    lamps = tuple(Lamp(name=name, x_cm=usual.x_cm) for name, usual in places)
    return Rig(step_min=file.step_min, lamps=lamps)
