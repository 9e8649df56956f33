"""An extended Kalman filter that learns one plant's state, traits and noises while it grows.

The names are the textbook's:

    covariance           P, the uncertainty of the state
    Jacobian             F, how the state after a step varies with the state before it
    process noise        Q, the variance that a step adds; predicting makes P into F P Fᵀ + Q
    innovation           the tip that is seen less the one expected
    cross covariance     P Hᵀ, where H is how the expected tip varies with the state
    innovation variance  S = H P Hᵀ + R, where R is the variance of the detector's noise
    Kalman gain          K = P Hᵀ / S; the state gains K times the innovation, and P loses K H P

The tip's x corrects the sideways state and its y the upward one. Each has a covariance of its own,
so no matrix is inverted. The sizes of the noises follow running means of the state's second
moments, which is expectation-maximisation done on line. The filter is free of branches, so the
compiled kernel runs these very lines.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plant_model import dynamics
from plant_model.arithmetic import Number, clip, fading, ramp
from plant_model.dynamics import (
    BASE,
    BIAS,
    BOBBING,
    BOBBING_AHEAD,
    DRIFT,
    DROOP,
    DROOP_SLOPE,
    GAINS,
    GROWTH,
    GROWTH_SLOPE,
    HEIGHT_ERROR,
    JITTER,
    KEEPING,
    LAGS_MIN,
    LENGTH,
    OLD_SLOPE,
    PERIODS,
    PUSH,
    SIDEWAYS,
    SIDEWAYS_TRAITS,
    SWAY,
    SWAY_AHEAD,
    UPWARD,
    YOUNG_SLOPE,
    Persistence,
    Posture,
    Shoot,
)
from plant_model.prior import Noises, Prior

Matrix = NDArray[Any]

DAY_MIN = 1440.0
JUMP_CM = 1.5
"""The innovation gate of a filter that is certain; uncertainty widens it."""
MOST_REJECTED = 3
WILDEST = 200.0
"""No plant has a state this large. The bound keeps senseless tips from overflowing the filter."""
UNKNOWN_PUSH = 0.1
"""What light that nobody logged may add to the push in an hour."""


class FilterTuning(NamedTuple):
    """The defaults suit forecasting. A walk is how far something may stray in a day."""

    gain_walk: Number = 0.2
    """As a share of the gains, all together."""
    shape_walk: Number = 0.014
    """Of each gain by itself."""
    bias_walk: Number = 0.01
    base_walk: Number = 0.06
    period_walk: Number = 0.26
    growth_walk: Number = 0.09
    """As a share of the growth."""
    length_walk: Number = 1.5
    """As a multiple of the error in height, since a lean towards the camera passes for either."""
    bobbing_walk: Number = 0.2
    base_spread: Number = 0.3
    bobbing_spread: Number = 0.2
    period_spread: Number = 0.1
    trait_spread: Number = 0.9
    """A factor on the prior's standard deviations."""
    steady_turns: Number = 2.2
    push_min: Number = 900.0
    drift_min: Number = 20.0
    jitter_min: Number = 70.0
    height_min: Number = 70.0
    sway_learning_min: Number = 45.0
    push_learning_min: Number = 200.0
    height_learning_min: Number = 600.0
    noise_learning_min: Number = 600.0
    least_sway: Number = 0.001
    least_push: Number = 0.003
    least_jitter_cm: Number = 0.007
    least_noise_cm: Number = 0.0035
    """These four are added to the running means, so that no noise is taken to have died away."""
    haste: Number = 0.2
    """The push that is unforeseen in an hour, as a share of the change in the light's effect."""

    @property
    def persistence(self) -> Persistence:
        return Persistence(
            self.steady_turns, self.push_min, self.drift_min, self.jitter_min, self.height_min
        )


class Belief(NamedTuple):
    shoot: Shoot
    sideways: Matrix
    upward: Matrix
    """The covariances of the shoot's two states."""
    variances: Noises
    rejected: Number
    """How many tips in a row lay too far off to be believed."""


class Innovation(NamedTuple):
    cm: Number
    variance: Number
    cross_covariance: Matrix


