"""The stem below the tip: how far it follows the tip's swing, and the shape it stiffens in.

A point of the stem is known by its level: the length that the shoot had when its tip was there.
Numbers may be arrays, to simulate many plants and routes at once. Levels take the first axes.
"""

from typing import NamedTuple, Self

import numpy as np

from plant_core.geometry import Floats
from plant_model import dynamics
from plant_model.arithmetic import Number
from plant_model.dynamics import BASE, KEEPING, Shoot
from plant_model.prior import DEPTHS, Prior

USUAL_BENDING = np.clip(1 - DEPTHS, 0, 1) ** 1.5
"""Between that of a hinge and an even arc. It is assumed where no stems were fitted."""
MOST_KEPT = 2.0
"""A stiffened stem hands on its direction as well as its place, so this exceeds one."""


class Arc(NamedTuple):
    """What the stem needs to know of a shoot."""

    length_cm: Number
    x: Number
    y: Number
    rest_cm: Number
    """The x that the tip would return to under even light."""
    radius_cm: Number
    """The length of the part that bends."""
    keeping: Number
    """The share of its bend that a level keeps as it stiffens."""

    @classmethod
    def of(cls, shoot: Shoot) -> Self:
        posture, sideways = dynamics.posture_of(shoot), shoot.sideways
        length, set_lean = posture.length_cm, posture.set_lean
        shortening = dynamics.gain_factor(sideways, np.maximum(posture.maturity, 0))
        return cls(
            length,
            *dynamics.tip(shoot, posture),
            sideways[BASE] + length * set_lean / (1 + set_lean * set_lean) ** 0.5,
            length * np.minimum(shortening, 1),
            dynamics.stiffening(length) * np.minimum(np.maximum(sideways[KEEPING], 0), MOST_KEPT),
        )


class Stem(NamedTuple):
    bending: Floats
    levels: Floats
    set_x: Floats
    """Where each level would stand under even light."""
    following: Floats
    """The share of the tip's swing that each level follows."""
    arc: Arc

    @classmethod
    def of(cls, prior: Prior, levels: Floats, arc: Arc) -> Self:
        """Return a stem that has no bend set in it yet."""
        bending = np.array(prior.bending or USUAL_BENDING)
        set_x = np.minimum(levels / arc.length_cm, 1) * arc.rest_cm
        return cls(bending, levels, set_x, _following(bending, levels, arc), arc)

    def grown(self, arc: Arc) -> Self:
        """Follow the shoot. The bend that a level no longer follows may stay in it."""
        following = _following(self.bending, self.levels, arc)
        kept = arc.keeping * (self.following - following) * (arc.x - arc.rest_cm)
        set_x = np.where(self.levels < arc.length_cm, self.set_x + kept, arc.rest_cm)
        return self._replace(set_x=set_x, following=following, arc=arc)

    def places(self) -> tuple[Floats, Floats]:
        """Return each level's x and y. Levels that have yet to grow lie at the tip."""
        arc = self.arc
        x = self.set_x + (arc.x - arc.rest_cm) * self.following
        short = arc.y - _height(arc.length_cm, arc.x)
        return x, _height(np.minimum(self.levels, arc.length_cm), x) + self.following * short

    def corrected(self, seen_x: Floats, weight: float) -> Self:
        """Move the set shape a share of the way to where the levels were seen."""
        miss = (seen_x - self.places()[0]) * (self.levels < self.arc.length_cm)
        return self._replace(set_x=self.set_x + weight * miss)


def _following(bending: Floats, levels: Floats, arc: Arc) -> Floats:
    """The base follows none of the swing."""
    shares = np.interp((arc.length_cm - levels) / arc.radius_cm, DEPTHS, bending)
    base = np.interp(arc.length_cm / arc.radius_cm, DEPTHS, bending)
    return np.asarray((shares - base) / np.maximum(1 - base, 1e-9))


def _height(length_cm: Number, x: Number) -> Floats:
    return np.asarray(np.sqrt(np.maximum(length_cm * length_cm - x * x, 0)))
