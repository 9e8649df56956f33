"""The virtual bean: a stand-in for a real plant that shares nothing with the fitted models."""

import math
from functools import lru_cache

import numpy as np

from plant_core.geometry import Floats, Point, Shares, resample_line
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK, REACH_CM
from plant_sim.plants.rod import RADIUS_CM, Traits, advance, seedling


class Bean:
    """Every seed is another plant."""

    def __init__(self, seed: int, rig: Rig | None = None, traits: Traits | None = None) -> None:
        rig = rig or Rig()
        self.traits = traits or draw_traits(seed)
        self._strengths = [(lamp.name, lamp.strength) for lamp in rig.lamps]
        self._lamps_cm = np.array([(lamp.x_cm, lamp.y_cm) for lamp in rig.lamps], float)
        self._rod, self._arcs = seedling(self.traits, len(rig.lamps))
        self._chance = Stream.BEAN_GROWTH.rng(seed)
        self._age_min = 0.0

    @property
    def tip_cm(self) -> Point:
        x, y = self._rod.joints[self._arcs].tolist()
        return x, y

    @property
    def stem_cm(self) -> Floats:
        return resample_line(self.outline_cm)

    @property
    def outline_cm(self) -> Floats:
        """The stem's centre line in full detail."""
        return self._rod.joints[: self._arcs + 1].copy()

    def grow(self, lit: Shares, minutes: float) -> None:
        start = round(self._age_min)
        self._age_min += minutes
        chance = self._chance.standard_normal((round(self._age_min) - start, 2))
        shares = np.array([lit.get(name, 0.0) * strength for name, strength in self._strengths])
        self._arcs = advance(
            self._rod, self._arcs, self.traits, self._lamps_cm, shares, start, chance
        )


@lru_cache(maxsize=64)
def draw_traits(seed: int) -> Traits:
    """Draw from wide ranges until the plant can bend as far as the paper's beans did."""
    rng = Stream.BEAN_TRAITS.rng(seed)
    while not _bends_far_enough(traits := _any_traits(rng)):
        pass
    return traits


def _any_traits(rng: np.random.Generator) -> Traits:
    growth = rng.uniform(0.29, 0.39) / 60
    zone = rng.uniform(4, 12)
    sensitivity = rng.uniform(1.5, 3.5)
    light_to_gravity = rng.uniform(0.5, 5)
    lag = rng.uniform(10, 60)
    period = rng.uniform(80, 116)
    # The drive that swings a grown tip this far from side to side, against the tropisms.
    sweep_cm = rng.uniform(0, 2)
    turning = growth / RADIUS_CM
    response = turning * zone / 2 / math.hypot(2 * math.pi / period, turning * sensitivity / 2)
    return Traits(
        start_cm=rng.uniform(1.5, 2.5),
        lean=rng.normal(0, 0.05),
        growth_cm_min=growth,
        zone_cm=zone,
        gravity=sensitivity / (1 + light_to_gravity),
        straightening=sensitivity * rng.uniform(6, 14),
        light=sensitivity * light_to_gravity / (1 + light_to_gravity),
        delay_min=round(lag / 2),
        lag_min=lag / 2,
        nutation=sweep_cm / 2 / response,
        period_min=period,
        phase=rng.uniform(0, 2 * math.pi),
        wander=0.02 * sensitivity,
    )


def _bends_far_enough(traits: Traits) -> bool:
    """Whether the tip can get in line with each of the paper's targets before growing past it."""
    bean = Bean(0, traits=traits._replace(nutation=0.0, wander=0.0))
    for target in PAPER_TASK.targets:
        target_x, target_y = target.point_cm
        got_in_line = False
        while bean.tip_cm[1] < target_y:
            bean.grow({"right" if bean.tip_cm[0] < target_x else "left": 1.0}, 15)
            got_in_line |= abs(bean.tip_cm[0] - target_x) <= REACH_CM
        if not got_in_line:
            return False
    return True
