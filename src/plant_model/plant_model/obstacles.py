"""How near a modelled stem comes to discs.

A level of the stem lies about its own length from the base. So only a short stretch of stem can
ever come near a disc, and the two ends of that stretch are all that need be followed.
"""

from collections.abc import Sequence

import numpy as np

from plant_core.geometry import Floats
from plant_core.tasks import Obstacle

MARGIN_CM = 0.7


class Discs:
    """Its arrays have the discs along their first axis, and room for `axes` more."""

    def __init__(self, obstacles: Sequence[Obstacle], axes: int) -> None:
        rows = np.array([(*each.centre_cm, each.radius_cm) for each in obstacles])
        self.x, self.y, self.radius_cm = rows.T.reshape(3, -1, *[1] * axes)
        self.distance_cm = np.hypot(self.x, self.y)
        reach = self.radius_cm + MARGIN_CM
        self.levels: Floats = np.array(
            [np.maximum(self.distance_cm - reach, 0), self.distance_cm + reach]
        )

    def beside(self, xs: Floats, ys: Floats) -> Floats:
        """Return each centre's distance from its stretch, below zero if that passes on its left."""
        x, y, along_x, along_y = xs[0] - self.x, ys[0] - self.y, xs[1] - xs[0], ys[1] - ys[0]
        part = (-(x * along_x + y * along_y) / (along_x**2 + along_y**2 + 1e-9)).clip(0, 1)
        x, y = x + part * along_x, y + part * along_y
        return np.asarray(np.copysign(np.sqrt(x * x + y * y), x))
