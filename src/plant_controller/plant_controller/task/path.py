"""Following a drawn path, and measuring how well a plant keeps to it."""

import math
from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Point, as_point, distance_to_line

LOOK_AHEAD_CM = 0.15


class PathGuide:
    """The tip cannot be held back, so its height says how far along the path it should be."""

    def __init__(self, path_cm: Sequence[Point]) -> None:
        self._line = np.array(path_cm)
        self._heights = np.maximum.accumulate(self._line[:, 1])
        self._highest = -math.inf
        self._steps, self._square_cm2 = 0, 0.0

    def observe(self, tip_cm: Point) -> None:
        self._highest = max(self._highest, tip_cm[1])
        if self.begun and not self.ended:
            self._steps += 1
            self._square_cm2 += float(distance_to_line(tip_cm, self._line)) ** 2

    @property
    def begun(self) -> bool:
        return bool(self._highest >= self._heights[0])

    @property
    def ended(self) -> bool:
        return bool(self._highest > self._heights[-1] + LOOK_AHEAD_CM)

    @property
    def error_cm(self) -> float | None:
        """The tip's RMS distance from the path while it was level with it."""
        return math.sqrt(self._square_cm2 / self._steps) if self._steps else None

    def ahead(self, count: int = 1) -> list[Point]:
        """Return the point to make for now, then more that are spread over the rest."""
        lowest = np.clip(self._highest + LOOK_AHEAD_CM, *self._heights[[0, -1]])
        heights = np.linspace(lowest, self._heights[-1], count)
        xs = np.interp(heights, self._heights, self._line[:, 0])
        return list(map(as_point, zip(xs, heights, strict=True)))
