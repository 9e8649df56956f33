"""What the simulation needs of any plant: virtual, fitted or the user's own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from plant_core.geometry import Floats, Point, Shares, resample_line
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.arithmetic import Number

CHANCES = 8
"""Standard normal draws that a plant takes in each of its own steps."""
LONGEST_STEP_MIN = 5.0
STIFF_POINTS_CM = 0.2
"""The spacing of the points that are kept of the stem that no longer moves."""

Vector = tuple[Number, ...]
"""x, y and z."""
Ranges = Mapping[str, tuple[float, float]]


class Plant(Protocol):
    """Made as `Class(seed, rig)`; the same seed and light always give the same growth.

    It need not derive from this. Places count from its own stem base, as those of its rig do.
    """

    @property
    def tip_cm(self) -> Point: ...

    @property
    def stem_cm(self) -> Floats | None:
        """Points from base to tip, or None if this plant is only a tip."""

    def grow(self, lit: Shares, minutes: float) -> None: ...


class Family(Protocol):
    """Plants of one kind in one rig. A plant is a state: a tuple of numbers and more such tuples.

    `grown`, `tip` and `outline` are free of branches, so they compile for many plants at once.
    """

    rig: Rig

    def seedling(self, seed: int) -> Any: ...

    def grown(
        self, plant: Any, shares: Sequence[Number], minutes: float, chances: Sequence[Number]
    ) -> Any:
        """Return the plant after at most `LONGEST_STEP_MIN`. The shares are in the rig's order."""

    def tip(self, plant: Any) -> Vector: ...

    def outline(self, plant: Any) -> Sequence[Vector]:
        """Return the part of the stem that can still move, up to the tip."""

    def task(self, seed: int) -> Task:
        """Return targets that suit the family. They take no account of the seed's own plant."""


class VirtualPlant:
    """One plant of a family."""

    def __init__(self, family: Family, seed: int) -> None:
        self.state = family.seedling(seed)
        self._family, self._lamps = family, family.rig.lamp_names
        self._axes = 1 + family.rig.level_axes
        self._chance = Stream.GROWTH.rng(seed)
        self._stiff: list[Vector] = [(0.0, 0.0, 0.0)]

    @property
    def tip_cm(self) -> Point:
        return tuple(map(float, self._family.tip(self.state)[: self._axes]))

    @property
    def stem_cm(self) -> Floats:
        return resample_line(self.outline_cm)

    @property
    def outline_cm(self) -> Floats:
        """The stem's centre line in full detail."""
        moving = self._family.outline(self.state)
        stiff = self._stiff[: len(self._stiff) - (self._stiff[-1] == tuple(moving[0]))]
        return np.array([*stiff, *moving])[:, : self._axes]

    def grow(self, lit: Shares, minutes: float) -> None:
        shares, steps = [lit.get(lamp, 0.0) for lamp in self._lamps], own_steps(minutes)
        for chances in self._chance.standard_normal((steps, CHANCES), np.float32).tolist():
            self.state = self._family.grown(self.state, shares, minutes / steps, chances)
            base = getattr(self.state, "base_cm", self._stiff[-1])
            if math.dist(base, self._stiff[-1]) > STIFF_POINTS_CM:
                self._stiff.append(base)


def own_steps(minutes: float) -> int:
    return math.ceil(minutes / LONGEST_STEP_MIN)


def draw_traits(ranges: Ranges, rng: np.random.Generator) -> dict[str, float]:
    """Draw evenly from each range, or evenly in the logarithm from one that lies above zero."""
    places = zip(ranges.items(), rng.random(len(ranges)).tolist(), strict=True)
    return {
        name: low * (high / low) ** place if low > 0 else low + (high - low) * place
        for (name, (low, high)), place in places
    }


def zigzag(seed: int, heights_cm: Sequence[float], most_lean: float = 0.2) -> Task:
    """Return targets near these heights, on alternate sides."""
    rng = Stream.TARGETS.rng(seed)
    sides = rng.choice((-1, 1)) * (-1) ** np.arange(len(heights_cm))
    y = np.array(heights_cm) * rng.uniform(0.96, 1.04, len(sides))
    x = sides * y * rng.uniform(0, most_lean, len(sides))
    return Task.through(*map(tuple, np.column_stack([x, y]).round(2).tolist()))
