"""Between nested tuples of numbers and the flat list that a kernel carries.

`like` is a state of plain floats, in which an array can only be a symmetric matrix. Of that, only
the upper triangle is carried. In the state itself, any number may be an array of lanes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from plant_model.arithmetic import Number


def flatten(like: Any, state: Any) -> list[Number]:
    if isinstance(like, tuple):
        return [number for pair in zip(like, state, strict=True) for number in flatten(*pair)]
    return list(state[np.triu_indices(len(like))]) if _is_matrix(like) else [state]


def unflatten(like: Any, numbers: Iterator[Number]) -> Any:
    if isinstance(like, tuple):
        return getattr(like, "_make", tuple)([unflatten(part, numbers) for part in like])
    if not _is_matrix(like):
        return next(numbers)
    matrix = np.empty(like.shape, object)
    for row, column in zip(*np.triu_indices(len(like)), strict=True):
        matrix[row, column] = matrix[column, row] = next(numbers)
    return matrix


def stacked(states: Sequence[Any]) -> Any:
    """Return one state whose numbers are arrays, with a value from each of these."""
    first = states[0]
    if not isinstance(first, tuple):
        return np.array(states, float)
    return getattr(first, "_make", tuple)([stacked(parts) for parts in zip(*states, strict=True)])


def _is_matrix(like: Any) -> bool:
    return getattr(like, "ndim", 0) == 2
