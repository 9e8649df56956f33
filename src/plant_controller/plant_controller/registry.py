"""From a controller's name to the controller."""

from collections.abc import Callable
from pathlib import Path

from plant_controller.controller import Controller
from plant_controller.controller_file import ControllerFile, damaged, read_controller_file
from plant_controller.controllers.adaptive import ADAPTIVE, Adaptive
from plant_controller.controllers.external import External
from plant_controller.controllers.pid import PID, Pid
from plant_controller.controllers.plug_in import in_process, make_controller
from plant_controller.controllers.rule import Rule
from plant_controller.paper.alternate import Alternate
from plant_controller.paper.network import NetworkController
from plant_core.errors import GrowboxError
from plant_core.plug_ins import CONTROLLERS, absolute_name, is_plug_in
from plant_core.rig import Rig
from plant_core.runs import EXTERNAL, Source

DEFAULT = ADAPTIVE
BUILT_IN: dict[str, Callable[[Rig], Controller]] = {
    ADAPTIVE: Adaptive,
    PID: Pid,
    "rule": Rule,
    "alternate": Alternate,
    EXTERNAL: External,
}
KINDS: dict[str, Callable[[ControllerFile, Rig], Controller]] = {
    "network": NetworkController.from_file,
    ADAPTIVE: Adaptive.from_file,
    PID: Pid.from_file,
    "predictive": Adaptive.from_format1,
}


def source_of(name: str) -> Source:
    if name in BUILT_IN:
        return "built_in"
    return "plug_in" if is_plug_in(name, CONTROLLERS) else "file"


def load(path_or_name: str | Path, rig: Rig | None = None) -> Controller:
    """Return a built-in controller, the one in a file, or one of the user's own class.

    Without a rig, a file keeps the lamps and step that it was evolved for.
    """
    name = str(path_or_name)
    match source_of(name):
        case "built_in":
            return BUILT_IN[name](rig or Rig())
        case "plug_in":
            return make_controller(absolute_name(name), rig or Rig())
        case "file":
            return load_file(Path(name), rig)


def load_for_simulation(name: str, rig: Rig) -> Controller:
    """Like `load`, but the faults of a user's class become even light."""
    if name == EXTERNAL:
        raise GrowboxError("external steers over ROS topics; use it with growbox run")
    return in_process(absolute_name(name), rig) if source_of(name) == "plug_in" else load(name, rig)


def load_file(path: Path, rig: Rig | None = None) -> Controller:
    if not path.exists():
        choices = f"a controller file, FILE.py:Class or one of {', '.join(BUILT_IN)}"
        raise GrowboxError(f"{path} does not exist; give {choices}")
    file = read_controller_file(path)
    if file.kind not in KINDS:
        raise GrowboxError(f"{path} holds an unknown kind, {file.kind[:40]!r}; update growbox")
    try:
        return KINDS[file.kind](file, rig or Rig.with_lamps(file.sides, file.step_min))
    except ValueError as error:
        raise damaged(path, error) from error
