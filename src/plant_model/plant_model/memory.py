"""The model with memory: what `fit` learned about a kind of plant, and how its plants differ."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import ConfigDict, Field, field_serializer, field_validator, model_validator

from plant_core.geometry import Floats
from plant_core.tasks import Frozen
from plant_model.dynamics import DRIFT_MIN, Curves, Shoot, fading
from plant_model.model_file import Arrays, memory_arrays

TRAITS = (
    "reach",
    "response_rate",
    "lag_min",
    "period_min",
    "size",
    "growth",
    "stiffness",
    "arc",
    "inertia",
)
"""The positive fields of a shoot, which vary from plant to plant by factors. Model files store
`spread` in this order, so it must not change."""

STORED_AS = {"response_rate": "tempo"}

DEPTHS = np.linspace(0.0, 1.6, 9)
"""Below the tip, in radii of the tip's arc."""

Positive = Annotated[float, Field(ge=1e-9, le=1e5)]
Curve = Annotated[tuple[Positive, ...], Field(min_length=2, max_length=32)]


class Noise(Frozen):
    """Standard deviations of what the model cannot foresee."""

    tip_cm: Positive
    jitter: Positive
    """The tip's random walk in a minute, as a share of size."""
    drift: Positive
    height: Positive
    """Errors of height that last an hour or two, as a share of size."""
    bias: Positive
    """Each plant's own leaning, in units of light."""
    coherence_min: Positive
    """How long the nutation keeps its phase."""

    def in_a_step(self, minutes: float) -> tuple[float, float, float]:
        """Return what a step adds to x (as a share of size), to the drift and to the nutation."""
        drift, nutation = (
            1 - fading(time, minutes) ** 2 for time in (DRIFT_MIN, self.coherence_min)
        )
        return self.jitter * minutes**0.5, self.drift * drift**0.5, nutation**0.5


class MemoryModel(Frozen):
    """Dump it `by_alias`, which gives the names that model and controller files use."""

    model_config = ConfigDict(populate_by_name=True)

    sides: tuple[str, str]
    plants: int = Field(gt=0)
    knots_cm: Curve
    """The sizes at which the four curves are given."""
    reach_cm: Curve
    response_rate_per_min: Curve = Field(alias="tempo_per_min")
    nutation_cm: Curve = Field(alias="sway_cm")
    growth_cm_min: Curve
    typical: dict[str, Positive]
    """The median of each trait; `size` is the size at the start."""
    spread: tuple[tuple[Annotated[float, Field(ge=-4, le=4)], ...], ...]
    """The covariance of the traits' logarithms, for a plant that has not been seen."""
    bias: float = Field(ge=-10, le=10)
    noise: Noise
    bending: tuple[Annotated[float, Field(ge=0, le=1)], ...]
    """The share of the tip's swing that the stem follows at each of DEPTHS; empty if the tracks
    had no stems."""

    @field_validator("typical")
    @classmethod
    def _read_traits(cls, typical: dict[str, float]) -> dict[str, float]:
        traits = {stored: trait for trait, stored in STORED_AS.items()}
        return {traits.get(name, name): value for name, value in typical.items()}

    @field_serializer("typical")
    def _store_traits(self, typical: dict[str, float]) -> dict[str, float]:
        return {STORED_AS.get(name, name): value for name, value in typical.items()}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        curves = self.reach_cm, self.response_rate_per_min, self.nutation_cm, self.growth_cm_min
        if {len(c) for c in curves} != {len(self.knots_cm)} or min(np.diff(self.knots_cm)) <= 0:
            raise ValueError("the curves do not match their knots")
        if set(self.typical) != set(TRAITS) or np.shape(self.spread) != (len(TRAITS),) * 2:
            raise ValueError("the traits are incomplete")
        if len(self.bending) not in (0, len(DEPTHS)):
            raise ValueError("the stem's bending is incomplete")
        np.linalg.cholesky(self.spread)
        return self

    @cached_property
    def curves(self) -> Curves:
        values = self.reach_cm, self.response_rate_per_min, self.nutation_cm, self.growth_cm_min
        return Curves(self.knots_cm, values)

    def seedling(self) -> Shoot:
        """Return the typical plant at its start, upright and still."""
        return Shoot(**dict.fromkeys(Shoot._fields, 0.0) | self.typical | {"bias": self.bias})

    def spread_of(self, *traits: str) -> Floats:
        places = [TRAITS.index(trait) for trait in traits]
        return np.array(self.spread)[np.ix_(places, places)]

    def arrays(self) -> Arrays:
        return {"json": np.array(self.model_dump_json(by_alias=True))}

    @classmethod
    def among(cls, arrays: Arrays) -> Self | None:
        """Return the model in a model file's arrays, if they hold one."""
        ours = memory_arrays(arrays)
        return cls.model_validate_json(str(ours["json"])) if ours else None
