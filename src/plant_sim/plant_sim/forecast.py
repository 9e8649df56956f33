"""Where a running plant's tip will go, as a spread of plausible futures."""

import copy
from collections import deque
from dataclasses import dataclass

import numpy as np

from plant_controller.controller import Controller
from plant_controller.steering import Steering
from plant_core.geometry import Floats
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_core.tracks import Track
from plant_model.estimator import Belief, Estimator
from plant_model.history import History
from plant_model.memory import MemoryModel
from plant_sim.plants.fitted import MemoryPlant
from plant_sim.simulation import Simulation, cycle


@dataclass(frozen=True)
class Forecast:
    time_min: Floats
    tip_cm: Floats
    """Shape (plants, steps, 2)."""


def catch_up(
    model: MemoryModel, controller: Controller, rig: Rig, track: Track | None
) -> tuple[Belief | None, float]:
    """Bring a controller to the end of a run; return what is known of its plant, and when."""
    controller.reset()
    if track is None or not np.isfinite(track.tip_cm).all(axis=1).any():
        return None, 0.0
    history = History.of(track, rig, rig.step_min)
    controller.catch_up(history)
    belief = deque(history.beliefs(Estimator(model, rig.step_min)), 1)[0]
    return belief, float(history.time_min[-1])


def forecast(
    model: MemoryModel,
    controller: Controller,
    rig: Rig,
    task: Task,
    history: Track,
    minutes: float = 360.0,
    plants: int = 20,
) -> Forecast:
    """Steer plants that would have done as `history` did through what is left of a task."""
    controller = copy.deepcopy(controller)
    belief, start_min = catch_up(model, controller, rig, history)
    time_min = start_min + rig.step_min * np.arange(round(minutes / rig.step_min) + 1)
    tips = np.empty((plants, len(time_min), 2))
    for seed in range(plants):
        steering = Steering(
            copy.deepcopy(controller), task, rest_of(rig, start_min), is_under_way=True
        )
        simulation = Simulation([MemoryPlant(model, seed, belief, rig)], rig, seed, 0, False)
        tips[seed] = [seen.tip_cm for _ in time_min for seen, _ in cycle(simulation, steering)]
    return Forecast(time_min, tips)


def rest_of(rig: Rig, start_min: float) -> Rig:
    """Return the rig of a run that begins where one has got to."""
    return rig.model_copy(update={"duration_h": rig.duration_h - start_min / 60})
