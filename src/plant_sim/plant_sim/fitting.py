"""From tracks to the best model that they support."""

from collections.abc import Sequence

from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_sim.models import Model
from plant_sim.tip_model import fit_tip_model
from plant_sim.validation import Validation, fit_and_validate


def fit_model(
    tracks: Sequence[Track], rig: Rig, *, memory: bool = True, mirror: bool = True
) -> tuple[Model, Validation | None]:
    """Return a model, and unless `memory` is off, how well it forecasts held-out plants."""
    tables = fit_tip_model(tracks, rig, mirror)
    if not memory:
        return Model(tables), None
    validation = fit_and_validate(tracks, rig, mirror)
    return Model(tables, validation.memory), validation
