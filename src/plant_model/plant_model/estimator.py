"""An extended Kalman filter that learns one plant's state and traits while it grows.

It is free of branches, so the compiled kernel runs these very lines.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plant_model import dynamics
from plant_model.arithmetic import Number, clip
from plant_model.dynamics import DRIFT_MIN, Posture, Shoot
from plant_model.memory import MemoryModel

Matrix = NDArray[Any]

SIDEWAYS = (
    "x",
    "drift",
    "nutation",
    "nutation_ahead",
    "reach",
    "response_rate",
    "lag_min",
    "period_min",
)
UPWARD = ("size", "growth", "stiffness")
X, DRIFT, NUTATION, NUTATION_AHEAD, REACH, RESPONSE_RATE, LAG, PERIOD = range(len(SIDEWAYS))
RANDOM_WALK_MIN = 4000.0
"""How long a trait takes to random_walk as far as plants differ."""
VELOCITY_NOISE_MIN = 0.5
"""The model errs most when the tip moves fast: by a third of a five-minute step's movement."""
HEIGHT_MIN = 10.0
"""How soon the errors of height that the fit saw can build up."""
JUMP_CM = 1.5
MOST_REJECTED = 3


class NoiseScales(NamedTuple):
    """Factors on the model's noises. Evolution tunes them for steering."""

    tip: Number = 1.0
    jitter: Number = 1.0
    velocity: Number = 1.0
    drift: Number = 2.0
    nutation: Number = 1.5
    random_walk: Number = 1.0


class Belief(NamedTuple):
    shoot: Shoot
    sideways: Matrix
    upward: Matrix
    """Covariances of the fields in SIDEWAYS and UPWARD; of their logarithms, for traits."""
    lagging: tuple[Number, ...]
    """How the felt light and the speed vary with the lag's logarithm, which alone they share."""
    rejected: Number
    """How many tips in a row lay too far off to be believed."""


