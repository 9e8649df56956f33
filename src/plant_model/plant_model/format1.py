"""Migrates the "model with memory" of format 1, which models and controllers hold, to a prior.

That model had curves against the shoot's size. Here they become traits at `YOUNG_CM` and slopes.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from plant_core.geometry import Floats
from plant_core.tasks import Frozen
from plant_model.dynamics import KEEPING, OLD_SLOPE, PERIODS_MIN, YOUNG_CM, maturity_at
from plant_model.model_file import Arrays
from plant_model.paper.tip_tables import TipTables
from plant_model.prior import Coverage, Gaussian, Habit, Prior, usual_spreads
from plant_model.response import RATES, gains_for

Positive = Annotated[float, Field(ge=1e-9, le=1e5)]
Curve = Annotated[tuple[Positive, ...], Field(min_length=2, max_length=32)]


class Typical(Frozen):
    lag_min: Positive
    period_min: Positive
    size: Positive
    stiffness: Positive
    arc: Positive
    inertia: Positive


class Noise(Frozen):
    tip_cm: Positive
    drift: Positive
    height: Positive


class MemoryModel(Frozen):
    sides: tuple[str, str]
    plants: int = Field(gt=0)
    knots_cm: Curve
    reach_cm: Curve
    tempo_per_min: Curve
    sway_cm: Curve
    growth_cm_min: Curve
    typical: Typical
    bias: float
    noise: Noise
    bending: tuple[float, ...]

    def prior(self, coverage: Coverage | None = None) -> Prior:
        sizes, typical = np.array(self.knots_cm), self.typical
        radii = ((typical.arc / sizes) ** 4 + typical.stiffness**4) ** -0.25
        # The sine of the steady lean, on the old arc and then from the base.
        tangents = self.reach_cm / radii
        sines = (radii * tangents / np.hypot(1, tangents) / sizes).clip(0.01, 0.9)
        leans, maturity = sines / (1 - sines**2) ** 0.5, maturity_at(sizes)
        hinges = [np.ones(len(sizes)), np.minimum(maturity, 0), np.maximum(maturity, 0)]
        lean, young, old = _line(np.column_stack(hinges), leans)
        lean = max(lean, 0.05)
        lag, rate = typical.lag_min / 4, float(np.median(self.tempo_per_min))
        slowness = 1 / rate / (1 + np.median(tangents) ** 2 / 4)
        response = (1 - RATES * lag) / (1 + RATES * lag) ** 3
        response /= 1 + RATES * slowness * (1 + RATES * typical.inertia * typical.lag_min)
        sideways = np.r_[lean * gains_for(response), 0, young / lean, old / lean, lean * self.bias]
        sideways[KEEPING] = np.clip(-4 * sideways[OLD_SLOPE], 0, 1.5)
        growth = _line(np.column_stack([hinges[0], maturity]), 600 * np.array(self.growth_cm_min))
        upward = np.r_[growth, (typical.arc - 1) / 2, 0]
        spreads = (spread * (1 + 2 / self.plants) for spread in usual_spreads(sideways, upward))
        across, up = map(Gaussian.of, (sideways, upward), spreads)
        return Prior(
            sideways=across,
            upward=up,
            habits=(self._habit(lean),),
            plants=self.plants,
            lit_plants=self.plants,
            sides=self.sides,
            coverage=coverage,
            bending=self.bending,
        )

    def _habit(self, lean: float) -> Habit:
        periods, noise = np.log(self.typical.period_min / np.array(PERIODS_MIN)), self.noise
        nearest = np.arange(3) == abs(periods).argmin()
        sways = np.where(nearest, np.mean(np.divide(self.sway_cm, self.knots_cm)), 0) + 0.003
        others = lean * noise.drift, noise.tip_cm, noise.height * YOUNG_CM, noise.tip_cm
        return Habit(
            start_cm=self.typical.size,
            periods=(periods * nearest).tolist(),
            noises=(*sways.tolist(), *others),
        )


def prior_among(arrays: Arrays, tables: TipTables) -> Prior | None:
    if "memory_json" not in arrays:
        return None
    return MemoryModel.model_validate_json(str(arrays["memory_json"])).prior(tables.coverage)


def _line(terms: Floats, values: Floats) -> Floats:
    """Return least-squares weights, with slopes held near zero where the knots say little."""
    ridge = 0.05 * np.diag(np.arange(terms.shape[1]) > 0)
    return np.asarray(np.linalg.solve(terms.T @ terms + ridge, terms.T @ values))
