"""Steering many plants of a family through lists of targets, in a compiled kernel."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from plant_controller.law import ControlLaw, Reading
from plant_core.geometry import Floats
from plant_model.arithmetic import Number
from plant_sim.batch.kernel import Kernel, Singles, whole_lanes
from plant_sim.batch.lanes import Box, Chance, Course, LanePlants, draws_a_step, padded_to_lanes
from plant_sim.batch.state import flatten, stacked, unflatten
from plant_sim.detector_errors import DETECTOR_NOISE_CM
from plant_sim.plants.base import Family
from plant_sim.simulation import cycle

STEPS_AT_ONCE = 250_000


class Episode(NamedTuple):
    """All that is carried from step to step."""

    box: Box
    course: Course
    controller: Any


class LaneSteering:
    """The order of targets and a control law, for one step."""

    def __init__(self, law: ControlLaw, course: Course, state: Any) -> None:
        self._law, self.course, self.state = law, course, state

    def step(self, reading: Reading) -> Number:
        self.course = self.course.after(reading)
        self.state, pull = self._law.step(self.state, reading, self.course.target)
        return pull


class Cohort(NamedTuple):
    """Plants, and every random draw of their lives. The last is repeated to fill the lanes."""

    size: int
    plants: Any
    chances: Singles
    """Shape (steps, draws, plants)."""

    @classmethod
    def of(cls, family: Family, seeds: Sequence[int]) -> Self:
        rig, padded = family.rig, padded_to_lanes(seeds)
        chances = np.empty((len(padded), rig.steps, draws_a_step(rig)), np.float32)
        for seed, rows in zip(padded, chances, strict=True):
            Chance(seed).fill(rows)
        plants = stacked([family.seedling(seed) for seed in padded])
        return cls(len(seeds), plants, np.ascontiguousarray(chances.transpose(1, 2, 0)))


def cohorts(family: Family, seeds: Sequence[int]) -> Iterator[tuple[Sequence[int], Cohort]]:
    """Yield the seeds' plants in batches that bound the memory."""
    at_once = max(STEPS_AT_ONCE // family.rig.steps, 1)
    for first in range(0, len(seeds), at_once):
        yield seeds[first : first + at_once], Cohort.of(family, seeds[first : first + at_once])


class Outcome(NamedTuple):
    course: Course
    """Each number is (variants, plants)."""
    tips_cm: Singles
    """As seen, and NaN where not: (steps, 2, variants, plants). Kept only if asked for."""


class Rollouts:
    """A kernel for one family, kind of control law and length of target list."""

    def __init__(
        self, family: Family, law: ControlLaw, targets: int, noise_cm: float = DETECTOR_NOISE_CM
    ) -> None:
        self.family, self.law, self.targets, self._noise_cm = family, law, targets, noise_cm
        self._like = self._first(law, family.seedling(0), np.zeros((targets, 2)))
        fields = len(flatten(self._like, self._like))
        self._kernel = Kernel(self._step, fields, draws_a_step(family.rig))

    def run(
        self,
        cohort: Cohort,
        targets_cm: Floats,
        law: ControlLaw | None = None,
        keeps_tips: bool = False,
    ) -> Outcome:
        """Steer every plant once for each variant of the targets, or of the law's numbers.

        The targets broadcast to (variants, plants, targets, 2), and the law's numbers likewise.
        """
        state = self.start(cohort, targets_cm, law)
        tips_cm = self.advance(state, cohort.chances, keeps_tips)
        return Outcome(self.episode(state[..., : cohort.size]).course, tips_cm[..., : cohort.size])

    def start(self, cohort: Cohort, targets_cm: Floats, law: ControlLaw | None = None) -> Singles:
        """Return the state of the lanes, as (fields, variants, plants)."""
        lanes = whole_lanes(cohort.size)
        if targets_cm.ndim > 2 and targets_cm.shape[-3] > 1:
            targets_cm = targets_cm.take(np.arange(lanes), axis=-3, mode="clip")
        fields = flatten(
            self._like, first := self._first(law or self.law, cohort.plants, targets_cm)
        )
        state = np.empty(
            (len(fields), *np.broadcast_shapes((1, lanes), *set(map(np.shape, fields)))), np.float32
        )
        self.store(state, first)
        return state

    def advance(self, state: Singles, chances: Singles, keeps_tips: bool = True) -> Singles:
        outputs = self._kernel.run(state, chances, keeps_tips)
        return np.where(outputs[:, 2:] > 0, outputs[:, :2], np.float32(np.nan))

    def episode(self, state: Singles) -> Episode:
        episode: Episode = unflatten(self._like, iter(state))
        return episode

    def store(self, state: Singles, episode: Episode) -> None:
        for lanes, field in zip(state, flatten(self._like, episode), strict=True):
            lanes[:] = field

    def _first(self, law: ControlLaw, plant: Any, targets_cm: Floats) -> Episode:
        tip = LanePlants(self.family, self._noise_cm, Box(plant)).observe().tip
        return Episode(Box(plant), Course.of(targets_cm, tip[0]), law.initial_state(tip))

    def _step(
        self, state: list[Number], chances: list[Number]
    ) -> tuple[list[Number], list[Number], Number]:
        box, course, controller = unflatten(self._like, iter(state))
        plants, steering = (
            LanePlants(self.family, self._noise_cm, box, chances),
            LaneSteering(self.law, course, controller),
        )
        ((reading, _),) = cycle(plants, steering)
        after = Episode(plants.box, steering.course, steering.state)
        return (
            flatten(self._like, after),
            [*reading.tip, reading.is_seen * course.goes_on],
            after.course.goes_on,
        )
