"""From `--plant` to plants."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from plant_core.rig import Rig
from plant_model.model import Model, load_model
from plant_sim.paper.tip_plant import TipPlant
from plant_sim.plants.base import Plant
from plant_sim.plants.fitted import MemoryPlant
from plant_sim.plants.reed import Reed
from plant_sim.plants.vine import Vine

BEAN = "bean"
OTHERS: dict[str, Callable[..., Plant]] = {"vine": Vine, "reed": Reed}

PlantMaker = Callable[[int], Plant]


def plant_maker(spec: str, rig: Rig) -> PlantMaker:
    """Return a function from a seed to a new virtual plant, or to a plant of a model file."""
    if spec == BEAN:
        from plant_sim.plants.bean import Bean

        return partial(Bean, rig=rig)
    if spec in OTHERS:
        return partial(OTHERS[spec], rig=rig)
    return partial(plant_of, load_model(Path(spec), rig))


def plant_of(model: Model, seed: int) -> Plant:
    return MemoryPlant(model.memory, seed) if model.memory else TipPlant(model.tables, seed)
