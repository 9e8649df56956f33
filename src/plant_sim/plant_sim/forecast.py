"""Where a running plant's tip will go, as a spread of plausible futures."""

import copy
from dataclasses import dataclass

import numpy as np

from plant_controller.controller import Controller
from plant_controller.steering import Steering
from plant_controller.task.goal import Goal
from plant_core.geometry import Floats
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_core.tracks import Track
from plant_model import Forecaster
from plant_model.history import samples
from plant_model.model import Model
from plant_model.prior import Prior
from plant_sim.plants.registry import plants_of
from plant_sim.simulation import Simulation, cycle


@dataclass(frozen=True)
class Forecast:
    time_min: Floats
    tip_cm: Floats
    """Shape (plants, steps, 2)."""


class RunSoFar:
    """What a forecaster, and a copy of the run's controller, have made of its steps."""

    def __init__(self, prior: Prior, controller: Controller, rig: Rig) -> None:
        self.forecaster, self.controller = Forecaster(rig, prior), copy.deepcopy(controller)
        self.controller.reset()
        self.time_min, self._frames, self._rig = 0.0, 0, rig

    def follow(self, track: Track) -> None:
        """Take in whatever is new in the run's track."""
        for time_min, tip_cm, lit, frame in samples(track, self._rig, first=self._frames):
            self.forecaster.observe(time_min, tip_cm, lit)
            self.controller.step(
                Observation.of_tip(time_min, tip_cm, lit=lit), Goal.of_target(None)
            )
            self.time_min, self._frames = time_min, frame + 1

    @property
    def rig(self) -> Rig:
        """That of a run which begins where this one has got to."""
        return self._rig.model_copy(
            update={"duration_h": self._rig.duration_h - self.time_min / 60}
        )


def forecast(so_far: RunSoFar, task: Task, minutes: float = 360.0, plants: int = 10) -> Forecast:
    """Steer plants that would have done as this one did through what is left of a task."""
    rig, forecaster = so_far.rig, so_far.forecaster
    time_min = so_far.time_min + rig.step_min * np.arange(round(minutes / rig.step_min) + 1)
    make_plant = plants_of(Model(None, forecaster.prior), rig, forecaster).make
    tips = np.empty((plants, len(time_min), 2))
    for seed in range(plants):
        steering = Steering(copy.deepcopy(so_far.controller), task, rig, is_under_way=True)
        simulation = Simulation([make_plant(seed)], rig, seed, 0, False)
        tips[seed] = [seen.tip_cm for _ in time_min for seen, _ in cycle(simulation, steering)]
    return Forecast(time_min, tips)
