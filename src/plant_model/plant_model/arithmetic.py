"""Functions that serve alike for floats, arrays and values that are traced for compilation."""

import math
from typing import Any

import numpy as np

Number = Any
"""A float, a `plant_sim.batch.tracing.Traced`, or an array of either."""

PLAIN = (float, int)
NUMPY = (np.ndarray, np.generic)


def where(condition: Number, if_true: Number, if_false: Number) -> Number:
    if isinstance(condition, PLAIN):
        return if_true if condition else if_false
    if isinstance(condition, NUMPY):
        return np.where(condition, if_true, if_false)
    return condition.choose(if_true, if_false)


def minimum(a: Number, b: Number) -> Number:
    return where(a < b, a, b)


def maximum(a: Number, b: Number) -> Number:
    return where(a > b, a, b)


def ramp(value: Number) -> Number:
    """Return the value, or 0 if it is less. Unlike `maximum`, it takes arrays of traced values."""
    return (value + abs(value)) * 0.5


def clip(value: Number, bound: float) -> Number:
    """Return the value, kept between -bound and bound."""
    if isinstance(value, PLAIN):
        return -bound if value < -bound else bound if value > bound else value
    return value.clip(-bound, bound)


def exp(value: Number) -> Number:
    """Return nearly e to this power, for powers from -4 to 4, by arithmetic alone."""
    eighth = value * 0.125
    even = 1 + eighth * eighth * (1 / 12)
    root = (even + eighth * 0.5) / (even - eighth * 0.5)
    return ((root**2) ** 2) ** 2


def turn(period_min: Number, minutes: Number) -> tuple[Number, Number]:
    """Return the cosine and sine of a rhythm's turn in a step, never leaving the unit circle."""
    half = math.pi * minutes / period_min
    across, up = 1 - 0.4 * half * half, half * (1 - half * half / 15)
    scale = 1 / (across * across + up * up)
    return (across * across - up * up) * scale, 2 * across * up * scale


def fading(time_min: Number, minutes: Number) -> Number:
    """Return the share that is left after some minutes, of what fades with this time constant."""
    part = minutes / time_min
    return 1 / (1 + part * (1 + part * 0.5))


def lagged(value: Number, towards: Number, time_min: Number, minutes: Number) -> Number:
    """Return the output of a first-order lag after a step."""
    return towards + (value - towards) * fading(time_min, minutes)


def wandered(value: Number, time_min: Number, minutes: Number, chance: Number) -> Number:
    """Step an Ornstein-Uhlenbeck process of unit variance, given a standard normal draw."""
    kept = fading(time_min, minutes)
    return kept * value + (1 - kept * kept) ** 0.5 * chance
