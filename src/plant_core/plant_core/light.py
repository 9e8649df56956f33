"""Light as a vector: how each lamp pulls on each plant, and which shares give a wanted pull."""

import math
from collections.abc import Sequence
from itertools import compress
from operator import mul

from plant_core.errors import GrowboxError
from plant_core.geometry import Shares
from plant_core.rig import Lamp, Pot, Rig

Pull = tuple[float, ...]
"""Along each level axis, towards +x and +z. The strongest lamp alone pulls by 1."""

ROUNDING = 1e-6
SHARE_PARTS = 1000
"""Shares are whole thousandths of a step."""
MOST_EXCHANGES = 200
SOLVED = 1e-9


class LightField:
    """A lamp pulls along the level line to it. How far a plant then bends is the model's part."""

    def __init__(self, rig: Rig) -> None:
        strongest = max(abs(lamp.strength) for lamp in rig.lamps)
        self.level_axes = rig.level_axes
        self.pulls: list[dict[str, Pull]] = [
            {lamp.name: _pull(lamp, pot, strongest)[: rig.level_axes] for lamp in rig.lamps}
            for pot in rig.plants
        ]
        """For each plant, by lamp."""
        # Of lamps that pull alike, the one farthest out shines most from the side.
        unlike: dict[Pull, str] = {}
        for lamp in sorted(rig.lamps, key=lambda lamp: -math.hypot(lamp.x_cm, lamp.z_cm)):
            if any(joint := sum((pulls[lamp.name] for pulls in self.pulls), ())):
                unlike.setdefault(joint, lamp.name)
        joint_pulls = {name: joint for joint, name in unlike.items()}
        self.steering_lamps = [name for name in rig.lamp_names if name in joint_pulls]
        self._joint = [joint_pulls[name] for name in self.steering_lamps]
        self._gram = [[_dot(a, b) for b in self._joint] for a in self._joint]
        self._start = [1 / len(self._joint)] * len(self._joint)
        slopes = [_dot(row, self._start) for row in self._gram]
        self._start_slopes = list(zip(slopes, self._joint, strict=True))
        self._most_exchanges = MOST_EXCHANGES if len(self._joint) > 2 else 1
        self.even = self.shares_for(*[(0.0,) * rig.level_axes] * len(rig.plants))
        """The light that feeds the plants and bends them least."""

    def pull(self, lit: Shares, plant: int = 0, axis: int = 0) -> float:
        pulls = self.pulls[plant]
        return sum([share * pulls[lamp][axis] for lamp, share in lit.items() if lamp in pulls])

    def shares_for(self, *wanted: Sequence[float]) -> Shares:
        """Return shares that fill a step, and come nearest to the pull wanted for each plant.

        It is least squares on the simplex, by the pairwise Frank-Wolfe method: light is moved
        from the lamp that does most harm to the one that does most good. Two lamps need one move.
        """
        joint = wanted[0] if len(wanted) == 1 else [axis for pull in wanted for axis in pull]
        shares, gram = self._start.copy(), self._gram
        slopes = [slope - sum(map(mul, pull, joint)) for slope, pull in self._start_slopes]
        for exchanges_left in reversed(range(self._most_exchanges)):
            best = slopes.index(min(slopes))
            worst = max(compress(range(len(shares)), shares), key=slopes.__getitem__)
            if (gain := slopes[worst] - slopes[best]) < SOLVED:
                break
            curvature = gram[best][best] + gram[worst][worst] - 2 * gram[best][worst]
            moved = min(shares[worst], gain / curvature)
            shares[best] += moved
            shares[worst] -= moved
            if exchanges_left:
                changes = zip(slopes, gram[best], gram[worst], strict=True)
                slopes = [slope + moved * (more - less) for slope, more, less in changes]
        parts = [round(share * SHARE_PARTS) for share in shares]
        parts[parts.index(max(parts))] += SHARE_PARTS - sum(parts)
        return {self.steering_lamps[i]: part / SHARE_PARTS for i, part in enumerate(parts) if part}


def servable(shares: Shares, rig: Rig) -> Shares:
    """Return shares that fit in a step, one lamp at a time, or refuse a senseless command."""
    for lamp, share in shares.items():
        if lamp not in rig.lamp_names:
            choices = ", ".join(rig.lamp_names)
            raise GrowboxError(f"the rig has no lamp {lamp[:40]!r}; use {choices}")
        if not 0 <= share <= 1 + ROUNDING:
            raise GrowboxError(f"{lamp} was given a share of {share}; use 0 to 1")
    total = sum(shares.values())
    scale = total if total > 1 + ROUNDING else 1
    return {lamp: shares[lamp] / scale for lamp in rig.lamp_names if shares.get(lamp)}


def _pull(lamp: Lamp, pot: Pot, strongest: float) -> Pull:
    x, z = lamp.x_cm - pot.x_cm, lamp.z_cm - pot.z_cm
    distance = math.hypot(x, z) or 1.0
    return x / distance * lamp.strength / strongest, z / distance * lamp.strength / strongest


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return sum(map(mul, a, b), 0.0)
