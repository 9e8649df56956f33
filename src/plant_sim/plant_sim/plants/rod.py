"""The mechanics of the virtual bean: a rod that bends only where it is still growing.

    Dκ/Dt = Ė Δ / R,   Δ = −β sin θ − γ R κ − ν sin(θ − θ_lamp) + α sin(2πt/T)

The rod is a chain of short arcs that lengthen and split. Time moves a minute at a time.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from plant_core.geometry import Floats

RADIUS_CM = 0.15
GROWN_CM = 20.0
TALLEST_CM = 32.0
LONGEST_ARC_CM = 0.4
MOST_ARCS = int(2 * TALLEST_CM / LONGEST_ARC_CM) + 8
WANDER_MIN = 60.0


class Traits(NamedTuple):
    start_cm: float
    lean: float
    growth_cm_min: float
    """At `GROWN_CM`. A seedling grows about half as fast."""
    zone_cm: float
    gravity: float
    straightening: float
    light: float
    delay_min: int
    lag_min: float
    nutation: float
    period_min: float
    phase: float
    wander: float


class Rod(NamedTuple):
    lengths: Floats
    curvatures: Floats
    joints: Floats
    """Where each arc starts, and then the tip."""
    on_the_way: Floats
    """The light of each minute of the delay."""
    felt: Floats
    drift: Floats
    """The slow random bending, and how far nutation has slipped from its clock."""


def seedling(traits: Traits, lamps: int) -> tuple[Rod, int]:
    """Return a straight rod, and how many of its arcs are in use."""
    arcs = math.ceil(traits.start_cm / LONGEST_ARC_CM)
    lengths = np.zeros(MOST_ARCS)
    lengths[:arcs] = traits.start_cm / arcs
    along = np.append(0.0, np.cumsum(lengths))
    joints = np.outer(along, (math.sin(traits.lean), math.cos(traits.lean)))
    on_the_way = np.zeros((traits.delay_min, lamps))
    return Rod(lengths, np.zeros(MOST_ARCS), joints, on_the_way, np.zeros(lamps), np.zeros(2)), arcs


@njit(cache=True)  # type: ignore[untyped-decorator]
def advance(
    rod: Rod, arcs: int, traits: Traits, lamps_cm: Floats, lit: Floats, minute: int, chance: Floats
) -> int:
    """Grow for one minute a row of `chance`, two standard normals. Return the new arc count."""
    for now in range(minute, minute + len(chance)):
        pull_x = pull_y = 0.0
        slot = now % traits.delay_min
        for lamp in range(len(lit)):
            rod.felt[lamp] += (rod.on_the_way[slot, lamp] - rod.felt[lamp]) / traits.lag_min
            rod.on_the_way[slot, lamp] = lit[lamp]
            dx = lamps_cm[lamp, 0] - rod.joints[arcs, 0]
            dy = lamps_cm[lamp, 1] - rod.joints[arcs, 1]
            pull_x += rod.felt[lamp] * dx / math.hypot(dx, dy)
            pull_y += rod.felt[lamp] * dy / math.hypot(dx, dy)

        rod.drift[0] += chance[now - minute, 0] * math.sqrt(2 / WANDER_MIN)
        rod.drift[0] -= rod.drift[0] / WANDER_MIN
        rod.drift[1] += 0.02 * chance[now - minute, 1]
        phase = 2 * math.pi * now / traits.period_min + traits.phase + rod.drift[1]

        length = rod.lengths[:arcs].sum()
        age = min(length / GROWN_CM, 1.2)
        speed = traits.growth_cm_min * (0.5 + 0.5 * age) * min(1.0, (TALLEST_CM - length) / 5)
        elongation = speed / min(length, traits.zone_cm)
        # Real seedlings turn slowly and hardly nutate; both pick up as the shoot lengthens.
        urge = traits.nutation * age * math.sin(phase) + traits.wander * rod.drift[0]
        angle, above = traits.lean, length
        for arc in range(arcs):
            middle = angle + rod.curvatures[arc] * rod.lengths[arc] / 2
            sine, cosine = math.sin(middle), math.cos(middle)
            angle += rod.curvatures[arc] * rod.lengths[arc]
            rod.joints[arc + 1, 0] = rod.joints[arc, 0] + rod.lengths[arc] * sine
            rod.joints[arc + 1, 1] = rod.joints[arc, 1] + rod.lengths[arc] * cosine
            above -= rod.lengths[arc]
            growing = elongation * min(1.0, max(0.0, (traits.zone_cm - above) / rod.lengths[arc]))
            uneven = (
                -traits.gravity * sine
                - traits.straightening * RADIUS_CM * rod.curvatures[arc]
                - traits.light * (sine * pull_y - cosine * pull_x)
                + urge
            )
            rod.curvatures[arc] += growing * age * uneven / RADIUS_CM
            rod.lengths[arc] *= 1 + growing

        for arc in range(arcs - 1, -1, -1):
            if rod.lengths[arc] > LONGEST_ARC_CM:
                rod.lengths[arc] /= 2
                for later in range(arcs, arc, -1):
                    rod.lengths[later] = rod.lengths[later - 1]
                    rod.curvatures[later] = rod.curvatures[later - 1]
                    rod.joints[later + 1, 0] = rod.joints[later, 0]
                    rod.joints[later + 1, 1] = rod.joints[later, 1]
                for axis in range(2):
                    ends = rod.joints[arc, axis] + rod.joints[arc + 2, axis]
                    rod.joints[arc + 1, axis] = ends / 2
                arcs += 1
    return arcs
