"""Bounds without branches, so that one line serves floats, arrays and compiled lanes."""

from typing import Any

Number = Any
"""A float, an array of them, or a value that is being traced for compilation."""


def most(a: Number, b: Number) -> Number:
    return (a + b + abs(a - b)) / 2


def least(a: Number, b: Number) -> Number:
    return (a + b - abs(a - b)) / 2


def clip(value: Number, bound: Number) -> Number:
    """Return the value, kept between -bound and bound."""
    return (abs(value + bound) - abs(value - bound)) / 2
