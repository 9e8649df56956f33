"""A track as the steps that a `Forecaster` or a controller takes in."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plant_core.geometry import Point, Shares
from plant_core.rig import Rig
from plant_core.tracks import Track

LEAST_KNOWN = 0.5
"""The share of a step's light that must be known."""


class Sample(NamedTuple):
    time_min: float
    tip_cm: Point | None
    lit: Shares | None
    """The mean light since the sample before."""
    frame: int


def samples(track: Track, rig: Rig, least_min: float = 0.0, first: int = 0) -> Iterator[Sample]:
    """Yield a track's frames from the `first` on, leaving out any that come too soon."""
    times, tips, lamps = track.time_min.tolist(), track.tip_cm.tolist(), rig.lamp_names
    is_known = np.isfinite(track.lit).all(axis=1, keepdims=True)
    minutes = np.diff(track.time_min, prepend=track.time_min[:1])[:, None]
    totals = np.cumsum(
        np.hstack([1.0 * is_known, np.nan_to_num(track.lit)]) * minutes, axis=0
    ).tolist()
    last = first - 1
    for frame in range(first, len(times)):
        passed = times[frame] - times[last] if last >= 0 else math.inf
        if passed >= least_min:
            known, *lit = (
                now - then for now, then in zip(totals[frame], totals[max(last, 0)], strict=True)
            )
            is_lit = known > 0 and known >= LEAST_KNOWN * passed
            shares = (
                {lamp: dose / known for lamp, dose in zip(lamps, lit, strict=True)}
                if is_lit
                else None
            )
            tip_cm = tuple(tips[frame]) if math.isfinite(sum(tips[frame])) else None
            yield Sample(times[frame], tip_cm, shares, last := frame)
