"""Which targets a plant could reach at all, whatever steered it.

Twins of the plant grow under steady lights, from full left to full right. A target counts as
reachable if it lies between their tips as these pass its height. That takes no account of the
targets before it, nor of what a swing can add, so it is an estimate and no strict bound.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plant_controller.law import ControlLaw, Pair, Reading
from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.rig import Rig
from plant_core.tasks import FARTHEST_CM, REACH_CM, Task
from plant_model.arithmetic import Number
from plant_sim.batch.lanes import fits_a_kernel, targets_of
from plant_sim.batch.rollout import Cohort, Rollouts, cohorts
from plant_sim.plants.base import Family, Plant
from plant_sim.plants.registry import Plants

PULLS = np.linspace(-1, 1, 15)
STEPPED_PULLS = np.linspace(-1, 1, 5)
STRIDE_MIN = 15.0
OUT_OF_REACH = np.array([[0.0, FARTHEST_CM]])


class SteadyLaw(ControlLaw):
    def __init__(self, pull: Number) -> None:
        self._pull = pull

    def initial_state(self, tip: Pair) -> tuple[Number]:
        return (self._pull,)

    def step(self, state: tuple[Number], reading: Reading, target: Pair) -> tuple[Any, Number]:
        return state, state[0]


def reachable_counts(plants: Plants, rig: Rig, tasks: Mapping[int, Task]) -> list[int]:
    """Return how many of its targets the plant of each seed could reach."""
    fans: Iterable[tuple[Sequence[int], NDArray[Any]]]
    if (family := plants.family) and fits_a_kernel(rig):
        fans = (
            (seeds, compiled_fan(family, cohort)) for seeds, cohort in cohorts(family, list(tasks))
        )
    else:
        fans = (([seed], stepped_fan(plants.make, seed, rig)) for seed in tasks)
    return [
        count for seeds, fan in fans for count in _count(fan, targets_of([tasks[s] for s in seeds]))
    ]


def compiled_fan(family: Family, cohort: Cohort) -> NDArray[Any]:
    """Return the twins' tips as (steps, 2, lights, plants)."""
    rollouts = Rollouts(family, SteadyLaw(0.0), 1)
    return rollouts.run(cohort, OUT_OF_REACH, SteadyLaw(PULLS[:, None]), keeps_tips=True).tips_cm


def stepped_fan(make_plant: Callable[[int], Plant], seed: int, rig: Rig) -> Floats:
    """Like `compiled_fan`, for one plant of any kind, and with fewer twins."""
    light, minutes = LightField(rig), rig.step_min * max(round(STRIDE_MIN / rig.step_min), 1)
    tips = np.empty((round(rig.duration_h * 60 / minutes) + 1, 2, len(STEPPED_PULLS), 1))
    for number, pull in enumerate(STEPPED_PULLS.tolist()):
        plant, lit = make_plant(seed), light.shares_for([pull])
        for tip in tips[:, :, number, 0]:
            tip[:] = plant.tip_cm[:2]
            plant.grow(lit, minutes)
    return tips


def _count(fan_cm: NDArray[Any], targets_cm: Floats) -> list[int]:
    """Count each plant's targets that are reachable. They are (plants, targets, 2), or NaN."""
    counts, (x, y) = np.zeros(len(targets_cm), int), fan_cm.swapaxes(0, 1)
    for target_x, target_y in targets_cm.transpose(1, 2, 0):
        level = abs(y - target_y) <= REACH_CM
        left, right = (
            (level & side).any(axis=(0, 1))
            for side in (x <= target_x + REACH_CM, x >= target_x - REACH_CM)
        )
        counts += left & right
    return list(counts.tolist())
