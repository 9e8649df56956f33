"""From tracks to the model with memory: fit each plant, then pool them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model.fit.individual import (
    Course,
    Response,
    fit_bending,
    fit_course,
    fit_responses,
    hat_basis,
    knots_between,
    smoother,
)
from plant_model.fit.residuals import Residuals, sort_residuals
from plant_model.history import History
from plant_model.memory import TRAITS, MemoryModel, Noise

FINEST_STEP_MIN = 5.0
COARSEST_STEP_MIN = 45.0
MOST_STEPS = 20_000
FEWEST_TIPS = 60
SHORTEST_MIN = 600.0
SIDE_BY_SIDE = 12
SLOWEST_GROWTH = 1e-5
USUAL_SPREAD = {
    "reach": 0.25,
    "response_rate": 0.25,
    "lag_min": 0.4,
    "period_min": 0.12,
    "size": 0.2,
    "growth": 0.15,
    "stiffness": 0.3,
    "arc": 0.05,
    "inertia": 0.3,
}
"""How far plants are taken to differ before any is seen. It weighs as much as one plant."""
WILD = 3.0
"""A trait more of those spreads from the median than this is taken for a poor fit."""


class TooLittleData(GrowboxError):
    """The tracks cannot support a model with memory."""


@dataclass(frozen=True)
class PlantFit:
    course: Course
    response: Response
    residuals: Residuals


def fit_memory(tracks: Sequence[Track], rig: Rig, mirror: bool = True) -> MemoryModel:
    histories = [history for track in tracks if (history := history_of(track, rig))]
    return pool(fit_plants(histories), rig, mirror)


def history_of(track: Track, rig: Rig) -> History | None:
    """Return a track at about its own interval, or None if it shows too little."""
    times = track.time_min[np.isfinite(track.tip_cm).all(axis=1)]
    if len(times) < FEWEST_TIPS:
        return None
    span = float(track.time_min[-1] - times[0])
    step = max(float(np.median(np.diff(times))), FINEST_STEP_MIN, span / MOST_STEPS)
    history = History.of(_without_spikes(track), rig, step)
    light = history.light[history.explained]
    long_enough = len(light) >= max(FEWEST_TIPS, SHORTEST_MIN / step)
    return history if step <= COARSEST_STEP_MIN and long_enough and light.std() > 0.25 else None


def _without_spikes(track: Track) -> Track:
    """Drop tips that lie far from their neighbours, as when the detector took a leaf's end."""
    seen = np.flatnonzero(np.isfinite(track.tip_cm).all(axis=1))
    tips, tip_cm = track.tip_cm[seen], track.tip_cm.copy()
    usual = np.median(np.lib.stride_tricks.sliding_window_view(tips, 7, axis=0), axis=-1)
    step_cm = np.quantile(np.hypot(*np.diff(tips, axis=0).T), 0.75)
    tip_cm[seen[3:-3][np.hypot(*(tips[3:-3] - usual).T) > max(0.5, 3 * step_cm)]] = np.nan
    return replace(track, tip_cm=tip_cm)


def fit_plants(histories: Sequence[History]) -> list[PlantFit]:
    if not histories:
        raise TooLittleData(
            f"memory needs a track of {SHORTEST_MIN / 60:.0f} hours or more in which the lamps "
            f"change, with {FEWEST_TIPS} tips at most {COARSEST_STEP_MIN:.0f} minutes apart"
        )
    courses = [fit_course(history) for history in histories]
    groups = (courses[i : i + SIDE_BY_SIDE] for i in range(0, len(courses), SIDE_BY_SIDE))
    responses = [response for group in groups for response in fit_responses(group)]
    return [PlantFit(c, r, sort_residuals(c, r)) for c, r in zip(courses, responses, strict=True)]


def pool(plants: Sequence[PlantFit], rig: Rig, mirror: bool = True) -> MemoryModel:
    """Return the typical plant, and how far a new one may differ from it."""
    ends = np.array([plant.course.knots_cm[[0, -1]] for plant in plants])
    knots = knots_between(float(np.median(ends[:, 0])), float(np.quantile(ends[:, 1], 0.75)))
    curves, levels = _shared_curves(plants, knots)
    logs = np.log([_traits(plant, level) for plant, level in zip(plants, levels, strict=True)])
    usual = np.array([USUAL_SPREAD[trait] for trait in TRAITS])
    middle = np.median(logs, axis=0)
    logs = logs.clip(middle - WILD * usual, middle + WILD * usual)
    typical = logs.mean(axis=0)
    offsets = logs - typical
    # The typical plant is itself uncertain, by one part in the number of plants.
    spread = (offsets.T @ offsets + np.diag(usual**2)) / len(plants) * (1 + 1 / len(plants))
    noises = [plant.residuals.noise.model_dump() for plant in plants]
    noise = {name: np.sqrt(np.mean([n[name] ** 2 for n in noises])) for name in noises[0]}
    reach, response_rate, nutation, growth = curves.tolist()
    pulls = LightField(rig).pulls[0]
    return MemoryModel(
        sides=(min(pulls, key=pulls.__getitem__), max(pulls, key=pulls.__getitem__)),
        plants=len(plants),
        knots_cm=knots.tolist(),
        reach_cm=reach,
        response_rate_per_min=response_rate,
        nutation_cm=nutation,
        growth_cm_min=growth,
        typical=dict(zip(TRAITS, np.exp(typical).tolist(), strict=True)),
        spread=spread.tolist(),
        bias=0.0 if mirror else float(np.median([plant.response.bias for plant in plants])),
        noise=Noise(**noise),
        bending=fit_bending([plant.course for plant in plants]),
    )


def _shared_curves(plants: Sequence[PlantFit], knots: Floats) -> tuple[Floats, Floats]:
    """Split the plants' curves into common shapes and each plant's factors on them."""
    logs, weights = np.zeros((len(plants), 4, len(knots))), np.zeros((len(plants), 1, len(knots)))
    for index, plant in enumerate(plants):
        course, response = plant.course, plant.response
        hats = hat_basis(course.size, course.knots_cm)
        growth = np.maximum(
            smoother(hats, course.history.seen) @ course.growth_cm_min, SLOWEST_GROWTH
        )
        own = response.reach_cm, response.response_rate_per_min, plant.residuals.nutation_cm, growth
        logs[index] = np.log([np.interp(knots, course.knots_cm, curve) for curve in own])
        weights[index] = hat_basis(course.size, knots).mean(axis=0) * knots + 1e-6
    levels = np.zeros((len(plants), 4, 1))
    for _ in range(5):
        shapes = ((logs - levels) * weights).sum(axis=0) / weights.sum(axis=0)
        levels = ((logs - shapes) * weights).sum(2, keepdims=True) / weights.sum(2, keepdims=True)
    usual = levels.mean(axis=0)
    return np.exp(shapes + usual), np.exp(levels - usual)[..., 0]


def _traits(plant: PlantFit, levels: Floats) -> list[float]:
    course, response = plant.course, plant.response
    traits = {
        "reach": levels[0],
        "response_rate": levels[1],
        "lag_min": response.lag_min,
        "period_min": plant.residuals.period_min,
        "size": course.size[0],
        "growth": levels[3],
        "stiffness": course.stiffness,
        "arc": course.arc,
        "inertia": response.inertia,
    }
    return [traits[name] for name in TRAITS]
