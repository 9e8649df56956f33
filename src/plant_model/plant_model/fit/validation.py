"""How well each model forecasts what it was not fitted to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import dynamics
from plant_model.dynamics import Shoot
from plant_model.estimator import FilterTuning
from plant_model.fit.individual import Filtered, PlantFit, filtered, fit_plant, is_long_enough
from plant_model.fit.population import pool
from plant_model.paper.tip_fit import fit_tip_model
from plant_model.paper.tip_tables import CELL_CM, TipTables
from plant_model.prior import Prior

FORECASTERS = ("memory", "built_in", "paper", "still")
HORIZONS_MIN = (30, 120, 360)
STRIDE_MIN, SETTLING_MIN = 10, 120
ORIGINS_APART = 3
"""In samples."""
FOLDS, MOST_HELD_OUT = 3, 6
FITTED_SHARE = 2 / 3
"""Of a lone track."""

Errors = dict[str, dict[int, float | None]]


@dataclass(frozen=True)
class Validation:
    held_out: str
    errors_cm: Errors
    """The RMS distance from forecast to tip for each of `FORECASTERS`, by minutes."""


@dataclass(frozen=True)
class Trial:
    """A held-out plant, forecast from a time on by models that have not seen what follows."""

    prior: Prior
    tables: TipTables | None
    plant: PlantFit
    from_min: float


def validate(plants: Sequence[PlantFit], rig: Rig, mirror: bool) -> Validation:
    if len(plants) > 1:
        return Validation(
            "whole plants", forecast_errors([*_across_plants(plants, rig, mirror)], rig)
        )
    trials = [*_within_a_plant(plants[0], rig, mirror)]
    return Validation(
        "the last third of the one plant" if trials else "nothing", forecast_errors(trials, rig)
    )


def _across_plants(plants: Sequence[PlantFit], rig: Rig, mirror: bool) -> Iterator[Trial]:
    folds = min(FOLDS, len(plants))
    for fold in range(folds):
        kept = [plant for index, plant in enumerate(plants) if index % folds != fold]
        prior, tables = pool(kept, rig), _tables([plant.track for plant in kept], rig, mirror)
        for plant in plants[fold:MOST_HELD_OUT:folds]:
            yield Trial(prior, tables, plant, plant.unfitted.samples[0].time_min + SETTLING_MIN)


def _within_a_plant(plant: PlantFit, rig: Rig, mirror: bool) -> Iterator[Trial]:
    track, steps = plant.track, plant.unfitted.samples
    from_min = steps[round(FITTED_SHARE * (len(steps) - 1))].time_min
    parts = {
        name: getattr(track, name)[track.time_min <= from_min]
        for name in ("time_min", "lit", "tip_cm")
    }
    if is_long_enough(beginning := replace(track, stem_cm=None, **parts)):
        yield Trial(
            pool([fit_plant(beginning, rig)], rig),
            _tables([beginning], rig, mirror),
            plant,
            from_min,
        )


def _tables(tracks: list[Track], rig: Rig, mirror: bool) -> TipTables | None:
    with suppress(GrowboxError):
        return fit_tip_model(tracks, rig, mirror)
    return None


def forecast_errors(trials: Sequence[Trial], rig: Rig) -> Errors:
    """Forecast about every half hour, given the past and the light to come."""
    squares: dict[tuple[str, int], list[float]] = {}
    for trial in trials:
        for key, misses in _misses(trial, rig):
            squares.setdefault(key, []).extend((misses**2).sum(axis=1).tolist())
    if any(trial.tables is None for trial in trials):
        # On fewer plants than the rest, its figure would not compare with theirs.
        squares = {key: its for key, its in squares.items() if key[0] != "paper"}
    return {
        name: {
            m: float(np.mean(s) ** 0.5) if (s := squares.get((name, m))) else None
            for m in HORIZONS_MIN
        }
        for name in FORECASTERS
    }


def _misses(trial: Trial, rig: Rig) -> Iterator[tuple[tuple[str, int], Floats]]:
    steps, light = trial.plant.unfitted.samples, LightField(rig)
    times = np.array([step.time_min for step in steps])
    tips = np.array([step.tip_cm or (np.nan, np.nan) for step in steps])
    origins = np.flatnonzero(np.isfinite(tips[:, 0]) & (times >= trial.from_min))[
        ::ORIGINS_APART
    ].tolist()
    if not origins:
        return
    pulled = np.cumsum(
        [light.pull(step.lit or {}) for step in steps] * np.diff(times, prepend=times[0])
    )
    ends = times[origins] + np.arange(0, max(HORIZONS_MIN) + 1, STRIDE_MIN)[:, None]
    pulls = np.diff(np.interp(ends, times, pulled), axis=0) / STRIDE_MIN
    forecasts = {
        "memory": _by_beliefs(filtered(steps, rig, trial.prior), origins, pulls),
        "built_in": _by_beliefs(trial.plant.unfitted, origins, pulls),
        "still": [tips[origins]] * len(pulls),
    }
    if trial.tables:
        forecasts["paper"] = _by_tables(trial.tables, tips[origins], pulls)
    for minutes in HORIZONS_MIN:
        count = minutes // STRIDE_MIN
        true = np.column_stack(
            [np.interp(ends[count], times, axis, right=np.nan) for axis in tips.T]
        )
        for name, forecast in forecasts.items():
            yield (name, minutes), (forecast[count - 1] - true)[np.isfinite(true[:, 0])]


def _by_beliefs(run: Filtered, origins: list[int], pulls: Floats) -> list[Floats]:
    lags, set_cm, sideways, upward = (
        np.transpose(part) for part in zip(*(run.beliefs[i].shoot for i in origins), strict=True)
    )
    shoots = Shoot(tuple(lags), set_cm, tuple(sideways), tuple(upward))
    return list(
        map(
            np.column_stack,
            dynamics.tips_ahead(shoots, pulls, STRIDE_MIN, FilterTuning().persistence),
        )
    )


def _by_tables(tables: TipTables, starts: Floats, pulls: Floats) -> list[Floats]:
    """Follow the paper's mean movements."""
    last_cell = np.array(tables.covered.shape[:0:-1]) - 1
    tips = [starts]
    for pull in pulls:
        columns, rows = ((tips[-1] - tables.corner_cm) / CELL_CM).astype(int).clip(0, last_cell).T
        left, right = tables.rates[:, rows, columns, :2]
        tips.append(tips[-1] + (left + (right - left) * (1 + pull[:, None]) / 2) * STRIDE_MIN)
    return tips[1:]
