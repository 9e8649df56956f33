"""From `--plant` to plants."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.plug_ins import PLANTS, absolute_name, is_plug_in
from plant_core.rig import Rig
from plant_core.runs import Source
from plant_model.model import Model, load_model
from plant_sim.paper.tip_plant import TipPlant
from plant_sim.plants.base import Family, Plant, VirtualPlant
from plant_sim.plants.bean import bush_beans, climbing_beans, sunflowers
from plant_sim.plants.fitted import MemoryPlant
from plant_sim.plants.plug_in import UsersPlant
from plant_sim.plants.reed import Reeds
from plant_sim.plants.vine import Vines

PlantMaker = Callable[[int], Plant]
"""From a seed to a new plant."""


BEAN = "bean"
FAMILIES: dict[str, Callable[[Rig], Family]] = {
    BEAN: bush_beans,
    "climbing_bean": climbing_beans,
    "sunflower": sunflowers,
    "vine": Vines,
    "reed": Reeds,
}


def source_of(name: str) -> Source:
    if name in FAMILIES:
        return "built_in"
    return "plug_in" if is_plug_in(name, PLANTS) else "file"


def plant_maker(name: str, rig: Rig, source: Source | None = None) -> PlantMaker:
    """Give the `source` of a name that was stored, so that it cannot pass for code to run."""
    source = source or source_of(name)
    if source == "plug_in":
        return partial(UsersPlant, absolute_name(name), rig=rig)
    if source == "built_in" and name in FAMILIES:
        return partial(VirtualPlant, FAMILIES[name](rig))
    if source == "built_in" or not Path(name).exists():
        choices = f"a model file, FILE.py:Class or one of {', '.join(FAMILIES)}"
        raise GrowboxError(f"{name} does not exist; give {choices}")
    if rig.level_axes > 1:
        raise GrowboxError(f"{name} grows in a plane; give a rig with one camera")
    return partial(plant_of, load_model(Path(name), rig), rig=rig)


def plant_of(model: Model, seed: int, rig: Rig | None = None) -> Plant:
    return (
        MemoryPlant(model.memory, seed, rig=rig) if model.memory else TipPlant(model.tables, seed)
    )
