"""Means with 95% confidence intervals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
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


def share(successes: float, trials: float) -> Estimate | None:
    """Return a proportion with Wilson's interval, which stays honest at none and at all."""
    if not trials:
        return None
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(successes * (1 - successes / trials) + Z**2 / 4) / (trials + Z**2)
    return Estimate(
        successes / trials, max(0.0, centre - half), min(1.0, centre + half), round(trials)
    )


def clustered_share(successes: Sequence[int], trials: Sequence[int]) -> Estimate | None:
    """Return the share over groups whose trials go together, as one plant's targets do.

    Wilson's interval is taken at the effective number of trials, from one a group up to all.
    """
    hits, tries = np.array(successes, float), np.array(trials, float)
    if not (groups := int(np.count_nonzero(tries))):
        return None
    mean = float(hits.sum() / tries.sum())
    variance = ((hits - mean * tries) ** 2).sum() / tries.sum() ** 2 * groups / max(groups - 1, 1)
    effective = np.clip(mean * (1 - mean) / variance, groups, tries.sum()) if variance else groups
    found = share(mean * float(effective), float(effective))
    return found and replace(found, mean=mean, count=int(tries.sum()))
