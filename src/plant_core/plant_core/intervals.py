"""Means with 95% confidence intervals."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """One value gives no interval, so `low` and `high` are then None."""

    mean: float
    low: float | None
    high: float | None
    count: int

    def text(self, scale: float = 1.0, digits: int = 2) -> str:
        mean = f"{self.mean * scale:.{digits}f}"
        if self.low is None or self.high is None:
            return mean
        return f"{mean} [{self.low * scale:.{digits}f}, {self.high * scale:.{digits}f}]"


def estimate(
    values: Iterable[float | None], least: float = -math.inf, most: float = math.inf
) -> Estimate | None:
    """Return the mean of the values that exist, with Student's interval cut to their range."""
    from scipy.special import stdtrit

    sample = np.array([value for value in values if value is not None], float)
    if len(sample) < 2:
        return Estimate(float(sample[0]), None, None, 1) if len(sample) else None
    mean = float(sample.mean())
    half = float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / math.sqrt(len(sample)))
    return Estimate(mean, max(least, mean - half), min(most, mean + half), len(sample))


def share(successes: int, trials: int) -> Estimate | None:
    """Return a proportion with Wilson's interval, which stays honest at none and at all."""
    if not trials:
        return None
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(successes * (1 - successes / trials) + Z**2 / 4) / (trials + Z**2)
    return Estimate(successes / trials, max(0.0, centre - half), min(1.0, centre + half), trials)