class Estimator:
    def __init__(self, tuning: FilterTuning | None = None) -> None:
        self.tuning = tuning or FilterTuning()
        self.persistence = self.tuning.persistence

    def first(self, prior: Prior, x: Number, y: Number) -> Belief:
        """Return the belief about a plant whose first tip is yet to be taken in by `correct`."""
        tuning, variances = self.tuning, prior.variances
        sideways = [*prior.sideways.mean, *[0.0] * (SIDEWAYS - SIDEWAYS_TRAITS)]
        sideways[PERIODS] = prior.periods
        upward = [*prior.upward.mean, (x * x + y * y) ** 0.5, 0.0, 0.0, 0.0]
        sway, period = variances.sways, [tuning.period_spread**2] * 3
        others = tuning.base_spread**2, variances.push, variances.push, variances.jitter
        return Belief(
            Shoot((0.0,) * len(LAGS_MIN), 0.0, tuple(sideways), tuple(upward)),
            _joined(
                prior.sideways.matrix, tuning.trait_spread**2, [*others, *sway, *sway, *period]
            ),
            _joined(
                prior.upward.matrix, 1.0, [0.25, variances.height, *[tuning.bobbing_spread**2] * 2]
            ),
            variances,
            0.0,
        )

    def predict(
        self, belief: Belief, pull: Number, minutes: float, is_known: bool = True
    ) -> Belief:
        """Return the belief after a step under this pull, which may be only a guess."""
        before, posture = belief.shoot, dynamics.posture_of(belief.shoot)
        turns = dynamics.rotations(before, self.persistence, minutes)
        after = dynamics.advance(before, posture, pull, minutes, self.persistence, turns)
        jacobian = self.sideways_jacobian(after, turns, minutes)
        # On matrices this small, dot takes half the time of @.
        sideways = jacobian.dot(belief.sideways).dot(jacobian.T)
        noises = self.process_noises(belief.variances, turns, minutes)
        self._add_walks(sideways, noises, before, after, minutes)
        noises[PUSH] += (not is_known) * UNKNOWN_PUSH**2 * minutes / 60
        sideways.flat[:: SIDEWAYS + 1] += noises

        jacobian = self.upward_jacobian(posture, minutes)
        upward = jacobian.dot(belief.upward).dot(jacobian.T)
        upward.flat[:: UPWARD + 1] += self._upward_noises(belief.variances, posture, minutes)
        return Belief(after, sideways, upward, belief.variances, belief.rejected)

    def coast(self, belief: Belief, pull: float | None, minutes: float) -> Belief:
        """Like `predict`, for any length of time. Unknown light is taken to have been even.

        That adds doubt only for a plant that has been pulled before.
        """
        is_known = pull is not None or not any(belief.shoot.lags)
        count, piece = dynamics.pieces(minutes)
        for _ in range(count * (piece > 0)):
            belief = self.predict(belief, pull or 0.0, piece, is_known)
        return belief

    def process_noises(
        self, variances: Noises, turns: list[tuple[Number, Number]], minutes: float
    ) -> list[Number]:
        """Return what a step adds to the variance of each sideways state, but for the traits."""
        noises: list[Number] = [0.0] * SIDEWAYS
        noises[PUSH] = variances.push * (1 - fading(self.persistence.push_min, minutes) ** 2)
        noises[JITTER] = variances.jitter * (1 - fading(self.persistence.jitter_min, minutes) ** 2)
        # Only the speed of the sway is jolted, since a tip's way is smooth.
        noises[SWAY_AHEAD] = [
            2 * variance * (1 - cosine * cosine - sine * sine)
            for variance, (cosine, sine) in zip(variances.sways, turns, strict=True)
        ]
        return noises

    def innovations(self, belief: Belief, x: Number, y: Number) -> tuple[Innovation, Innovation]:
        shoot, posture = belief.shoot, dynamics.posture_of(belief.shoot)
        expected_x, expected_y = dynamics.tip(shoot, posture)
        by_sideways, by_upward = map(np.array, self.measurement_jacobians(shoot, posture))
        across, up = belief.sideways.dot(by_sideways), belief.upward.dot(by_upward)
        noise = belief.variances.tip
        return (
            Innovation(x - expected_x, across.dot(by_sideways) + noise, across),
            Innovation(y - expected_y, up.dot(by_upward) + noise, up),
        )

    def correct(
        self,
        belief: Belief,
        innovations: tuple[Innovation, Innovation],
        minutes: float,
        is_seen: Number = 1.0,
    ) -> Belief:
        """Take in a tip. One outside the gate is passed over, unless the next few are too."""
        (across, up), shoot = innovations, belief.shoot
        outlier = across.cm**2 + up.cm**2 > JUMP_CM**2 + 50 * (across.variance + up.variance)
        rejected = (belief.rejected + is_seen) * (1 - is_seen * (1 - 1.0 * outlier))
        accepted, moved = is_seen * (1 - 1.0 * outlier), 1.0 * (rejected > MOST_REJECTED)
        sideways, sideways_covariance = _updated(shoot.sideways, belief.sideways, across, accepted)
        upward, upward_covariance = _updated(shoot.upward, belief.upward, up, accepted)
        sideways[BASE] += moved * across.cm
        upward[LENGTH] += moved * up.cm
        corrected = Belief(
            Shoot(shoot.lags, shoot.set_cm, tuple(sideways), tuple(upward)),
            sideways_covariance,
            upward_covariance,
            belief.variances,
            rejected * (1 - moved),
        )
        return corrected._replace(variances=self._learned(corrected, across, accepted * minutes))

    def sideways_jacobian(
        self, after: Shoot, turns: list[tuple[Number, Number]], minutes: float
    ) -> Matrix:
        jacobian = _identity(SIDEWAYS, after.sideways[BIAS])
        following = fading(self.persistence.drift_min, minutes)
        jacobian[DRIFT, DRIFT], jacobian[DRIFT, PUSH] = following, 1 - following
        jacobian[PUSH, PUSH] = fading(self.persistence.push_min, minutes)
        jacobian[JITTER, JITTER] = fading(self.persistence.jitter_min, minutes)
        for number, (cosine, sine) in enumerate(turns):
            now, ahead, period = (part.start + number for part in (SWAY, SWAY_AHEAD, PERIODS))
            jacobian[now, now] = jacobian[ahead, ahead] = cosine
            jacobian[now, ahead], jacobian[ahead, now] = sine, -sine
            jacobian[now, period] = -sine * after.sideways[ahead]
            jacobian[ahead, period] = sine * after.sideways[now]
        return jacobian

    def upward_jacobian(self, posture: Posture, minutes: float) -> Matrix:
        jacobian = _identity(UPWARD, posture.maturity)
        jacobian[LENGTH, GROWTH] = minutes / 600
        jacobian[LENGTH, GROWTH_SLOPE] = minutes / 600 * posture.maturity
        jacobian[HEIGHT_ERROR, HEIGHT_ERROR] = fading(self.persistence.height_min, minutes)
        return jacobian

    def measurement_jacobians(
        self, shoot: Shoot, posture: Posture
    ) -> tuple[list[Number], list[Number]]:
        """Return how the tip's x varies with the sideways state, and its y with the upward one."""
        length, maturity = posture.length_cm, posture.maturity
        by_lean = length * posture.cosine**2 * posture.cosine
        by_response, by_factor = by_lean * posture.gain_factor, by_lean * posture.response
        x: list[Number] = [0.0] * SIDEWAYS
        x[GAINS] = [by_response * lag for lag in shoot.lags[1:]]
        x[KEEPING] = by_lean * shoot.set_cm / length
        x[YOUNG_SLOPE], x[OLD_SLOPE] = -by_factor * ramp(-maturity), by_factor * ramp(maturity)
        x[BIAS], x[DRIFT], x[SWAY], x[BASE], x[JITTER] = by_lean, by_lean, [by_lean] * 3, 1.0, 1.0
        y: list[Number] = [0.0] * UPWARD
        y[DROOP] = -length * posture.bend**2
        y[DROOP_SLOPE] = y[DROOP] * maturity
        y[LENGTH], y[HEIGHT_ERROR] = posture.cosine, 1.0
        y[BOBBING] = length * sum(shoot.sideways[SWAY])
        y[BOBBING_AHEAD] = length * sum(shoot.sideways[SWAY_AHEAD])
        return x, y

    def _add_walks(
        self, covariance: Matrix, noises: list[Number], before: Shoot, after: Shoot, minutes: float
    ) -> None:
        tuning, days, gains = self.tuning, minutes / DAY_MIN, np.array(before.sideways[GAINS])
        covariance[GAINS, GAINS] += gains[:, None] * (gains * (tuning.gain_walk**2 * days))
        noises[GAINS] = [tuning.shape_walk**2 * days] * len(gains)
        noises[PERIODS] = [tuning.period_walk**2 * days] * 3
        noises[BIAS], noises[BASE] = tuning.bias_walk**2 * days, tuning.base_walk**2 * days
        change = gains.dot(np.subtract(after.lags[1:], before.lags[1:]))
        noises[PUSH] += (tuning.haste * change) ** 2 * 60 / minutes

    def _upward_noises(self, variances: Noises, posture: Posture, minutes: float) -> list[Number]:
        tuning, days = self.tuning, minutes / DAY_MIN
        noises: list[Number] = [0.0] * UPWARD
        noises[GROWTH] = (tuning.growth_walk * (600 * posture.growth_cm_min + 0.3)) ** 2 * days
        noises[LENGTH] = tuning.length_walk**2 * variances.height * days
        noises[BOBBING] = noises[BOBBING_AHEAD] = tuning.bobbing_walk**2 * days
        noises[HEIGHT_ERROR] = variances.height * (1 - fading(tuning.height_min, minutes) ** 2)
        return noises

    def _learned(self, belief: Belief, across: Innovation, minutes: Number) -> Noises:
        tuning, before, (*_, sideways, upward) = self.tuning, belief.variances, belief.shoot
        spread = belief.sideways.diagonal().tolist()
        squares = [mean * mean + variance for mean, variance in zip(sideways, spread, strict=True)]
        sways = map(sum, zip(squares[SWAY], squares[SWAY_AHEAD], strict=True))
        noise = before.tip / across.variance
        height = upward[HEIGHT_ERROR] ** 2 + belief.upward.item(HEIGHT_ERROR, HEIGHT_ERROR)
        moments = (
            *((square / 2, tuning.least_sway, tuning.sway_learning_min) for square in sways),
            (squares[PUSH], tuning.least_push, tuning.push_learning_min),
            (squares[JITTER], tuning.least_jitter_cm, tuning.noise_learning_min),
            (height, tuning.least_jitter_cm, tuning.height_learning_min),
            (
                (across.cm * noise) ** 2 + before.tip * (1 - noise),
                tuning.least_noise_cm,
                tuning.noise_learning_min,
            ),
        )
        return Noises._make(
            old + (moment + least * least - old) * minutes / (minutes + time_min)
            for old, (moment, least, time_min) in zip(before, moments, strict=True)
        )


