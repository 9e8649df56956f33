"""From `--plant` to plants."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from plant_core.rig import Rig
from plant_sim.other_plants import Reed, Vine
from plant_sim.plant import Plant

BEAN = "bean"
OTHERS: dict[str, Callable[..., Plant]] = {"vine": Vine, "reed": Reed}

PlantMaker = Callable[[int], Plant]


def plant_maker(spec: str, rig: Rig) -> PlantMaker:
    """Return a function from a seed to a new virtual plant, or to a plant of a model file."""
    if spec == BEAN:
        from plant_sim.bean import Bean

        return partial(Bean, rig=rig)
    if spec in OTHERS:
        return partial(OTHERS[spec], rig=rig)
    from plant_sim.models import load_model

    return load_model(Path(spec), rig).plant
