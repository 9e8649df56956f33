"""From tracks to the best model that they support."""

import logging
from collections.abc import Sequence

from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model.fit.validation import Validation, fit_and_validate
from plant_model.model import Model
from plant_model.paper.tip_fit import fit_tip_model

log = logging.getLogger("growbox")


def fit_model(
    tracks: Sequence[Track], rig: Rig, *, memory: bool = True, mirror: bool = True
) -> tuple[Model, Validation | None]:
    """Return a model, and unless `memory` is off, how well it forecasts held-out plants."""
    tracks = _without_copies(tracks)
    tables = fit_tip_model(tracks, rig, mirror)
    if not memory:
        return Model(tables), None
    validation = fit_and_validate(tracks, rig, mirror)
    return Model(tables, validation.memory), validation


def _without_copies(tracks: Sequence[Track]) -> list[Track]:
    """A copy would count a plant twice, and be held out from a model that has seen it."""
    firsts: dict[bytes, Track] = {}
    for track in tracks:
        if (first := firsts.setdefault(track.tip_cm.tobytes(), track)) is not track:
            log.warning("%s is left out, as it repeats %s", track.name, first.name)
    return list(firsts.values())
