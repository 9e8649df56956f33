"""What is known of a kind of plant before one is seen. `fit` sharpens the built-in prior."""

from functools import cache, cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from plant_core.geometry import Floats, Point
from plant_core.tasks import Frozen
from plant_model.arithmetic import Number
from plant_model.dynamics import GAINS, GROWTH, SIDEWAYS_TRAITS, UPWARD_TRAITS
from plant_model.response import plausible_shapes

DEPTHS = np.linspace(0.0, 1.6, 9)
"""Below the tip, in radii of the tip's arc."""
MOST_PLANTS = 200
"""A prior keeps the habits of no more."""
USUAL_LEAN, LEAN_SPREAD = 0.45, 0.5
"""The lean that full light gives, and the share by which kinds of plant differ in it."""
PLANT_SPREAD = 0.27
"""The share by which plants of one kind do."""

Bounded = Annotated[float, Field(ge=-1e3, le=1e3)]
Positive = Annotated[float, Field(ge=1e-6, le=1e3)]


class Noises(NamedTuple):
    """What light does not explain. The first four are leans, and the rest are in centimetres."""

    fast_sway: Number
    middle_sway: Number
    slow_sway: Number
    push: Number
    jitter: Number
    height: Number
    tip: Number

    @property
    def sways(self) -> tuple[Number, ...]:
        return self[:3]


class Gaussian(Frozen):
    mean: tuple[Bounded, ...]
    covariance: tuple[tuple[Bounded, ...], ...]

    @classmethod
    def of(cls, mean: Floats, covariance: Floats) -> Self:
        return cls(mean=mean.tolist(), covariance=((covariance + covariance.T) / 2).tolist())

    @property
    def matrix(self) -> Floats:
        return np.array(self.covariance)

    @model_validator(mode="after")
    def _is_a_distribution(self) -> Self:
        if np.shape(self.covariance) != (len(self.mean),) * 2:
            raise ValueError("the covariance does not match the mean")
        np.linalg.cholesky(self.covariance)
        return self


class Habit(Frozen):
    """What one plant did of its own accord."""

    start_cm: Positive
    periods: tuple[Bounded, Bounded, Bounded]
    """As in the state: logarithms, over `PERIODS_MIN`."""
    noises: tuple[Positive, ...] = Field(
        min_length=len(Noises._fields), max_length=len(Noises._fields)
    )
    """Standard deviations, in the order of `Noises`."""


class Coverage(Frozen):
    """Where the tracks' tips have been: how far left and right, by each rising height."""

    rows_cm: tuple[tuple[Bounded, Bounded, Bounded], ...] = Field(min_length=2, max_length=1000)

    @property
    def bottom_cm(self) -> float:
        return self.rows_cm[0][0]

    @property
    def top_cm(self) -> float:
        return self.rows_cm[-1][0]

    def span_cm(self, y: float) -> tuple[float, float]:
        heights, lefts, rights = zip(*self.rows_cm, strict=True)
        return float(np.interp(y, heights, lefts)), float(np.interp(y, heights, rights))

    def has_seen(self, point_cm: Point) -> bool:
        left, right = self.span_cm(point_cm[1])
        return point_cm[1] <= self.top_cm and left <= point_cm[0] <= right

    def outline_cm(self) -> Floats:
        """Return a closed line round the data."""
        rows = np.array(self.rows_cm)
        return np.vstack([rows[:, [1, 0]], rows[::-1, [2, 0]], rows[:1, [1, 0]]])


