"""How well a plant keeps clear of obstacles."""

import math
from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Floats, Point, distance_to_line
from plant_core.tasks import Obstacle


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