def _updated(
    state: tuple[Number, ...], covariance: Matrix, innovation: Innovation, accepted: Number
) -> tuple[list[Number], Matrix]:
    kalman_gain = innovation.cross_covariance * (accepted / innovation.variance)
    narrowed = covariance - kalman_gain[:, None] * innovation.cross_covariance
    shifted = (kalman_gain * innovation.cm + state).tolist()
    return [clip(value, WILDEST) for value in shifted], narrowed.take(_mirrored(len(state)))


def _joined(traits: Matrix, scale: Number, variances: list[Number]) -> Matrix:
    """Return the covariance of the traits and independent others, with any lanes as last axes."""
    count, lanes = len(traits), np.broadcast(scale, *variances).shape
    covariance = np.zeros((count + len(variances),) * 2 + lanes)
    covariance[:count, :count] = np.multiply.outer(traits, np.broadcast_to(scale, lanes))
    for place, variance in enumerate(variances, count):
        covariance[place, place] = variance
    return covariance


def _identity(size: int, like: Number) -> Matrix:
    return np.eye(size, dtype=float if isinstance(like, float) else object)


@cache
def _mirrored(size: int) -> Matrix:
    """Copying the upper triangle keeps a covariance symmetric, and halves the kernel's work."""
    places = np.arange(size * size).reshape(size, size)
    return np.asarray(np.minimum(places, places.T))
