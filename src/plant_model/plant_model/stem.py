"""The stem below the tip: how far it follows the tip's swing, and the shape it stiffens in.

A point of the stem is known by its level: the size that the shoot had when its tip was there.
Arrays may have leading axes, to simulate many plants and routes at once.
"""

import numpy as np

from plant_core.geometry import Floats, resample_line
from plant_model import dynamics
from plant_model.dynamics import Posture, Shoot
from plant_model.memory import DEPTHS, MemoryModel

HINGED = np.clip(1 - DEPTHS, 0, 1)
"""The bending of a straight rod, assumed where the tracks had no stems."""
LEVELS = 48


class Stem:
    def __init__(self, model: MemoryModel, shoot: Shoot) -> None:
        self._bending = np.array(model.bending or HINGED)
        self._levels = np.linspace(0, 1.5 * model.knots_cm[-1], LEVELS)
        self._size = shoot.size
        self._depths = shoot.size - self._levels
        """Along the stem from the tip; below zero for levels that have yet to grow."""
        self._set_x = np.minimum(self._levels / shoot.size, 1) * shoot.rest
        """Where each level would stand under even light."""

    def grow(self, shoot: Shoot, posture: Posture) -> None:
        """Follow a shoot to its new size. The bend that a level no longer follows stays in it."""
        before, grown = self._following(posture), self._levels < shoot.size
        longer = (shoot.size - self._size) / dynamics.rise_share(posture.stiffening, posture.cosine)
        self._depths = np.where(grown, self._depths + longer, shoot.size - self._levels)
        lost = (before - self._following(posture)) * (shoot.x - shoot.rest)
        kept = dynamics.KEPT_LEAN * posture.stiffening * lost
        self._set_x = np.where(grown, self._set_x + kept, shoot.rest)
        self._size = shoot.size

    def outline(self, shoot: Shoot, posture: Posture) -> tuple[Floats, Floats]:
        """Return each level's x and y. Levels that have yet to grow lie at the tip."""
        (x, y), shares = dynamics.tip(shoot, posture), self._following(posture)
        heights = np.minimum(self._levels, shoot.size) - (shoot.size - y) * shares
        return self._set_x + (x - shoot.rest) * shares, heights

    def points(self, shoot: Shoot, posture: Posture) -> Floats:
        line = np.column_stack(self.outline(shoot, posture))
        return resample_line(np.vstack([line, dynamics.tip(shoot, posture)]))

    def correct(self, shoot: Shoot, posture: Posture, seen_cm: Floats, weight: float) -> None:
        """Move the set shape a share of the way to a stem that was seen."""
        x, y = self.outline(shoot, posture)
        seen_x = np.interp(y, np.maximum.accumulate(seen_cm[:, 1]), seen_cm[:, 0])
        self._set_x += weight * (seen_x - x) * (1 - self._following(posture))

    def _following(self, posture: Posture) -> Floats:
        """Return the share of the tip's swing that each level follows; the base follows none."""
        curvature = np.maximum(posture.curvature, 1e-4)
        shares = np.interp(self._depths * curvature, DEPTHS, self._bending)
        return np.asarray((shares - shares[..., :1]) / np.maximum(1 - shares[..., :1], 1e-9))
