"""The live reality-gap check: does the plant still do what the model forecasts?

Several filters forecast every tip along x: one takes the lamps to work, and each of the others
takes one to have died. A doubting filter that falls behind starts again from the trusting one, and
one that gets far ahead raises the alert.
"""

import math
import statistics
from collections import deque

from plant_core.geometry import Point, Shares, relative
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_model import dynamics
from plant_model.estimator import MOST_REJECTED, Belief, Estimator, NoiseScales
from plant_model.history import missed_steps
from plant_model.memory import MemoryModel

STRICT = NoiseScales(jitter=0.4, velocity=1.4)
"""Strict while the tip is slow and lenient while it is fast, which tells a dead lamp soonest."""
LENIENT = NoiseScales(jitter=1.5, velocity=1.4, drift=8.0)
"""For a model of too few plants to know how plants differ."""
ENOUGH_PLANTS = 3
DISMISSED, CONVINCING, CERTAIN = -1.0, 10.0, 20.0
"""Logarithms of how much better a dead lamp explains the tips."""
TAILS = 6.0
"""Degrees of freedom of the misses: a few wild ones prove little."""
LEAST_GROWTH = 0.4
"""As a share of the typical plant's."""
SAG_CM, SAG_DEVIATIONS = 0.5, 4.0
JUMP_SHOWN_MIN = 120.0
NOISE_STEPS = 48
MEDIAN_DEVIATION = statistics.NormalDist().inv_cdf(0.75)


class RealityGapCheck:
    def __init__(self, model: MemoryModel, rig: Rig) -> None:
        self._estimator = Estimator(
            model, rig.step_min, STRICT if model.plants >= ENOUGH_PLANTS else LENIENT
        )
        self._light = LightField(rig)
        self._lamps = self._light.steering_lamps
        self._time_min: float | None = None
        self._beliefs: dict[str | None, Belief] = {}
        """By the lamp that is taken to be dead."""
        self._evidence = dict.fromkeys(self._lamps, 0.0)
        self._least_size = -math.inf
        self._since_jump_min = math.inf
        self._fitted_variance = self._estimator.tip_variance
        self._last_xs: deque[float] = deque(maxlen=4)
        self._roughness: deque[float] = deque(maxlen=NOISE_STEPS)

    def step(self, time_min: float, tip_cm: Point | None, base_cm: Point, lit: Shares) -> None:
        """Take in a photo, and the light of the step before it."""
        self._pass_step(lit)
        for _ in range(missed_steps(self._time_min, time_min, self._estimator.step_min)):
            self._pass_step(self._light.even)
        self._time_min = time_min
        if tip_cm is not None:
            self._see(relative(tip_cm, base_cm)[:2])

    def _see(self, tip_cm: Point) -> None:
        estimator, model = self._estimator, self._estimator.model
        if not self._beliefs:
            self._beliefs = dict.fromkeys((None, *self._lamps), estimator.first(*tip_cm))
        estimator.tip_variance = max(self._fitted_variance, self._noise_cm(tip_cm[0]) ** 2)
        likelihoods = {}
        for dead, belief in self._beliefs.items():
            posture = model.curves.posture(belief.shoot)
            miss = tip_cm[0] - dynamics.tip(belief.shoot, posture)[0]
            variance = estimator.innovation_statistics(belief, posture)[1]
            surprise = (TAILS + 1) * math.log1p(miss * miss / variance / TAILS)
            likelihoods[dead] = -(surprise + math.log(variance)) / 2
            self._beliefs[dead] = estimator.correct(belief, posture, *tip_cm)
        trusting = self._beliefs[None]
        if trusting.rejected == MOST_REJECTED:
            self._since_jump_min = 0.0
        # A tip that jumps says nothing about the lamps.
        steady = not trusting.rejected and self._since_jump_min >= JUMP_SHOWN_MIN
        for lamp in self._lamps:
            self._evidence[lamp] += steady * (likelihoods[lamp] - likelihoods[None])
            if self._evidence[lamp] < DISMISSED:
                self._beliefs[lamp], self._evidence[lamp] = trusting, 0.0
        suspect = max(self._lamps, key=self._evidence.__getitem__)
        if self._evidence[suspect] > CERTAIN:
            # The others start again from it, or they would learn the fault as the plant's nature.
            self._beliefs = dict.fromkeys(self._beliefs, self._beliefs[suspect])
            self._evidence = dict.fromkeys(self._lamps, 0.0) | {suspect: CERTAIN + DISMISSED}
        size = trusting.shoot.size
        margin = SAG_CM + SAG_DEVIATIONS * model.noise.height * size
        self._least_size = max(self._least_size, size - margin)

    def _noise_cm(self, x: float) -> float:
        """Estimate this run's detector noise, which may exceed that of the fitted tracks."""
        self._last_xs.append(x)
        if len(self._last_xs) == 4:
            # A third difference all but cancels the plant's own movement.
            a, b, c, d = self._last_xs
            self._roughness.append(abs(d - 3 * c + 3 * b - a) / math.sqrt(20))
        return statistics.median(self._roughness or [0.0]) / MEDIAN_DEVIATION

    def _pass_step(self, lit: Shares) -> None:
        """Let a step pass in which `lit` should shine."""
        estimator = self._estimator
        for dead, belief in self._beliefs.items():
            posture = estimator.model.curves.posture(belief.shoot)
            shining = {lamp: share for lamp, share in lit.items() if lamp != dead}
            self._beliefs[dead] = estimator.predict(belief, posture, self._light.pull(shining))
            if dead is None:
                typical = posture.growth_cm_min / belief.shoot.growth
                self._least_size += LEAST_GROWTH * typical * estimator.step_min
        self._since_jump_min += estimator.step_min

    def alerts(self) -> list[str]:
        found = [
            f"the tip is not answering the {lamp} lamp as forecast; check that it shines"
            for lamp, evidence in self._evidence.items()
            if evidence > CONVINCING
        ]
        if self._beliefs and self._beliefs[None].shoot.size < self._least_size:
            found.append("the tip is well below its forecast; the plant may have wilted or stalled")
        if self._since_jump_min < JUMP_SHOWN_MIN:
            found.append("the tip jumped away from its forecast; check that the detector has it")
        return found
