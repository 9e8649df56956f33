"""Centre lines to try in a new frame: the last one bent at random, or the stem traced again."""

import numpy as np

from plant_detector.apex.centre_line import ALONG, MIDDLES, TIP_CURL, Points, length_of, resampled
from plant_detector.apex.response_map import ResponseMap
from plant_detector.apex.ridges import MIN_PATH_POINTS, trace_ridge

BEND_COUNT, BEND_SEED = 300, 0
BEND_SIGMAS_RAD = (0.25, 0.55, 0.5)
"""Of a lean, an even bend, and a curl at the tip."""
MAX_BEND_SIGMA_SCALE = 1.3

CLEAR_RIDGE_RESPONSE = 0.25
MIN_RETRACED_LENGTHS, MAX_RETRACED_LENGTHS = 0.8, 1.3


def _bends() -> Points:
    """Return ways to bend in one step, mostly slight."""
    modes = np.array([np.ones_like(MIDDLES), MIDDLES, TIP_CURL])
    amounts = np.random.default_rng(BEND_SEED).normal(size=(BEND_COUNT, len(modes)))
    amounts *= BEND_SIGMAS_RAD
    amounts *= np.linspace(0, MAX_BEND_SIGMA_SCALE, len(amounts))[:, None]
    return np.asarray(np.exp(1j * np.vstack([amounts, -amounts]) @ modes), np.complex64)


BENDS = _bends()
LARGE_BENDS = np.vstack([BENDS**2, BENDS[::-1] * BENDS[:, ::-1], BENDS**3])


def retraced(response: ResponseMap, base: complex, length: float) -> Points:
    """Return lines along a known stem: one of the known length, and one to its end."""
    path, _ = trace_ridge(
        response.patch, response.shoot, base, response.width, CLEAR_RIDGE_RESPONSE
    )
    if len(path) < MIN_PATH_POINTS or length_of(path) < MIN_RETRACED_LENGTHS * length:
        return np.empty((0, len(ALONG)), complex)
    to_end = min(length_of(path), MAX_RETRACED_LENGTHS * length)
    return np.array([resampled(path, length), resampled(path, to_end)])
