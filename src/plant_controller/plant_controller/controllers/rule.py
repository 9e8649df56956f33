"""The simplest controller: light the side that the target is on."""

import math
from typing import Any

from plant_controller.controller import Controller
from plant_controller.law import ControlLaw, Pair, Reading
from plant_controller.task.goal import Goal
from plant_core.geometry import Point, Shares, level, relative
from plant_core.light import Pull
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_model.arithmetic import Number, where


class Rule(Controller):
    uses_stems = False

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._no_pull = (0.0,) * self.rig.level_axes
        self._pulls = [self._no_pull] * len(self.rig.plants)
        self._shares = self.light.even

    def step(self, observation: Observation, goal: Goal) -> Shares:
        """A plant whose tip is not seen keeps the pull that it had."""
        pulls = self._pulls.copy()
        for number, (seen, aim) in enumerate(zip(observation.plants, goal.plants, strict=True)):
            if aim.target_cm is None:
                pulls[number] = self._no_pull
            elif seen.tip_cm is not None:
                pulls[number] = _towards(aim.target_cm, seen.tip_cm)
        if pulls != self._pulls:
            self._pulls, self._shares = pulls, self.light.shares_for(*pulls)
        return self._shares.copy()

    def law(self) -> ControlLaw:
        return RuleLaw()


class RuleLaw(ControlLaw):
    """Its state is the last pull."""

    def initial_state(self, tip: Pair) -> tuple[Number]:
        return (0.0,)

    def step(self, state: tuple[Number], reading: Reading, target: Pair) -> tuple[Any, Number]:
        pull = where(reading.is_seen, where(target[0] > reading.tip[0], 1.0, -1.0), state[0])
        return (pull,), pull


def _towards(target_cm: Point, tip_cm: Point) -> Pull:
    """Return a full pull. Right under the target it is to the left, as in the paper."""
    way = level(relative(target_cm, tip_cm))
    if distance := math.hypot(*way):
        return tuple([cm / distance for cm in way])
    return -1.0, *way[1:]
