"""Single plants with obstacles or faults, for control.py."""

import math

import numpy as np

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.geometry import distance_to_line
from plant_core.rig import Rig
from plant_core.tasks import Obstacle, Target, Task
from plant_model.prior import built_in_prior
from plant_sim.plants.registry import plants_named
from plant_sim.simulation import episode

RIG = Rig()
LEAST_SHOWN_MIN = 180
STEERING = "adaptive", "rule", "alternate"


def random_layout(seed):
    """Return a target, and a disc beneath it where a tip that made straight for it would pass."""
    rng = np.random.default_rng([seed, 32])
    y = rng.uniform(11, 15)
    x, height = rng.uniform(-0.2, 0.2) * y, rng.uniform(0.3, 0.6) * y
    across = np.clip(x, -0.6 * height, 0.6 * height) + rng.uniform(-0.3, 0.3)
    disc = Obstacle(centre_cm=(across, height), radius_cm=rng.uniform(0.5, 1))
    return Task(targets=(Target(point_cm=(x, y)),), obstacles=(disc,))


def clear_of(controller, family, task, seed):
    """Return whether the true stem stayed clear, and whether the target was reached."""
    plant, (disc,) = plants_named(family, RIG).make(seed), task.obstacles
    steering = Steering(load(controller), task, RIG)
    moments = episode(plant, steering, seed, with_stems=True)
    nearest = min(distance_to_line(disc.centre_cm, plant.outline_cm) for _ in moments)
    return nearest > disc.radius_cm, steering.scores().reached == 1


class Faulty:
    """A plant to which something happens after a while: `left`, `right`, `swapped` or `wilted`.

    A named lamp dies. A wilting tip sinks by a tenth of its height an hour.
    """

    def __init__(self, plant, fault, from_min):
        self._plant, self._fault, self.since_min = plant, fault, -from_min
        self.denied_min = 0.0

    @property
    def tip_cm(self):
        x, y = self._plant.tip_cm
        return x, y * math.exp(-max(self.since_min, 0) / 600 * (self._fault == "wilted"))

    def grow(self, lit, minutes):
        if self.since_min >= 0 and self._fault == "swapped":
            lit = {"left": lit.get("right", 0.0), "right": lit.get("left", 0.0)}
        self._plant.grow(lit | {self._fault: 0.0} if self.since_min >= 0 else lit, minutes)
        self.denied_min += (self.since_min >= 0) * lit.get(self._fault, 0.0) * minutes
        self.since_min += minutes


def watched(family, seed, fault="", from_min=math.inf, prior=None):
    """Return the plant, its steering and its steps. The controllers take turns by seed."""
    plants = plants_named(family, RIG)
    plant = Faulty(plants.make(seed), fault, from_min)
    steering = Steering(load(STEERING[seed % len(STEERING)]), plants.task(seed), RIG, prior=prior)
    return plant, steering, episode(plant, steering, seed)


def false_alarm(family, seed):
    _, steering, moments = watched(family, seed, prior=built_in_prior())
    return any(steering.alerts() for _ in moments)


def minutes_to_name(family, seed, fault, from_start):
    """Return how long after a fault an alert named it, or infinity if none did.

    It is NaN if a dead lamp went unnamed and was hardly asked for, or if the run ended first.
    """
    from_min = 0 if from_start else np.random.default_rng([seed, 33]).uniform(360, 1800)
    plant, steering, moments = watched(family, seed, fault, from_min, built_in_prior())
    words = f"not answering the {fault} lamp" if fault in RIG.lamp_names else fault
    for _ in moments:
        if plant.since_min > 0 and any(words in alert for alert in steering.alerts()):
            return plant.since_min
    shown_min = plant.denied_min if fault in RIG.lamp_names else plant.since_min
    return math.inf if shown_min > LEAST_SHOWN_MIN else math.nan
