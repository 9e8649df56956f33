"""An extended Kalman filter that learns one plant's state and traits while it grows.

The names are the textbook's:

    covariance           P, the uncertainty of the state
    Jacobian             F, how the state after a step varies with the state before it
    process noise        Q, the variance that a step adds; predicting makes P into F P Fᵀ + Q
    innovation           the tip that is seen less the one expected
    cross covariance     P Hᵀ, where H is how the expected tip varies with the state
    innovation variance  S = H P Hᵀ + R, where R is `tip_variance`
    Kalman gain          K = P Hᵀ / S; the state gains K times the innovation, and P loses K H P

The tip's x corrects the SIDEWAYS fields and its y the UPWARD ones. Each group has a covariance of
its own, so no matrix is inverted. The filter is free of branches, so the compiled kernel runs
these very lines.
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
SIZE, GROWTH, STIFFNESS = range(len(UPWARD))
RANDOM_WALK_MIN = 4000.0
"""How long a trait's random walk takes to go as far as plants differ."""
VELOCITY_NOISE_MIN = 0.5
"""The model errs most when the tip moves fast: by a third of a five-minute step's movement."""
HEIGHT_MIN = 10.0
"""How soon the errors of height that the fit saw can build up."""
JUMP_CM = 1.5
"""The innovation gate of a filter that is certain; uncertainty widens it."""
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
    """The sensitivities of `first`, `second`, `third` and `speed` to the lag's logarithm. These
    four are in no covariance, and are corrected only through the lag."""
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
        self._sideways_prior = model.spread_of("reach", "response_rate", "lag_min", "period_min")
        self._upward_prior = model.spread_of("growth", "stiffness")
        random_walk = np.diag(self._sideways_prior) * (1, 1, 0.2, 0.2) * step_min / RANDOM_WALK_MIN
        # The process noise of x and of size depends on the state, so `predict` adds it.
        self._sideways_process_noise = [
            (drift * noise_scales.drift) ** 2,
            *[(nutation * noise_scales.nutation) ** 2] * 2,
            *(noise_scales.random_walk**2 * variance for variance in random_walk.tolist()),
        ]
        self._upward_process_noise = (
            np.diag([0, *np.diag(self._upward_prior)]) * step_min / RANDOM_WALK_MIN
        )

    def first(self, x: Number, y: Number) -> Belief:
        """Return the belief about a plant that is seen for the first time."""
        noise = self.model.noise
        sideways = np.diag([noise.tip_cm**2, noise.drift**2 + noise.bias**2, 1, 1, 0, 0, 0, 0])
        sideways[REACH:, REACH:] = self._sideways_prior
        upward = np.diag([noise.tip_cm**2, 0, 0])
        upward[GROWTH:, GROWTH:] = self._upward_prior
        rest = dynamics.first_rest(x)
        shoot = self.model.seedling()._replace(
            x=x, rest=rest, size=((x - rest) ** 2 + y * y) ** 0.5
        )
        return Belief(shoot, sideways, upward, (0.0,) * 4, 0.0)

    def predict(self, belief: Belief, posture: Posture, light: Number) -> Belief:
        """Return the belief after a step under this light."""
        before, minutes = belief.shoot, self.step_min
        after = dynamics.advance(before, posture, light, minutes, self.model.noise.coherence_min)
        lagging = self._lag_sensitivities(belief, after, posture)
        *_, speed_by_lag = lagging
        jacobian = self.sideways_jacobian(before, after, posture, speed_by_lag)
        # On matrices this small, dot takes half the time of @.
        sideways = jacobian.dot(belief.sideways).dot(jacobian.T)
        square = before.size * before.size
        x_process_noise = self._jitter * square + self._velocity * after.speed * after.speed
        for place, variance in enumerate([x_process_noise, *self._sideways_process_noise]):
            sideways[place, place] += variance
        jacobian = self.upward_jacobian(before, after)
        upward = jacobian.dot(belief.upward).dot(jacobian.T) + self._upward_process_noise
        upward[SIZE, SIZE] += self.model.noise.height**2 * minutes / HEIGHT_MIN * square
        return Belief(after, sideways, upward, lagging, belief.rejected)

    def innovation_statistics(self, belief: Belief, posture: Posture) -> tuple[Matrix, Number]:
        """Return the cross covariance and the innovation variance for the x that will be seen."""
        x_by_nutation = posture.nutation_cm
        cross_covariance = belief.sideways[X] + belief.sideways[NUTATION] * x_by_nutation
        variance = cross_covariance.item(X) + cross_covariance.item(NUTATION) * x_by_nutation
        return cross_covariance, variance + self.tip_variance

    def correct(self, belief: Belief, posture: Posture, x: Number, y: Number) -> Belief:
        """Take in a tip. One outside the gate is passed over, unless the next few are too."""
        shoot = belief.shoot
        expected_x, expected_y = dynamics.tip(shoot, posture)
        innovation_x, innovation_y = x - expected_x, y - expected_y
        cross_covariance, variance = self.innovation_statistics(belief, posture)
        gate = JUMP_CM**2 + 50 * variance
        outlier = innovation_x * innovation_x + innovation_y * innovation_y > gate
        rejected = (belief.rejected + 1) * outlier
        accepted, moved = 1 - 1.0 * outlier, rejected > MOST_REJECTED
        sideways_shifts, sideways = _updated(
            belief.sideways, cross_covariance, accepted / variance, innovation_x
        )

        droop = shoot.size - expected_y
        y_by_stiffness = -droop * posture.stiffening / posture.cosine
        cross_covariance = belief.upward[SIZE] + belief.upward[STIFFNESS] * y_by_stiffness
        variance = cross_covariance.item(SIZE) + cross_covariance.item(STIFFNESS) * y_by_stiffness
        upward_shifts, upward = _updated(
            belief.upward, cross_covariance, accepted / (variance + self.tip_variance), innovation_y
        )

        first_by_lag, second_by_lag, third_by_lag, speed_by_lag = belief.lagging
        lag_shift = sideways_shifts[LAG]
        corrected = Shoot(
            first=shoot.first + first_by_lag * lag_shift,
            second=shoot.second + second_by_lag * lag_shift,
            third=shoot.third + third_by_lag * lag_shift,
            speed=shoot.speed + speed_by_lag * lag_shift,
            x=shoot.x + (sideways_shifts[X] + moved * innovation_x),
            drift=shoot.drift + sideways_shifts[DRIFT],
            nutation=shoot.nutation + sideways_shifts[NUTATION],
            nutation_ahead=shoot.nutation_ahead + sideways_shifts[NUTATION_AHEAD],
            reach=_scaled(shoot.reach, sideways_shifts[REACH]),
            response_rate=_scaled(shoot.response_rate, sideways_shifts[RESPONSE_RATE]),
            lag_min=_scaled(shoot.lag_min, lag_shift),
            period_min=_scaled(shoot.period_min, sideways_shifts[PERIOD]),
            size=shoot.size + upward_shifts[SIZE] + moved * innovation_y,
            growth=_scaled(shoot.growth, upward_shifts[GROWTH]),
            stiffness=_scaled(shoot.stiffness, upward_shifts[STIFFNESS]),
            arc=shoot.arc,
            inertia=shoot.inertia,
            bias=shoot.bias,
            rest=shoot.rest,
        )
        return Belief(corrected, sideways, upward, belief.lagging, rejected - rejected * moved)

    def sideways_jacobian(
        self, before: Shoot, after: Shoot, posture: Posture, speed_by_lag: Number
    ) -> Matrix:
        """Return how each SIDEWAYS field after a step varies with each before it.

        The speed is not among them, so the row of x is that of a tip without inertia, whose speed
        follows a change at once. It overstates a single step, and holds over an hour of steady
        light. The entry for reach takes `third` for the felt light, so it trails a change of light.
        """
        minutes = self.step_min
        pull = posture.rate * minutes / (1 + posture.rate * minutes / 2)
        push = pull * posture.reach_cm
        jacobian = _IDENTITY.astype(np.array(after.x).dtype)
        jacobian[X, X] = 1 - pull * dynamics.resistance(before, posture)
        jacobian[X, DRIFT] = push
        jacobian[X, REACH] = push * (after.third + before.drift + before.bias)
        jacobian[X, RESPONSE_RATE] = after.x - before.x
        jacobian[X, LAG] = speed_by_lag * minutes
        jacobian[DRIFT, DRIFT] = dynamics.fading(DRIFT_MIN, minutes)
        cosine, sine = dynamics.turn(before.period_min, minutes)
        cosine, sine = self._lasting * cosine, self._lasting * sine
        jacobian[NUTATION, NUTATION] = cosine
        jacobian[NUTATION, NUTATION_AHEAD] = sine
        jacobian[NUTATION, PERIOD] = -sine * after.nutation_ahead
        jacobian[NUTATION_AHEAD, NUTATION] = -sine
        jacobian[NUTATION_AHEAD, NUTATION_AHEAD] = cosine
        jacobian[NUTATION_AHEAD, PERIOD] = sine * after.nutation
        return jacobian

    def upward_jacobian(self, before: Shoot, after: Shoot) -> Matrix:
        """Return how each UPWARD field after a step varies with each before it."""
        return np.array([[1, after.size - before.size, 0], [0, 1, 0], [0, 0, 1]])

    def _lag_sensitivities(
        self, belief: Belief, after: Shoot, posture: Posture
    ) -> tuple[Number, ...]:
        """Return `Belief.lagging` after a step, by the chain rule through `dynamics.respond`."""
        before = belief.shoot
        lag, inertia = dynamics.uptakes(before.lag_min, before.inertia, posture.rate, self.step_min)
        first, second, third, speed = belief.lagging
        first = (1 - lag) * (first + before.first - after.first)
        second = lag * first + (1 - lag) * (second + before.second - after.second)
        third = lag * second + (1 - lag) * (third + before.third - after.third)
        slowing = before.inertia * before.lag_min / self.step_min * (before.speed - after.speed)
        wanted = posture.rate * posture.reach_cm * dynamics.felt_light(second, third) + slowing
        return first, second, third, speed + inertia * (wanted - speed)


def _updated(
    covariance: Matrix, cross_covariance: Matrix, precision: Number, innovation: Number
) -> tuple[list[Number], Matrix]:
    """Return the state's shifts and its covariance. `precision` is 1 / S, or 0 for an outlier."""
    kalman_gain = cross_covariance * precision
    narrowed = covariance - kalman_gain[:, None] * cross_covariance
    return (kalman_gain * innovation).tolist(), narrowed.take(_MIRRORED[len(cross_covariance)])


def _scaled(trait: Number, shift: Number) -> Number:
    """Return trait * exp(shift), nearly, and always above zero."""
    shift = clip(shift, 0.3)
    return trait * (1 + shift * (1 + shift / 2))


def _upper_places(count: int) -> Matrix:
    places = np.arange(count * count).reshape(count, count)
    return np.asarray(np.minimum(places, places.T))


_IDENTITY = np.eye(len(SIDEWAYS))
_MIRRORED = {len(fields): _upper_places(len(fields)) for fields in (SIDEWAYS, UPWARD)}
"""Copying the upper triangle keeps a covariance symmetric, and halves the kernel's work."""
