"""The live reality-gap check: does the plant still do what the model forecasts?

Several forecasters foresee every tip, each on one hypothesis: the lamps work, one is dead, or two
are swapped. One hypothesis is accepted. Another that falls behind it starts again from its belief,
and one that gets far ahead is accepted instead. That is a CUSUM test, for a fault or its end.
"""

import copy
import math
from itertools import combinations
from typing import NamedTuple

from plant_core.geometry import Point, Shares
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_model import Forecaster
from plant_model.arithmetic import lagged
from plant_model.dynamics import GROWTH
from plant_model.estimator import MOST_REJECTED, FilterTuning
from plant_model.prior import Prior

STEADY = FilterTuning(
    gain_walk=0.075,
    shape_walk=0.019,
    bias_walk=0.006,
    period_walk=0.04,
    base_spread=0.06,
    period_spread=0.27,
    trait_spread=0.56,
    steady_turns=1.7,
    push_min=250.0,
    drift_min=80.0,
    jitter_min=9.0,
    sway_learning_min=440.0,
    push_learning_min=15.0,
    noise_learning_min=1700.0,
    least_sway=0.0005,
    least_push=0.09,
    least_jitter_cm=0.025,
    haste=0.085,
)
"""Slow to learn, so that a fault does not pass for the plant's nature."""
DISMISSED, CONVINCING = -0.7, 6.5
"""Logarithms of how much better a hypothesis explains the tips than the accepted one."""
TAILS = 6.0
"""Degrees of freedom of the misses: a few wild ones prove little."""
SAG_CM, SAG_SHARE = 0.5, 0.2
"""A shoot may seem this much shorter, when it leans towards the camera."""
LENGTH_MIN = 20.0
JUMP_SHOWN_MIN = 120.0


class Hypothesis(NamedTuple):
    alert: str
    shines: dict[str, str | None]
    """What shines in place of a lamp."""

    def light(self, lit: Shares) -> Shares:
        shining = {self.shines.get(lamp, lamp): share for lamp, share in lit.items()}
        return {lamp: share for lamp, share in shining.items() if lamp is not None}


def hypotheses_for(rig: Rig) -> list[Hypothesis]:
    lamps = LightField(rig).steering_lamps
    dead = "the tip is not answering the {} lamp as forecast; check that it shines"
    swapped = (
        "the tip is not answering the {} and {} lamps as forecast; check that they are not swapped"
    )
    return [
        Hypothesis("", {}),
        *(Hypothesis(dead.format(lamp), {lamp: None}) for lamp in lamps),
        *(Hypothesis(swapped.format(a, b), {a: b, b: a}) for a, b in combinations(lamps, 2)),
    ]


class RealityGapCheck:
    """Of a plant at the origin of its rig."""

    def __init__(self, prior: Prior, rig: Rig) -> None:
        self._hypotheses, self._accepted = hypotheses_for(rig), 0
        self._forecasters = [Forecaster(rig, prior, STEADY) for _ in self._hypotheses]
        self._evidence = [0.0] * len(self._hypotheses)
        slow_mm_h = prior.upward.mean[GROWTH] - 3 * prior.upward.covariance[GROWTH][GROWTH] ** 0.5
        self._least_growth_cm_min = 0.5 * max(slow_mm_h, 0) / 600
        self._time_min: float | None = None
        self._length_cm, self._least_cm = math.nan, 0.0
        self._since_jump_min = math.inf

    def step(self, time_min: float, tip_cm: Point | None, lit: Shares | None) -> None:
        """Take in a photo, and the light of the step before it."""
        minutes = 0.0 if self._time_min is None else time_min - self._time_min
        self._time_min, self._since_jump_min = time_min, self._since_jump_min + minutes
        for hypothesis, forecaster in zip(self._hypotheses, self._forecasters, strict=True):
            forecaster.observe(time_min, tip_cm, lit and hypothesis.light(lit))
        if tip_cm is not None:
            self._weigh()
            self._measure(math.hypot(*tip_cm), minutes)

    def _weigh(self) -> None:
        forecasters = self._forecasters
        rejected = max(belief.rejected for belief in forecasters[self._accepted].beliefs)
        if rejected == MOST_REJECTED:
            self._since_jump_min = 0.0
        # A tip that jumps says nothing about the lamps.
        is_steady = not rejected and self._since_jump_min >= JUMP_SHOWN_MIN
        totals = [
            total + is_steady * _likelihood(each)
            for total, each in zip(self._evidence, forecasters, strict=True)
        ]
        if max(totals) > totals[self._accepted] + CONVINCING:
            self._accepted = totals.index(max(totals))
        for number, total in enumerate(totals):
            self._evidence[number] = total - totals[self._accepted]
            if self._evidence[number] < DISMISSED:
                forecasters[number] = copy.copy(forecasters[self._accepted])
                self._evidence[number] = 0.0

    def _measure(self, length_cm: float, minutes: float) -> None:
        before = length_cm if math.isnan(self._length_cm) else self._length_cm
        self._length_cm = lagged(before, length_cm, LENGTH_MIN, minutes)
        grown = self._least_cm + self._least_growth_cm_min * minutes
        self._least_cm = max(grown, (1 - SAG_SHARE) * self._length_cm - SAG_CM)

    def alerts(self) -> list[str]:
        found = [self._hypotheses[self._accepted].alert] if self._accepted else []
        if self._length_cm < self._least_cm:
            found.append("the tip is well below its forecast; the plant may have wilted or stalled")
        if self._since_jump_min < JUMP_SHOWN_MIN:
            found.append("the tip jumped away from its forecast; check that the detector has it")
        return found


def _likelihood(forecaster: Forecaster) -> float:
    """Return the logarithm of the last tip's likelihood, but for a constant."""
    return (
        -sum(
            (TAILS + 1) * math.log1p(miss.cm**2 / miss.variance / TAILS) + math.log(miss.variance)
            for miss in forecaster.innovations
        )
        / 2
    )
