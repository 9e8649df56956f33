"""Responses to light, as gains on the model's lags."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from plant_core.geometry import Floats
from plant_model.dynamics import GAINS, LAGS_MIN, felt

RATES = 2j * np.pi / np.geomspace(60, 4000, 24)
"""The complex frequencies, per minute, at which responses are matched."""
ANSWER_MIN = 180.0


def gains_for(response: NDArray[np.complex128]) -> Floats:
    """Return the gains that come nearest to a frequency response, given at `RATES`."""
    lags = np.cumprod(1 / (1 + RATES[:, None] * LAGS_MIN), axis=1)[:, 1:]
    # Steering against nutation uses the weak, fast end, so errors count nearly as shares.
    weights = 1 / (abs(response) + 0.1 * abs(response).max())
    rows, wanted = lags * weights[:, None], response * weights
    solution = np.linalg.lstsq(
        np.vstack([rows.real, rows.imag]), np.r_[wanted.real, wanted.imag], None
    )
    return np.asarray(solution[0])


@cache
def plausible_shapes() -> Floats:
    """Return rows of gains for shoots that are more or less late, slow, springy and adapting.

    The ranges are wider than those on record for beans and Arabidopsis. Each peaks near 1.
    """
    grid = product(
        (8, 18, 32, 50), (45, 80, 140, 240), (0.1, 0.4), ((0, 1), (0.3, 120), (0.3, 500))
    )
    return np.array(
        [
            gains_for(
                (1 + RATES * delay / 3) ** -3
                / (1 + RATES * slowness * (1 + RATES * inertia * min(slowness, 80)))
                * (1 - adapted / (1 + RATES * adaptation_min))
            )
            for delay, slowness, inertia, (adapted, adaptation_min) in grid
        ]
    )


def lean_under_full_light(mean: Sequence[float], covariance: Floats) -> tuple[float, float]:
    """Return how far `ANSWER_MIN` of full light leans a young shoot, and the standard deviation.

    The arguments describe a sideways state, or its traits.
    """
    lags = np.array(felt([0.0] * len(LAGS_MIN), 1.0, ANSWER_MIN)[1:])
    return float(lags @ mean[GAINS]), float(lags @ covariance[GAINS, GAINS] @ lags) ** 0.5
