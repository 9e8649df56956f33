"""What one track says about its plant, found by running the estimator along it.

Fitting by the errors of prediction stays true when the light was itself chosen by the tip's place.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from plant_core.geometry import Floats
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model.dynamics import LENGTH, PERIODS, SIDEWAYS_TRAITS, UPWARD_TRAITS
from plant_model.estimator import Belief, FilterTuning
from plant_model.forecaster import Forecaster
from plant_model.history import Sample, samples
from plant_model.prior import Gaussian, Habit, Noises, Prior, built_in_prior
from plant_model.response import lean_under_full_light

FINEST_STEP_MIN = 7.0
"""Closer frames cost time, and tell little more."""
MOST_STEPS = 20_000
FEWEST_TIPS, SHORTEST_MIN = 10, 60.0
STEADY_TRAITS = FilterTuning(
    gain_walk=0.0,
    shape_walk=0.0,
    bias_walk=0.0,
    growth_walk=0.0,
    trait_spread=1.0,
    haste=0.04,
    base_spread=0.03,
    base_walk=0.0,
    push_min=200.0,
)
LEAST_NARROWING = 0.7
"""A track that leaves more of the prior's doubt about the answer to light does not show it."""


class Evidence(NamedTuple):
    """A Gaussian likelihood of traits, in the information form: it may say nothing of some."""

    precision: Floats
    information: Floats

    @classmethod
    def between(cls, prior: Gaussian, mean: Floats, covariance: Floats) -> Self:
        before, after = np.linalg.inv(prior.matrix), np.linalg.inv(covariance)
        return cls(after - before, after @ mean - before @ prior.mean)


class Filtered(NamedTuple):
    """The samples of a track from its first tip on, and what was known at each."""

    samples: list[Sample]
    beliefs: list[Belief]


@dataclass(frozen=True)
class PlantFit:
    track: Track
    unfitted: Filtered
    """Under the built-in prior."""
    sideways: Evidence
    upward: Evidence
    habit: Habit
    lean: float
    lean_error: float
    """Under three hours of full light, and its standard error."""
    growth_mm_h: float

    @property
    def shows_light(self) -> bool:
        prior = built_in_prior().sideways
        return (
            self.lean_error < LEAST_NARROWING * lean_under_full_light(prior.mean, prior.matrix)[1]
        )


def is_long_enough(track: Track) -> bool:
    times = track.time_min[np.isfinite(track.tip_cm).all(axis=1)]
    return len(times) >= FEWEST_TIPS and bool(times[-1] - times[0] >= SHORTEST_MIN)


def fit_plant(track: Track, rig: Rig) -> PlantFit:
    """A first pass finds roughly what the plant is like, and a second is linearised about that."""
    track, broad = _without_spikes(track), built_in_prior()
    least_min = max(FINEST_STEP_MIN, float(np.ptp(track.time_min)) / MOST_STEPS)
    steps = list(samples(track, rig, least_min, int(np.isfinite(track.tip_cm[:, 0]).argmax())))
    rough = filtered(steps, rig, broad)
    habit, shoot = _habit(rough), rough.beliefs[-1].shoot
    start = Prior(
        sideways=Gaussian.of(np.array(shoot.sideways[:SIDEWAYS_TRAITS]), broad.sideways.matrix),
        upward=Gaussian.of(np.array(shoot.upward[:UPWARD_TRAITS]), broad.upward.matrix),
        habits=(habit,),
    )
    last = filtered(steps, rig, start, STEADY_TRAITS).beliefs[-1]
    sideways, upward = (
        Evidence.between(prior, np.array(state[:count]), covariance[:count, :count])
        for prior, state, covariance, count in (
            (start.sideways, last.shoot.sideways, last.sideways, SIDEWAYS_TRAITS),
            (start.upward, last.shoot.upward, last.upward, UPWARD_TRAITS),
        )
    )
    hours = (steps[-1].time_min - steps[0].time_min) / 60
    growth = 10 * (last.shoot.upward[LENGTH] - habit.start_cm) / hours
    lean = lean_under_full_light(last.shoot.sideways, last.sideways)
    return PlantFit(track, rough, sideways, upward, habit, *lean, growth)


def filtered(
    steps: list[Sample], rig: Rig, prior: Prior, tuning: FilterTuning | None = None
) -> Filtered:
    forecaster, beliefs = Forecaster(rig, prior, tuning), []
    for time_min, tip_cm, lit, _ in steps:
        forecaster.observe(time_min, tip_cm, lit)
        beliefs.append(forecaster.beliefs[0])
    return Filtered(steps, beliefs)


def _habit(rough: Filtered) -> Habit:
    """The first third of a track is left for the estimator to find the noises in."""
    later = rough.beliefs[len(rough.beliefs) // 3 :]
    variances = np.array([belief.variances for belief in later])
    periods = [belief.shoot.sideways[PERIODS] for belief in later]
    weights = np.transpose(Noises._make(variances.T).sways)
    return Habit(
        start_cm=max(rough.beliefs[0].shoot.upward[LENGTH], 0.1),
        periods=np.average(periods, axis=0, weights=weights).tolist(),
        noises=np.sqrt(np.median(variances, axis=0)).tolist(),
    )


def _without_spikes(track: Track) -> Track:
    """Drop tips that lie far from their neighbours, as when the detector took a leaf's end."""
    seen = np.flatnonzero(np.isfinite(track.tip_cm).all(axis=1))
    tips, tip_cm = track.tip_cm[seen], track.tip_cm.copy()
    usual = np.median(np.lib.stride_tricks.sliding_window_view(tips, 7, axis=0), axis=-1)
    step_cm = np.quantile(np.hypot(*np.diff(tips, axis=0).T), 0.75)
    tip_cm[seen[3:-3][np.hypot(*(tips[3:-3] - usual).T) > max(0.5, 3 * step_cm)]] = np.nan
    return replace(track, tip_cm=tip_cm)
