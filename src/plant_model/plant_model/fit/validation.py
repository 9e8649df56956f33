"""How well each model forecasts what it was not fitted to, and so whether memory is kept."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import dynamics
from plant_model.dynamics import Shoot
from plant_model.estimator import Estimator
from plant_model.fit.population import (
    PlantFit,
    TooLittleData,
    fit_memory,
    fit_plants,
    history_of,
    pool,
)
from plant_model.history import History
from plant_model.memory import MemoryModel
from plant_model.paper.tip_fit import fit_tip_model
from plant_model.paper.tip_tables import CELL_CM, TipTables

HORIZONS_MIN = (30, 120, 360)
DECIDING_MIN = 120
FOLDS = 3
MOST_HELD_OUT = 12
FITTED_SHARE = 2 / 3
"""Of a lone track."""

Errors = dict[str, dict[int, float | None]]


@dataclass(frozen=True)
class Validation:
    memory: MemoryModel | None
    """None where the data does not support it."""
    reason: str
    held_out: str
    errors_cm: Errors
    """The RMS distance from forecast to tip for `memory`, `paper` and `still`, by minutes."""


@dataclass(frozen=True)
class Trial:
    """A held-out plant, forecast from step `first` on by models that have not seen it."""

    memory: MemoryModel
    tables: TipTables
    history: History
    first: int = 0


def fit_and_validate(tracks: Sequence[Track], rig: Rig, mirror: bool = True) -> Validation:
    histories = [history_of(track, rig) for track in tracks]
    usable = [track for track, history in zip(tracks, histories, strict=True) if history]
    try:
        plants = fit_plants([history for history in histories if history])
    except TooLittleData as error:
        return Validation(None, str(error), "nothing", forecast_errors([]))
    if len(plants) > 1:
        held_out, trials = "whole plants", [*_across_plants(usable, plants, rig, mirror)]
    else:
        held_out = "the last third of the one plant"
        trials = [*_within_a_plant(usable[0], plants[0], rig, mirror)]
    errors = forecast_errors(trials)
    ours, *others = (errors[name][DECIDING_MIN] for name in ("memory", "paper", "still"))
    if ours is None:
        return Validation(None, "there is too little data to check memory on", "nothing", errors)
    if not all(other is None or ours < other for other in others):
        return Validation(None, "memory does not give the best 2-hour forecast", held_out, errors)
    reason = "memory gives the best 2-hour forecast"
    return Validation(pool(plants, rig, mirror), reason, held_out, errors)


def _across_plants(
    tracks: list[Track], plants: list[PlantFit], rig: Rig, mirror: bool
) -> Iterator[Trial]:
    folds = min(FOLDS, len(plants))
    for fold in range(folds):
        kept = [index for index in range(len(plants)) if index % folds != fold]
        with suppress(GrowboxError):
            tables = fit_tip_model([tracks[index] for index in kept], rig, mirror)
            memory = pool([plants[index] for index in kept], rig, mirror)
            for plant in plants[fold:MOST_HELD_OUT:folds]:
                yield Trial(memory, tables, plant.course.history)


def _within_a_plant(track: Track, plant: PlantFit, rig: Rig, mirror: bool) -> Iterator[Trial]:
    history = plant.course.history
    first = round(FITTED_SHARE * np.flatnonzero(history.seen)[-1])
    early = track.time_min <= history.time_min[first]
    parts = {name: getattr(track, name)[early] for name in ("time_min", "lit", "tip_cm")}
    beginning = dataclasses.replace(track, stem_cm=None, **parts)
    with suppress(GrowboxError):
        memory = fit_memory([beginning], rig, mirror)
        yield Trial(memory, fit_tip_model([beginning], rig, mirror), history, first)


def forecast_errors(trials: Sequence[Trial]) -> Errors:
    """Forecast from every half hour, given the past and the light to come."""
    squares: dict[str, dict[int, list[float]]] = {
        name: {minutes: [] for minutes in HORIZONS_MIN} for name in ("memory", "paper", "still")
    }
    for trial in trials:
        history = trial.history
        origins = np.flatnonzero(history.explained)
        origins = origins[origins >= trial.first][:: max(round(30 / history.step_min), 1)]
        ahead = {minutes: max(round(minutes / history.step_min), 1) for minutes in HORIZONS_MIN}
        steps = origins + np.arange(max(ahead.values()) + 1)[:, None]
        lights = history.light.take(steps[1:], mode="clip")
        unknown = np.cumsum(~history.known)
        starts = history.tip_cm[origins]
        forecasts = {
            "memory": _by_memory(trial.memory, history, origins, lights),
            "paper": _by_tables(trial.tables, starts, lights, history.step_min),
            "still": [starts] * len(lights),
        }
        for minutes, count in ahead.items():
            inside = np.flatnonzero(steps[count] < len(history.light))
            ends = steps[count, inside]
            inside = inside[history.seen[ends] & (unknown[ends] == unknown[origins[inside]])]
            for name, tips in forecasts.items():
                misses = tips[count - 1][inside] - history.tip_cm[steps[count, inside]]
                squares[name][minutes] += (misses**2).sum(axis=1).tolist()
    return {
        name: {minutes: float(np.mean(s) ** 0.5) if s else None for minutes, s in each.items()}
        for name, each in squares.items()
    }


def _by_memory(
    model: MemoryModel, history: History, origins: NDArray[np.intp], lights: Floats
) -> list[Floats]:
    shoots = [belief.shoot for belief in history.beliefs(Estimator(model, history.step_min))]
    shoot = Shoot._make(np.array(shoots)[origins].T)
    posture, tips = model.curves.posture(shoot), []
    for light in lights:
        shoot = dynamics.advance(shoot, posture, light, history.step_min, model.noise.coherence_min)
        posture = model.curves.posture(shoot)
        tips.append(np.column_stack(dynamics.tip(shoot, posture)))
    return tips


def _by_tables(tables: TipTables, starts: Floats, lights: Floats, minutes: float) -> list[Floats]:
    """Follow the paper's mean movements."""
    last_cell = np.array(tables.covered.shape[:0:-1]) - 1
    tips = [starts]
    for light in lights:
        columns, rows = ((tips[-1] - tables.corner_cm) / CELL_CM).astype(int).clip(0, last_cell).T
        left, right = tables.rates[:, rows, columns, :2]
        tips.append(tips[-1] + (left + (right - left) * (1 + light[:, None]) / 2) * minutes)
    return tips[1:]
