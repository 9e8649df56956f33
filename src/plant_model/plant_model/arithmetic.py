"""Functions that serve alike for floats, arrays and values that are traced for compilation."""

import math
from typing import Any

import numpy as np

Number = Any
"""A float, an array of them, or a `plant_sim.batch.tracing.Traced`."""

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


def clip(value: Number, bound: float) -> Number:
    """Return the value, kept between -bound and bound."""
    if isinstance(value, PLAIN):
        return -bound if value < -bound else bound if value > bound else value
    return value.clip(-bound, bound)


def exp(value: Number) -> Number:
    return _call("exp", value)


def sin(value: Number) -> Number:
    return _call("sin", value)


def cos(value: Number) -> Number:
    return _call("cos", value)


def _call(function: str, value: Number) -> Number:
    if isinstance(value, PLAIN):
        return getattr(math, function)(value)
    return getattr(np, function)(value) if isinstance(value, NUMPY) else value.call(function)
