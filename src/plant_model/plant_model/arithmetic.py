"""Bounds that serve alike for floats, arrays and compiled lanes."""

from typing import Any

Number = Any
"""A float, an array of them, or a value that is being traced for compilation."""


def most(a: Number, b: Number) -> Number:
    return (a + b + abs(a - b)) / 2


def least(a: Number, b: Number) -> Number:
    return (a + b - abs(a - b)) / 2


def clip(value: Number, bound: float) -> Number:
    """Return the value, kept between -bound and bound."""
    if isinstance(value, float | int):
        return -bound if value < -bound else bound if value > bound else value
    return value.clip(-bound, bound)