class Prior(Frozen):
    sideways: Gaussian
    upward: Gaussian
    """The traits of a new plant, in the order of `dynamics`. The covariances hold both how plants
    differ and how little is known of their mean."""
    habits: tuple[Habit, ...] = Field(min_length=1, max_length=MOST_PLANTS)
    plants: int = Field(0, ge=0)
    lit_plants: int = Field(0, ge=0)
    """How many plants were fitted, and how many of those showed their answer to light."""
    sides: tuple[str, str] = ("left", "right")
    coverage: Coverage | None = None
    bending: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()
    """The share of the tip's swing that the stem follows at each of DEPTHS, if stems were seen."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (len(self.sideways.mean), len(self.upward.mean)) != (SIDEWAYS_TRAITS, UPWARD_TRAITS):
            raise ValueError("the traits are incomplete")
        if len(self.bending) not in (0, len(DEPTHS)):
            raise ValueError("the stem's bending is incomplete")
        return self

    def widened(self) -> "Prior":
        """Return one to steer by. A plant unlike the fitted few must be learned as fast."""
        broad = built_in_prior()
        if not self.plants:
            return self
        sideways = Gaussian.of(
            np.array(self.sideways.mean), self.sideways.matrix + broad.sideways.matrix / 2
        )
        return Prior(sideways=sideways, upward=self.upward, habits=broad.habits)

    @property
    def start_cm(self) -> float:
        return float(np.median([habit.start_cm for habit in self.habits]))

    @cached_property
    def variances(self) -> Noises:
        return Noises._make(np.mean([np.square(h.noises) for h in self.habits], axis=0).tolist())

    @cached_property
    def periods(self) -> tuple[float, ...]:
        """Each plant counts for as much as it sways at that period."""
        weights = np.square([Noises._make(habit.noises).sways for habit in self.habits])
        periods = np.average([habit.periods for habit in self.habits], axis=0, weights=weights)
        return tuple(periods.tolist())


@cache
def built_in_prior() -> Prior:
    """Return a prior that is broad enough for beans, sunflowers and Arabidopsis."""
    shapes = USUAL_LEAN * plausible_shapes()
    gains = shapes.mean(axis=0)
    # Kinds differ in how far they bend, and in whether the stem stiffens and keeps its lean.
    stronger, stiffer = np.r_[gains, 0, 0, 0, 0], np.r_[0 * gains, 0.5, 0, -0.3, 0]
    sideways = np.diag([1e-5] * 5 + [0.3**2, 0.3**2, 0.2**2, 0.15**2])
    sideways += LEAN_SPREAD**2 * np.outer(stronger, stronger) + np.outer(stiffer, stiffer)
    sideways[GAINS, GAINS] += np.cov(shapes.T)
    sways = (0.03, 0.01, 0.01), (0.01, 0.04, 0.01), (0.01, 0.01, 0.09)
    return Prior(
        sideways=Gaussian.of(np.r_[gains, 1.2, 0.15, -0.25, 0], sideways),
        upward=Gaussian.of(np.array([1.6, 0, 0.1, 0]), np.diag([1.0, 0.5, 0.15, 0.15]) ** 2),
        habits=tuple(
            Habit(start_cm=3.0, periods=(0, 0, 0), noises=(*sway, 0.04, 0.06, 0.08, 0.05))
            for sway in sways
        ),
    )


def usual_spreads(sideways: Floats, upward: Floats) -> tuple[Floats, Floats]:
    """Return how far plants of a kind with these mean traits differ, before any is seen."""
    lean, stronger = sideways[GAINS].sum(), np.r_[sideways[GAINS], 0, 0, 0, 0]
    # What a stiffer plant loses in its quick response, it gains in the lean that it keeps.
    stiffer = np.r_[np.zeros(5), 0.25, 0, -0.15, 0]
    across = np.diag([1e-5] * 5 + [0.05**2, 0.12**2, 0.04**2, 0.1**2]) + np.outer(stiffer, stiffer)
    across += PLANT_SPREAD**2 * np.outer(stronger, stronger)
    across[GAINS, GAINS] += (0.4 * lean) ** 2 * np.cov(plausible_shapes().T)
    growth = abs(upward[GROWTH]) + 0.3
    return across, np.diag([0.12 * growth, 0.06 * growth, 0.06, 0.06]) ** 2
