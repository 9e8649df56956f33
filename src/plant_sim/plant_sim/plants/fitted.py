"""Plausible plants, drawn from a prior."""

import math
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np

from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model import dynamics
from plant_model.arithmetic import Number
from plant_model.dynamics import (
    DRIFT,
    GAINS,
    HEIGHT_ERROR,
    JITTER,
    LAGS_MIN,
    LENGTH,
    PERIODS,
    PUSH,
    SIDEWAYS,
    SIDEWAYS_TRAITS,
    SWAY,
    SWAY_AHEAD,
    Shoot,
)
from plant_model.estimator import Belief, Estimator
from plant_model.model import Model
from plant_model.prior import Noises, Prior
from plant_model.stem import Arc, Stem
from plant_model.targets import generated_task
from plant_sim.plants.base import Vector, VirtualPlant

HABIT_SPREAD, PERIOD_SPREAD, START_SPREAD = 0.3, 0.08, 0.1
"""How far a new plant's noises, periods and length lie from a fitted one's, in logarithms."""
SURE_PLANTS = 10
"""Student's degrees of freedom before any plant is fitted: the spread itself is uncertain."""
LEAST_SKEWED_LEAN = 0.05
LEVELS_CM = np.geomspace(1, 41, 40) - 1


class Drawn(NamedTuple):
    shoot: Shoot
    variances: Noises


class FittedPlants:
    """A family of seedlings or, given a `belief`, of plants that carry on from a run."""

    def __init__(self, prior: Prior, rig: Rig, belief: Belief | None = None) -> None:
        self.prior, self.rig, self._belief, self._estimator = prior, rig, belief, Estimator()
        self._pulls = [along_x for along_x, *_ in LightField(rig).pulls[0].values()]
        covariances = (
            (belief.sideways, belief.upward)
            if belief
            else (prior.sideways.matrix, prior.upward.matrix)
        )
        traits = belief.shoot.sideways if belief else prior.sideways.mean
        self._gains = np.array(traits[GAINS]), covariances[0][GAINS, GAINS]
        self._roots = [
            axes * variances.clip(0) ** 0.5 for variances, axes in map(np.linalg.eigh, covariances)
        ]

    def seedling(self, seed: int) -> Drawn:
        rng, prior = Stream.FITTED_PLANT.rng(seed), self.prior
        across, up = (root @ rng.standard_normal(len(root)) for root in self._roots)
        if belief := self._belief:
            shoot, variances = belief.shoot, belief.variances
            sideways, upward = across + shoot.sideways, up + shoot.upward
        else:
            freedom, habit = (
                SURE_PLANTS + prior.plants,
                prior.habits[rng.integers(len(prior.habits))],
            )
            scale = math.sqrt(freedom / rng.chisquare(freedom))
            noises = Noises._make(habit.noises * rng.lognormal(0, HABIT_SPREAD, len(habit.noises)))
            shoot, variances = (
                Shoot((0.0,) * len(LAGS_MIN), 0.0, (), ()),
                Noises._make(np.square(noises).tolist()),
            )
            sideways = np.zeros(SIDEWAYS)
            sideways[:SIDEWAYS_TRAITS] = prior.sideways.mean + scale * across
            sideways[SWAY], sideways[SWAY_AHEAD] = rng.standard_normal((2, 3)) * noises.sways
            sideways[PUSH] = sideways[DRIFT] = rng.normal(0, noises.push)
            sideways[PERIODS] = rng.normal(habit.periods, PERIOD_SPREAD)
            upward = np.r_[prior.upward.mean + scale * up, 0, 0, 0, 0]
            upward[LENGTH] = habit.start_cm * rng.lognormal(0, START_SPREAD)
        sideways[GAINS] += self._skew(sideways[GAINS].sum())
        # These are the detector's, which the simulation adds.
        sideways[JITTER] = upward[HEIGHT_ERROR] = 0.0
        return Drawn(
            shoot._replace(sideways=tuple(sideways.tolist()), upward=tuple(upward.tolist())),
            variances,
        )

    def _skew(self, lean: float) -> Floats:
        """Return what makes the reach log-normal, since plants differ in it by factors."""
        gains, covariance = self._gains
        usual = gains.sum()
        if usual < LEAST_SKEWED_LEAN:
            return np.zeros(len(gains))
        spread = math.sqrt(math.log1p(covariance.sum() / usual**2))
        deviations = (lean - usual) / math.sqrt(covariance.sum())
        wanted = usual * math.exp(spread * (min(deviations, 4) - spread / 2))
        return np.asarray(covariance.sum(axis=0) / covariance.sum() * (wanted - lean))

    def grown(
        self, plant: Drawn, shares: Sequence[Number], minutes: float, chances: Sequence[Number]
    ) -> Drawn:
        (shoot, variances), persistence = plant, self._estimator.persistence
        pull, turns = (
            sum(map(mul, shares, self._pulls)),
            dynamics.rotations(shoot, persistence, minutes),
        )
        shoot = dynamics.advance(
            shoot, dynamics.posture_of(shoot), pull, minutes, persistence, turns
        )
        noises, sideways = (
            self._estimator.process_noises(variances, turns, minutes),
            list(shoot.sideways),
        )
        for place, chance in zip((PUSH, *range(SIDEWAYS)[SWAY_AHEAD]), chances, strict=False):
            sideways[place] += abs(noises[place]) ** 0.5 * chance
        return Drawn(shoot._replace(sideways=tuple(sideways)), variances)

    def tip(self, plant: Drawn) -> Vector:
        return *dynamics.tip(plant.shoot, dynamics.posture_of(plant.shoot)), 0.0

    def outline(self, plant: Drawn) -> list[Vector]:
        return [(0.0, 0.0, 0.0), self.tip(plant)]

    def task(self, seed: int) -> Task:
        return generated_task(Model(None, self.prior), seed, self.rig.duration_h)


class FittedPlant(VirtualPlant):
    """Its stem follows the shoot each time that it is looked at."""

    def __init__(self, family: FittedPlants, seed: int) -> None:
        super().__init__(family, seed)
        self._stem = Stem.of(family.prior, LEVELS_CM, Arc.of(self.state.shoot))

    @property
    def outline_cm(self) -> Floats:
        self._stem = self._stem.grown(Arc.of(self.state.shoot))
        grown = np.column_stack(self._stem.places())[self._stem.arc.length_cm > LEVELS_CM]
        return np.vstack([grown, self.tip_cm])
