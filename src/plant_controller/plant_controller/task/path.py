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
        self._rising = self._line.copy()
        self._rising[:, 1] = np.maximum.accumulate(self._line[:, 1])
        self._bottom, self._top = self._rising[[0, -1], 1].tolist()
        self._steps, self._square_cm2 = 0, 0.0

    def observe(self, tip_cm: Point, height_cm: float) -> None:
        """`height_cm` is the highest that the tip has been, here as in the other methods."""
        if height_cm >= self._bottom and not self.is_passed(height_cm):
            self._steps += 1
            self._square_cm2 += float(distance_to_line(tip_cm, self._line)) ** 2

    def is_passed(self, height_cm: float) -> bool:
        return bool(height_cm > self._top + LOOK_AHEAD_CM)

    @property
    def error_cm(self) -> float | None:
        """The tip's RMS distance from the path while it was level with it."""
        return math.sqrt(self._square_cm2 / self._steps) if self._steps else None

    def ahead(self, height_cm: float, count: int = 1) -> list[Point]:
        """Return the point to make for now, then more that are spread over the rest."""
        lowest = min(max(height_cm + LOOK_AHEAD_CM, self._bottom), self._top)
        heights = np.linspace(lowest, self._top, count)
        axes = [np.interp(heights, self._rising[:, 1], axis) for axis in self._rising.T]
        return list(map(as_point, np.transpose(axes)))
