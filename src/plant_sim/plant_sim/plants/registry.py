"""From `--plant` to plants."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.plug_ins import PLANTS, absolute_name, is_plug_in
from plant_core.rig import Rig
from plant_core.runs import Source
from plant_core.tasks import PAPER_TASK, Task
from plant_model import Forecaster
from plant_model.dynamics import posture_of, tip
from plant_model.model import Model, load_model
from plant_model.targets import generated_task
from plant_sim.paper.tip_plant import TipPlant
from plant_sim.plants.base import Family, Plant, VirtualPlant
from plant_sim.plants.bean import bush_beans, climbing_beans, slow_beans, sunflowers
from plant_sim.plants.fitted import FittedPlant, FittedPlants
from plant_sim.plants.plug_in import UsersPlant
from plant_sim.plants.reed import Reeds
from plant_sim.plants.vine import Vines

BEAN = "bean"
FAMILIES: dict[str, Callable[[Rig], Family]] = {
    BEAN: bush_beans,
    "climbing_bean": climbing_beans,
    "sunflower": sunflowers,
    "slow_bean": slow_beans,
    "vine": Vines,
    "reed": Reeds,
}


def source_of(name: str) -> Source:
    if name in FAMILIES:
        return "built_in"
    return "plug_in" if is_plug_in(name, PLANTS) else "file"


@dataclass(frozen=True)
class Plants:
    """Plants of one kind, by seed."""

    make: Callable[[int], Plant]
    family: Family | None = None
    """Set if they can be compiled."""
    task: Callable[[int], Task] | None = None
    """Makes targets that suit them."""
    model: Model | None = None


def plants_named(name: str, rig: Rig, source: Source | None = None) -> Plants:
    """Give the `source` of a name that was stored, so that it cannot pass for code to run."""
    source = source or source_of(name)
    if source == "plug_in":
        return Plants(partial(UsersPlant, absolute_name(name), rig=rig))
    if source == "built_in" and name in FAMILIES:
        family = FAMILIES[name](rig)
        return Plants(partial(VirtualPlant, family), family, family.task)
    if source == "built_in" or not Path(name).exists():
        choices = f"a model file, FILE.py:Class or one of {', '.join(FAMILIES)}"
        raise GrowboxError(f"{name} does not exist; give {choices}")
    if rig.level_axes > 1:
        raise GrowboxError(f"{name} grows in a plane; give a rig with one camera")
    return plants_of(load_model(Path(name), rig), rig)


def plants_of(model: Model, rig: Rig, so_far: Forecaster | None = None) -> Plants:
    """Return a model's seedlings, or plants that go on from what a forecaster has seen."""
    task = partial(generated_task, model, duration_h=rig.duration_h)
    belief = so_far.beliefs[0] if so_far and so_far.beliefs else None
    if model.prior:
        family = FittedPlants(model.prior, rig, belief)
        return Plants(partial(FittedPlant, family), family, task, model)
    assert model.tables is not None
    start_cm = tip(belief.shoot, posture_of(belief.shoot)) if belief else model.start_cm
    return Plants(partial(TipPlant, replace(model.tables, start_cm=start_cm)), None, task, model)


def usual_task(name: str, plants: Plants) -> Callable[[int], Task]:
    """Return a plant's targets by seed, for a user who gives none. A bean's are the paper's."""
    return plants.task if plants.task and name != BEAN else lambda seed: PAPER_TASK
