"""Control laws: controllers of one plant along one level axis, which can be compiled."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from plant_core.geometry import Floats
from plant_core.tasks import Obstacle
from plant_model.arithmetic import Number

REVIEW_MIN = 120.0
FIRST_REVIEWS = 4
"""So many come one step apart at the start, when there is no route to improve on."""

Pair = tuple[Number, Number]


class Reading(NamedTuple):
    """What a law is told at each step. Places count from the plant's own stem base."""

    tip: Pair
    is_seen: Number
    """If 0, the tip is some finite point that means nothing."""
    served: Number
    """The pull that really shone in the step that has just ended."""


class Navigator(Protocol):
    """It works on NumPy's arrays between a law's steps, for one plant or for many."""

    def review(self, state: Any, goals_cm: Floats, stems_cm: Floats | None) -> Any:
        """Return the law's state with a better route. Call it every `REVIEW_MIN`.

        The goals are (plants, goals, 2), with NaN for those that have ended. The stems are
        (plants, points, 2), as they were seen.
        """


class ControlLaw(Protocol):
    """`step` is free of branches, so that it can be compiled for many plants at once.

    A state is a tuple of numbers, symmetric matrices and more such tuples. Whatever is in it may
    differ from plant to plant without a new compilation.
    """

    def initial_state(self, tip: Pair) -> Any:
        """Return the state before the `step` that takes in this first tip."""

    def step(self, state: Any, reading: Reading, target: Pair) -> tuple[Any, Number]:
        """Return the next state, and the wanted pull from -1 to 1."""

    def navigator(self, obstacles: Sequence[Obstacle]) -> Navigator | None:
        """Return what steers this law round obstacles, if it can be."""
        return None


class UnderWay(ControlLaw):
    """A law that goes on from where a run has got to."""

    def __init__(self, law: ControlLaw, state: Any) -> None:
        self._law, self._state = law, state

    def initial_state(self, tip: Pair) -> Any:
        return self._state

    def step(self, state: Any, reading: Reading, target: Pair) -> tuple[Any, Number]:
        return self._law.step(state, reading, target)

    def navigator(self, obstacles: Sequence[Obstacle]) -> Navigator | None:
        return self._law.navigator(obstacles)
