"""How a shoot moves in one step, along one level axis. docs/control.md has the equations.

The estimator, the forecasts and the plants drawn from a model all share this. The tip swings on an
arc. The tangent of its lean is the sum of what light, a bias, a drift and nutation give. Light acts
through a chain of fixed lags, with a gain on each, so one linear filter can learn any smooth
response: late, slow, overshooting or adapting. Every function here is free of branches.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple

import numpy as np

from plant_core.geometry import Floats
from plant_model.arithmetic import Number, clip, exp, fading, ramp, turn

LAGS_MIN = (8.0, 13.0, 17.0, 32.0, 70.0, 200.0)
"""The first only smooths the light. Each of the others has a gain."""
PERIODS_MIN = (95.0, 170.0, 290.0)
"""Where each of three oscillators starts its search for the period of nutation."""
YOUNG_CM = 7.0
"""The length at which traits are stated, and past which a stem may stiffen below."""
LONGEST_STEP_MIN, MOST_PIECES = 15.0, 500
SHORTEST_CM = 0.3
FULL_LEAN = 0.95
"""The sine of the greatest lean that is aimed for."""

# The sideways state. The traits come first, and are what a prior describes.
GAINS, KEEPING, YOUNG_SLOPE, OLD_SLOPE, BIAS = slice(0, 5), 5, 6, 7, 8
"""The gain on each lag and on the lean that has set in the stem; how the gains change with length
below and above `YOUNG_CM`; and the shoot's own lean."""
SIDEWAYS_TRAITS = 9
BASE, PUSH, DRIFT, JITTER = range(9, 13)
"""The x of the stem's base; an unknown push and the lean that it has made; a lasting error in x."""
SWAY, SWAY_AHEAD, PERIODS = slice(13, 16), slice(16, 19), slice(19, 22)
"""Each oscillator now and a quarter turn on, and the logarithm of its period over `PERIODS_MIN`."""
SIDEWAYS = 22

# The upward state.
GROWTH, GROWTH_SLOPE, DROOP, DROOP_SLOPE = range(4)
"""Growth is in mm/h. Droop is how much lower a bent stem holds its tip than a straight one."""
UPWARD_TRAITS = 4
LENGTH, HEIGHT_ERROR, BOBBING, BOBBING_AHEAD = range(4, 8)
"""Nutation out of the plane makes the tip bob, in step with its sway."""
UPWARD = 8


class Shoot(NamedTuple):
    lags: tuple[Number, ...]
    """The pull of the light, from -1 to 1, after each of `LAGS_MIN`."""
    set_cm: Number
    """Each centimetre of stem that has stiffened, times the lean that light then gave."""
    sideways: tuple[Number, ...]
    upward: tuple[Number, ...]


class Persistence(NamedTuple):
    """How long the parts that light does not explain persist."""

    steady_turns: Number
    push_min: Number
    drift_min: Number
    jitter_min: Number
    height_min: Number


class Posture(NamedTuple):
    """What follows from a shoot's state."""

    length_cm: Number
    maturity: Number
    """Nearly the logarithm of the length over `YOUNG_CM`."""
    gain_factor: Number
    response: Number
    """The lean that recent light would give a shoot of `YOUNG_CM`."""
    set_lean: Number
    """The shoot's own lean, and that which has set in its stem."""
    sine: Number
    cosine: Number
    growth_cm_min: Number

    @property
    def bend(self) -> Number:
        """The part of the lean that curves the stem."""
        return self.cosine * (self.sine - self.set_lean * self.cosine)


def posture_of(shoot: Shoot) -> Posture:
    lags, set_cm, sideways, upward = shoot
    length = SHORTEST_CM + ramp(upward[LENGTH] - SHORTEST_CM)
    maturity = maturity_at(length)
    factor, response = gain_factor(sideways, maturity), sum(map(mul, sideways[GAINS], lags[1:]))
    set_lean = sideways[BIAS] + sideways[KEEPING] * set_cm / length
    lean = sum(sideways[SWAY], factor * response + set_lean + sideways[DRIFT])
    cosine = 1 / (1 + lean * lean) ** 0.5
    growth = ramp(upward[GROWTH] + upward[GROWTH_SLOPE] * maturity) / 600
    return Posture(length, maturity, factor, response, set_lean, lean * cosine, cosine, growth)


def maturity_at(length_cm: Number) -> Number:
    return 2 * (length_cm - YOUNG_CM) / (length_cm + YOUNG_CM)


def gain_factor(sideways: Sequence[Number] | Floats, maturity: Number) -> Number:
    change = sideways[OLD_SLOPE] * ramp(maturity) - sideways[YOUNG_SLOPE] * ramp(-maturity)
    return 0.2 + ramp(0.8 + change)


