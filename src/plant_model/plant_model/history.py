"""A track on an even grid of steps, which is what the model with memory works on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model.estimator import Belief, Estimator, X

SETTLING_MIN = 120.0
MOST_MISSED_STEPS = 2000


def missed_steps(before_min: float | None, now_min: float, step_min: float) -> int:
    """Return how many steps went unseen between two photos."""
    steps = 1 if before_min is None else round((now_min - before_min) / step_min)
    return min(steps - 1, MOST_MISSED_STEPS)


@dataclass(frozen=True)
class History:
    """It begins with the first tip that was seen."""

    step_min: float
    time_min: Floats
    light: Floats
    """The pull along x, from -1 to 1, in the step that ended here; 0 where it is unknown."""
    known: NDArray[np.bool_]
    tip_cm: Floats
    """NaN where no frame with a tip lies near."""
    stem_cm: Floats | None

    @classmethod
    def of(cls, track: Track, rig: Rig, step_min: float) -> Self:
        """Resample a track that has at least one tip."""
        seen = np.isfinite(track.tip_cm).all(axis=1)
        times, tips = track.time_min[seen], track.tip_cm[seen]
        steps = round((track.time_min[-1] - times[0]) / step_min)
        grid = times[0] + step_min * np.arange(steps + 1)
        tip_cm = np.column_stack([np.interp(grid, times, axis) for axis in tips.T])
        after = np.searchsorted(times, grid).clip(0, len(times) - 1)
        nearest = np.minimum(abs(times[after] - grid), abs(times[(after - 1).clip(0)] - grid))
        tip_cm[nearest > 0.6 * step_min] = np.nan

        def step_means(values: Floats) -> Floats:
            totals = np.cumsum(values * np.diff(track.time_min, prepend=track.time_min[0]))
            means: Floats = np.diff(np.interp(grid, track.time_min, totals), prepend=np.nan)
            return means / step_min

        pull = track.lit @ [along_x for along_x, *_ in LightField(rig).pulls[0].values()]
        light = np.nan_to_num(step_means(np.nan_to_num(pull)))
        known = ~(step_means(np.isnan(pull) * 1.0) > 0.5)
        stem_cm = None if track.stem_cm is None else track.stem_cm[seen][after]
        return cls(step_min, grid, light, known, tip_cm, stem_cm)

    def beliefs(self, estimator: Estimator) -> Iterator[Belief]:
        """Yield what is known of the plant at each step, from that step's past alone."""
        tips, posture_of = self.tip_cm.tolist(), estimator.model.curves.posture
        belief = estimator.first(*tips[0])
        yield belief
        for light, known, (x, y) in zip(
            self.light[1:].tolist(), self.known[1:], tips[1:], strict=True
        ):
            belief = estimator.predict(belief, posture_of(belief.shoot), light)
            if not known:
                # The tip may go anywhere, and that must teach nothing about the plant.
                belief.sideways[X, X] += 1.0
            if not math.isnan(x):
                belief = estimator.correct(belief, posture_of(belief.shoot), x, y)
            yield belief

    @property
    def seen(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.tip_cm[:, 0]))

    @property
    def explained(self) -> NDArray[np.bool_]:
        """Where the tip was seen, and most of the light that led to it is known."""
        steps = max(round(SETTLING_MIN / self.step_min), 1)
        unknown = np.convolve(~self.known, np.ones(steps))[: len(self.known)]
        return np.asarray(self.seen & (unknown < 0.2 * steps))
