"""Following a drawn path, and measuring how well a plant keeps to it and clear of obstacles."""

import math
from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Floats, Point, as_point, distance_to_line
from plant_core.tasks import Obstacle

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


class Clearance:
    """The least gap that there has been between the stem and an obstacle."""

    def __init__(self, obstacles: Sequence[Obstacle]) -> None:
        self._centres_cm = np.array([obstacle.centre_cm for obstacle in obstacles])
        self._radii_cm = np.array([obstacle.radius_cm for obstacle in obstacles])
        self.now_cm = self._least_cm = math.inf
        self._saw_stem = False

    def observe(self, tip_cm: Point, stem_cm: Floats | None) -> None:
        self._saw_stem |= stem_cm is not None
        line = np.array([tip_cm, tip_cm]) if stem_cm is None else stem_cm
        self.now_cm = float((distance_to_line(self._centres_cm, line) - self._radii_cm).min())
        self._least_cm = min(self._least_cm, self.now_cm)

    @property
    def least_cm(self) -> float | None:
        """Below zero after a touch. A tip alone can show a touch, but not that there was none."""
        return self._least_cm if self._saw_stem or self._least_cm < 0 else None
