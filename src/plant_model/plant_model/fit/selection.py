"""From tracks to a model: which of them count, and as evidence of what."""

import logging
import statistics
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tracks import Track, check_scale
from plant_model.dynamics import GROWTH
from plant_model.fit.individual import (
    FEWEST_TIPS,
    SHORTEST_MIN,
    PlantFit,
    fit_plant,
    is_long_enough,
)
from plant_model.fit.population import fit_prior
from plant_model.fit.validation import Validation, validate
from plant_model.model import Model
from plant_model.paper.tip_fit import fit_tip_model
from plant_model.prior import Prior
from plant_model.response import lean_under_full_light

log = logging.getLogger("growbox")

LEAST_LEAN = 0.05
"""A shoot that leans less under full light does not answer it."""
UNLIKE = 2.5
"""A plant this many times above or below the others' median is named."""
LEAST_GROWTH_MM_H = 0.5


def fit_model(
    tracks: Sequence[Track],
    rig: Rig,
    *,
    memory: bool = True,
    mirror: bool | None = None,
    validates: bool = True,
) -> tuple[Model, Validation | None]:
    """Return a model, and how well it forecasts held-out plants.

    `mirror` touches only the paper's tables, and is the default only where they are all there is.
    """
    tracks = _without_copies(tracks)
    if not memory:
        return Model(fit_tip_model(tracks, rig, mirror is not False)), None
    plants, tables = _agreeing([fit_plant(track, rig) for track in _long_enough(tracks)]), None
    with suppress(GrowboxError):
        tables = fit_tip_model([plant.track for plant in plants], rig, bool(mirror))
    return Model(tables, fit_prior(plants, rig)), validate(
        plants, rig, mirror is not False
    ) if validates else None


def prior_text(prior: Prior) -> str:
    """Say what a fitted prior rests on, and where it holds."""
    assert prior.coverage is not None
    (bottom, *_), *_, (top, left, right) = prior.coverage.rows_cm
    growth = prior.upward.mean[GROWTH]
    lean, spread = np.degrees(
        np.arctan(lean_under_full_light(prior.sideways.mean, prior.sideways.matrix))
    )
    answer = f"Three hours of full light lean it by {lean:.0f}°, give or take {spread:.0f}°."
    return "\n".join(
        [
            f"{prior.plants} track{'s' * (prior.plants != 1)}, of which {prior.lit_plants} "
            f"show{'s' * (prior.lit_plants == 1)} the answer to light.",
            f"The data covers heights of {bottom:.1f} to {top:.1f} cm "
            f"and x from {left:.1f} to {right:.1f} cm. Generated targets go no higher or wider.",
            f"A new plant is expected to grow {growth:.1f} mm/h. "
            + (answer if prior.lit_plants else "Its answer to light is still the built-in guess."),
        ]
    )


def _without_copies(tracks: Sequence[Track]) -> list[Track]:
    """A copy would count a plant twice, and be held out from a model that has seen it."""
    firsts: dict[bytes, Track] = {}
    for track in tracks:
        if (first := firsts.setdefault(track.tip_cm.tobytes(), track)) is not track:
            log.warning("%s is left out, as it repeats %s", track.name, first.name)
    return list(firsts.values())


def _long_enough(tracks: Sequence[Track]) -> list[Track]:
    need = f"{FEWEST_TIPS} tips over {SHORTEST_MIN:.0f} minutes or more"
    if not (kept := list(filter(is_long_enough, tracks))):
        names = ", ".join(track.name for track in tracks[:3]) + ", ..." * (len(tracks) > 3)
        raise GrowboxError(
            f"{names or 'No track was given'}: a track needs {need}; record for longer"
        )
    for track in tracks:
        check_scale(track)
        if not is_long_enough(track):
            log.warning("%s is left out, as a track needs %s", track.name, need)
    return kept


def _agreeing(plants: Sequence[PlantFit]) -> list[PlantFit]:
    """Leave out plants whose light must have been logged wrongly, and name any other odd one."""
    lit = [plant for plant in plants if plant.shows_light]
    answering = [plant.lean for plant in lit if plant.lean > LEAST_LEAN]
    usual_growth, kept = statistics.median(plant.growth_mm_h for plant in plants), []
    swapped = "bends away from the lit lamp; check that its lamps' names are not swapped"
    for plant in plants:
        name, growth = plant.track.name, plant.growth_mm_h
        if plant.shows_light and plant.lean + 2 * plant.lean_error < -LEAST_LEAN:
            if len(plants) == 1:
                raise GrowboxError(f"{name} {swapped}, or give the lamp `effect: repels`")
            log.warning("%s is left out, as it %s", name, swapped)
            continue
        if not plant.shows_light:
            log.warning("%s is used for growth and nutation alone, as %s", name, _why_unlit(plant))
        elif plant.lean < LEAST_LEAN and 2 * len(answering) > len(lit):
            log.warning(
                "%s is left out, as it alone does not answer the lamps; were they lit?", name
            )
            continue
        elif plant.lean < LEAST_LEAN:
            log.warning("%s does not answer the lamps; check that they were lit", name)
        elif len(answering) > 2 and _is_unlike(plant.lean, statistics.median(answering)):
            log.warning(
                "%s bends far more or less than the rest; check its lamps and stem base", name
            )
        if len(plants) > 2 and _is_unlike(
            *(max(g, LEAST_GROWTH_MM_H) for g in (growth, usual_growth))
        ):
            log.warning(
                "%s grows %.1f mm/h and the rest %.1f; check its scale and interval",
                name,
                growth,
                usual_growth,
            )
        kept.append(plant)
    if not kept:
        raise GrowboxError(f"Every track {swapped}, or give the lamp `effect: repels`")
    return kept


def _why_unlit(plant: PlantFit) -> str:
    if np.isnan(plant.track.lit).all():
        return "it does not say that any lamp was lit"
    return (
        "its light changes too little" if np.nansum(plant.track.lit) else "its lamps were never lit"
    )


def _is_unlike(value: float, usual: float) -> bool:
    return not usual / UNLIKE < value < usual * UNLIKE