class Estimator:
    def __init__(
        self, model: MemoryModel, step_min: float, noise_scales: NoiseScales | None = None
    ) -> None:
        noise_scales, noise = noise_scales or NoiseScales(), model.noise
        self.model, self.step_min, self.noise_scales = model, step_min, noise_scales
        jitter, drift, nutation = noise.in_a_step(step_min)
        self.tip_variance = (noise.tip_cm * noise_scales.tip) ** 2
        self._jitter = (jitter * noise_scales.jitter) ** 2
        self._velocity = noise_scales.velocity**2 * VELOCITY_NOISE_MIN * step_min
        self._lasting = dynamics.fading(noise.coherence_min, step_min)
        self._traits = model.spread_of(*SIDEWAYS[REACH:])
        self._habits = model.spread_of(*UPWARD[1:])
        random_walk = np.diag(self._traits) * (1, 1, 0.2, 0.2) * step_min / RANDOM_WALK_MIN
        self._unforeseen = [
            (drift * noise_scales.drift) ** 2,
            *[(nutation * noise_scales.nutation) ** 2] * 2,
            *(noise_scales.random_walk**2 * variance for variance in random_walk.tolist()),
        ]
        self._habit_random_walk = np.diag([0, *np.diag(self._habits)]) * step_min / RANDOM_WALK_MIN

    def first(self, x: Number, y: Number) -> Belief:
        """Return the belief about a plant that is seen for the first time."""
        noise = self.model.noise
        sideways = np.diag([noise.tip_cm**2, noise.drift**2 + noise.bias**2, 1, 1, 0, 0, 0, 0])
        sideways[REACH:, REACH:] = self._traits
        upward = np.diag([noise.tip_cm**2, 0, 0])
        upward[1:, 1:] = self._habits
        rest = dynamics.first_rest(x)
        shoot = self.model.seedling()._replace(
            x=x, rest=rest, size=((x - rest) ** 2 + y * y) ** 0.5
        )
        return Belief(shoot, sideways, upward, (0.0,) * 4, 0.0)

    def predict(self, belief: Belief, posture: Posture, light: Number) -> Belief:
        before, minutes = belief.shoot, self.step_min
        after = dynamics.advance(before, posture, light, minutes, self.model.noise.coherence_min)
        lagging = self._lagging(belief, after, posture)
        slopes = self._slopes(before, after, posture, lagging[-1])
        sideways = slopes @ belief.sideways @ slopes.T
        square = before.size * before.size
        jitter = self._jitter * square + self._velocity * after.speed * after.speed
        for place, variance in enumerate([jitter, *self._unforeseen]):
            sideways[place, place] += variance
        slopes = np.array([[1, after.size - before.size, 0], [0, 1, 0], [0, 0, 1]])
        upward = slopes @ belief.upward @ slopes.T + self._habit_random_walk
        upward[0, 0] += self.model.noise.height**2 * minutes / HEIGHT_MIN * square
        return Belief(after, sideways, upward, lagging, belief.rejected)

    def innovation_statistics(self, belief: Belief, posture: Posture) -> tuple[Matrix, Number]:
        """Return how each sideways field varies with the x that will be seen, and its variance."""
        links = belief.sideways[X] + belief.sideways[NUTATION] * posture.nutation_cm
        return links, links.item(X) + links.item(NUTATION) * posture.nutation_cm + self.tip_variance

    def correct(self, belief: Belief, posture: Posture, x: Number, y: Number) -> Belief:
        """Take in a tip. One that jumps is passed over, unless the next few agree with it."""
        shoot = belief.shoot
        expected_x, expected_y = dynamics.tip(shoot, posture)
        miss_x, miss_y = x - expected_x, y - expected_y
        links, variance = self.innovation_statistics(belief, posture)
        far = miss_x * miss_x + miss_y * miss_y > JUMP_CM**2 + 50 * variance
        rejected = (belief.rejected + 1) * far
        believed, moved = 1 - 1.0 * far, rejected > MOST_REJECTED
        shifts, sideways = _updated(belief.sideways, links, believed / variance, miss_x)

        sag = shoot.size - expected_y
        slope = -sag * posture.stiffening / posture.cosine
        links = belief.upward[0] + belief.upward[2] * slope
        variance = links.item(0) + links.item(2) * slope + self.tip_variance
        rises, upward = _updated(belief.upward, links, believed / variance, miss_y)

        shifts[X] += moved * miss_x
        fields = [
            *(old + lag * shifts[LAG] for old, lag in zip(shoot, belief.lagging, strict=False)),
            *(old + shift for old, shift in zip(shoot[4:8], shifts, strict=False)),
            *map(_scaled, shoot[8:12], shifts[REACH:]),
            shoot.size + rises[0] + moved * miss_y,
            *map(_scaled, shoot[13:15], rises[1:]),
            *shoot[15:],
        ]
        return Belief(
            Shoot._make(fields), sideways, upward, belief.lagging, rejected - rejected * moved
        )

    def _lagging(self, belief: Belief, after: Shoot, posture: Posture) -> tuple[Number, ...]:
        before, stages, inflow = belief.shoot, [], 0.0
        lag, inertia = dynamics.uptakes(before.lag_min, before.inertia, posture.rate, self.step_min)
        for stage in range(3):
            inflow = lag * inflow + (1 - lag) * (
                belief.lagging[stage] + before[stage] - after[stage]
            )
            stages.append(inflow)
        slowing = before.inertia * before.lag_min / self.step_min * (before.speed - after.speed)
        inflow = posture.rate * posture.reach_cm * dynamics.felt_light(*stages[1:]) + slowing
        return *stages, belief.lagging[3] + inertia * (inflow - belief.lagging[3])

    def _slopes(self, before: Shoot, after: Shoot, posture: Posture, lagging: Number) -> Matrix:
        """Return how each sideways field after a step depends on each before it."""
        minutes = self.step_min
        pull = posture.rate * minutes / (1 + posture.rate * minutes / 2)
        push = pull * posture.reach_cm
        slopes = _UNIT.astype(np.array(after.x).dtype)
        slopes[X, : DRIFT + 1] = 1 - pull * dynamics.resistance(before, posture), push
        lit = push * (after.third + before.drift + before.bias)
        slopes[X, REACH:PERIOD] = lit, after.x - before.x, lagging * minutes
        slopes[DRIFT, DRIFT] = dynamics.fading(DRIFT_MIN, minutes)
        cosine, sine = dynamics.turn(before.period_min, minutes)
        cosine, sine = self._lasting * cosine, self._lasting * sine
        slopes[NUTATION, NUTATION:REACH] = cosine, sine
        slopes[NUTATION_AHEAD, NUTATION:REACH] = -sine, cosine
        slopes[NUTATION:REACH, PERIOD] = -sine * after.nutation_ahead, sine * after.nutation
        return slopes


def _updated(
    covariance: Matrix, links: Matrix, weight: Number, miss: Number
) -> tuple[list[Number], Matrix]:
    gains = links * weight
    narrowed = covariance - gains[:, None] * links
    return (gains * miss).tolist(), narrowed.take(_MIRRORED[len(links)])


def _scaled(trait: Number, shift: Number) -> Number:
    """Return trait * exp(shift), nearly, and always above zero."""
    shift = clip(shift, 0.3)
    return trait * (1 + shift * (1 + shift / 2))


def _upper_places(count: int) -> Matrix:
    places = np.arange(count * count).reshape(count, count)
    return np.asarray(np.minimum(places, places.T))


_UNIT = np.eye(len(SIDEWAYS))
_MIRRORED = {len(fields): _upper_places(len(fields)) for fields in (SIDEWAYS, UPWARD)}
"""Copying the upper triangle keeps a covariance symmetric, and halves the kernel's work."""