def tip(shoot: Shoot, posture: Posture) -> tuple[Number, Number]:
    """Return the x and y that a camera would see: the measurement model."""
    *_, sideways, upward = shoot
    shortening = (upward[DROOP] + upward[DROOP_SLOPE] * posture.maturity) * posture.bend**2
    droop = 1 - posture.cosine + shortening
    bobbing = upward[BOBBING] * sum(sideways[SWAY])
    bobbing += upward[BOBBING_AHEAD] * sum(sideways[SWAY_AHEAD])
    return (
        sideways[BASE] + posture.length_cm * posture.sine + sideways[JITTER],
        upward[LENGTH] + posture.length_cm * (bobbing - droop) + upward[HEIGHT_ERROR],
    )


def lean_for(offset_cm: Number, length_cm: Number) -> Number:
    """Return the tangent of the lean that puts the tip this far out, or as far as it goes."""
    sine = clip(offset_cm / length_cm, FULL_LEAN)
    return sine / (1 - sine * sine) ** 0.5


def stiffening(length_cm: Number) -> Number:
    """Return the share of its growth by which the stem's stiff part lengthens, if it has one."""
    fourth = ((length_cm / YOUNG_CM) ** 2) ** 2
    return fourth / (1 + fourth)


@lru_cache(maxsize=32)
def lag_transition(minutes: float) -> list[list[float]]:
    """Return how each lag's excess over a steady light comes from those before the step."""
    rates = 1 / np.array(LAGS_MIN)
    roots, modes = np.linalg.eig(np.diag(rates[1:], -1) - np.diag(rates))
    matrix = (modes * np.exp(roots * minutes) @ np.linalg.inv(modes)).real
    return [row[: place + 1] for place, row in enumerate(matrix.tolist())]


def felt(lags: Sequence[Number], pull: Number, minutes: float) -> tuple[Number, ...]:
    excess = [lag - pull for lag in lags]
    return tuple([sum(map(mul, row, excess), pull) for row in lag_transition(minutes)])


def periods_min(shoot: Shoot) -> list[Number]:
    pairs = zip(PERIODS_MIN, shoot.sideways[PERIODS], strict=True)
    return [usual * exp(clip(logarithm, 0.7)) for usual, logarithm in pairs]


def rotations(
    shoot: Shoot, persistence: Persistence, minutes: Number
) -> list[tuple[Number, Number]]:
    """Return each oscillator's damped cosine and sine."""
    turns = [
        (fading(persistence.steady_turns * period, minutes), *turn(period, minutes))
        for period in periods_min(shoot)
    ]
    return [(kept * cosine, kept * sine) for kept, cosine, sine in turns]


def advance(
    shoot: Shoot,
    posture: Posture,
    pull: Number,
    minutes: float,
    persistence: Persistence,
    turns: Sequence[tuple[Number, Number]] | None = None,
) -> Shoot:
    """Return the shoot to be expected after a step: the process model, without its noise."""
    sideways, upward = list(shoot.sideways), list(shoot.upward)
    grown_cm = posture.growth_cm_min * minutes
    turns = turns or rotations(shoot, persistence, minutes)
    phases = list(zip(turns, sideways[SWAY], sideways[SWAY_AHEAD], strict=True))
    sideways[SWAY] = [cosine * now + sine * ahead for (cosine, sine), now, ahead in phases]
    sideways[SWAY_AHEAD] = [cosine * ahead - sine * now for (cosine, sine), now, ahead in phases]
    push, drift = sideways[PUSH], sideways[DRIFT]
    sideways[DRIFT] = push + (drift - push) * fading(persistence.drift_min, minutes)
    sideways[PUSH] = push * fading(persistence.push_min, minutes)
    sideways[JITTER] = sideways[JITTER] * fading(persistence.jitter_min, minutes)
    upward[LENGTH] = upward[LENGTH] + grown_cm
    upward[HEIGHT_ERROR] = upward[HEIGHT_ERROR] * fading(persistence.height_min, minutes)
    set_cm = shoot.set_cm + stiffening(posture.length_cm) * grown_cm * posture.response
    return Shoot(felt(shoot.lags, pull, minutes), set_cm, tuple(sideways), tuple(upward))


def pieces(minutes: float) -> tuple[int, float]:
    """Return how many steps to take a span of time in, and their length."""
    count = math.ceil(minutes / LONGEST_STEP_MIN)
    return min(count, MOST_PIECES), round(minutes / max(count, 1), 3)


def tips_ahead(
    shoot: Shoot, pulls: Iterable[Number], minutes: float, persistence: Persistence
) -> list[tuple[Number, Number]]:
    """Return the tip to be expected after each pull has lasted this long."""
    (count, piece), posture, tips = pieces(minutes), posture_of(shoot), []
    turns = rotations(shoot, persistence, piece)
    for pull in pulls:
        for _ in range(count):
            shoot = advance(shoot, posture, pull, piece, persistence, turns)
            posture = posture_of(shoot)
        tips.append(tip(shoot, posture))
    return tips
