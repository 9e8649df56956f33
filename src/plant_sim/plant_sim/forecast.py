"""Where a running plant's tip will go, as a spread of plausible futures."""

import copy
from collections import deque
from dataclasses import dataclass

import numpy as np

from plant_controller.controller import Controller
from plant_controller.controllers.predictive import Predictive
from plant_controller.steering import Steering
from plant_core.geometry import Floats
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_core.tracks import Track
from plant_model.estimator import Belief, Estimator
from plant_model.history import History
from plant_model.memory import MemoryModel
from plant_sim.plants.fitted import MemoryPlant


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
    if isinstance(controller, Predictive):
        controller.warm_start(deque(history.beliefs(controller.estimator), 1)[0], history.light[-1])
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
    steering = Steering(copy.deepcopy(controller), task, rig)
    belief, start_min = catch_up(model, steering.controller, rig, history)
    time_min = start_min + rig.step_min * np.arange(round(minutes / rig.step_min) + 1)
    tips = np.empty((plants, len(time_min), 2))
    for seed in range(plants):
        plant, its_steering = MemoryPlant(model, seed, belief), copy.deepcopy(steering)
        for step, now in enumerate(time_min.tolist()):
            tips[seed, step] = plant.tip_cm
            plant.grow(its_steering.step(now, plant.tip_cm).command, rig.step_min)
    return Forecast(time_min, tips)
