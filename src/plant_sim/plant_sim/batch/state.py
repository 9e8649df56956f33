"""Between nested tuples of numbers and the flat list that a kernel carries.

`like` is a state of plain floats, in which an array can only be a symmetric matrix. Of that, only
the upper triangle is carried. In the state itself, any number may be an array of lanes.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from plant_model.arithmetic import Number


def flatten(like: Any, state: Any) -> list[Number]:
    if isinstance(like, tuple):
        return [number for pair in zip(like, state, strict=True) for number in flatten(*pair)]
    return list(state[np.triu_indices(len(like))].tolist()) if np.ndim(like) == 2 else [state]


def unflatten(like: Any, numbers: Iterator[Number]) -> Any:
    if isinstance(like, tuple):
        return getattr(like, "_make", tuple)([unflatten(part, numbers) for part in like])
    if np.ndim(like) < 2:
        return next(numbers)
    matrix, upper = np.empty(like.shape, object), np.triu_indices(len(like))
    matrix[upper] = matrix.T[upper] = [next(numbers) for _ in upper[0]]
    return matrix
