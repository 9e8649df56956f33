"""The families of rods. `benchmarks/plants.py` sets their ranges beside real plants' records."""

from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_sim.plants.base import VirtualPlant
from plant_sim.plants.rod import Rods

BUSH_BEAN = {
    "start_cm": (2.0, 3.0),
    "growth_mm_h": (1.8, 2.7),
    "quickening": (0.0, 0.35),
    "zone_cm": (5.0, 12.0),
    "turning_min": (35.0, 105.0),
    "straightening_cm": (1.0, 2.2),
    "light": (0.55, 3.5),
    "exponent": (0.3, 1.0),
    "in_turn": (0.0, 1.0),
    "lag_min": (3.0, 15.0),
    "inertia_min": (5.0, 22.0),
    "adaptation": (0.0, 0.3),
    "adaptation_min": (60.0, 400.0),
    "sway": (0.008, 0.05),
    "period_min": (90.0, 300.0),
    "period_variation": (0.04, 0.2),
    "sway_variation": (0.2, 0.5),
    "roundness": (0.2, 1.0),
    "dark_sway": (1.0, 1.5),
    "wander": (0.01, 0.04),
}
CLIMBING_BEAN = BUSH_BEAN | {
    "growth_mm_h": (2.2, 3.4),
    "turning_min": (30.0, 70.0),
    "sway": (0.015, 0.07),
    "period_min": (76.0, 122.0),
    "period_variation": (0.03, 0.08),
    "sway_variation": (0.1, 0.3),
    "roundness": (0.8, 1.0),
}
SUNFLOWER = BUSH_BEAN | {
    "start_cm": (3.0, 4.0),
    "growth_mm_h": (0.07, 0.95),
    "quickening": (0.0, 0.1),
    "straightening_cm": (0.6, 1.6),
    "lag_min": (5.0, 18.0),
    "sway": (0.028, 0.095),
    "period_min": (225.0, 345.0),
    "period_variation": (0.06, 0.7),
    "sway_variation": (0.25, 0.7),
    "dark_sway": (1.0, 3.7),
}
SLOW_BEAN = BUSH_BEAN | {
    "start_cm": (1.5, 2.5),
    "growth_mm_h": (2.0, 2.7),
    "quickening": (0.15, 0.35),
    "zone_cm": (4.0, 12.0),
    "turning_min": (60.0, 170.0),
    "straightening_cm": (0.7, 2.0),
    "light": (2.0, 8.0),
    "lag_min": (6.0, 30.0),
    "adaptation": (0.0, 0.05),
    "sway": (0.002, 0.03),
    "period_min": (80.0, 116.0),
    "period_variation": (0.03, 0.06),
    "sway_variation": (0.1, 0.3),
    "wander": (0.005, 0.02),
}
"""No real plant's record: it is late and slow, bends far and hardly sways, so it overshoots."""


def bush_beans(rig: Rig) -> Rods:
    return Rods(rig, Stream.BUSH_BEAN, BUSH_BEAN, (6.0, 9.5, 13.0))


def climbing_beans(rig: Rig) -> Rods:
    return Rods(rig, Stream.CLIMBING_BEAN, CLIMBING_BEAN, (6.5, 10.5, 14.5))


def sunflowers(rig: Rig) -> Rods:
    return Rods(rig, Stream.SUNFLOWER, SUNFLOWER, (4.2, 4.9, 5.6))


def slow_beans(rig: Rig) -> Rods:
    return Rods(rig, Stream.SLOW_BEAN, SLOW_BEAN, (6.0, 9.5, 13.5), most_lean=0.5)


class Bean(VirtualPlant):
    """A bush bean. Every seed is another plant."""

    def __init__(self, seed: int, rig: Rig | None = None) -> None:
        super().__init__(bush_beans(rig or Rig()), seed)
