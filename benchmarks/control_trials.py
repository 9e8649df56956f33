"""Single plants with obstacles or faults, for control.py."""

import math

import numpy as np

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.geometry import distance_to_line
from plant_core.rig import Rig
from plant_core.tasks import REACH_CM, Obstacle, Target, Task
from plant_sim.simulation import episode

RIG = Rig()
WATCHED_MIN = 240


def random_targets(seed):
    rng = np.random.default_rng([seed, 31])
    heights = np.array([5.0, 8.0, 11.0, 14.0]) + rng.uniform(-0.5, 0.5, 4)
    return Task.through(*zip(heights * rng.uniform(-0.5, 0.5, 4), heights, strict=True))


def random_layout(seed):
    """Return a target, and a disc beneath it where a tip that made straight for it would pass."""
    rng = np.random.default_rng([seed, 32])
    y = rng.uniform(11, 15)
    x, height = rng.uniform(-0.35, 0.35) * y, rng.uniform(0.3, 0.6) * y
    across = np.clip(x, -0.6 * height, 0.6 * height) + rng.uniform(-0.3, 0.3)
    disc = Obstacle(centre_cm=(across, height), radius_cm=rng.uniform(0.5, 1))
    return Task(targets=(Target(point_cm=(x, y)),), obstacles=(disc,))


def clear_of(controller, bean, task, seed):
    """Return whether the true stem stayed clear, and whether the target was reached."""
    steering, (disc,) = Steering(load(controller), task, RIG), task.obstacles
    moments = episode(bean, steering, seed, with_stems=True)
    nearest = min(distance_to_line(disc.centre_cm, bean.outline_cm) for _ in moments)
    return nearest > disc.radius_cm, steering.scores().reached == 1


def watched(controller, model, plant, seed):
    """Yield each step's time and alerts."""
    steering = Steering(load(controller), random_targets(seed), RIG, model=model)
    return ((moment.time_min, steering.alerts()) for moment in episode(plant, steering, seed))


def false_alarm(controller, model, family, seed):
    return any(alerts for _, alerts in watched(controller, model, family(seed, RIG), seed))


class InFaultyBox:
    """A plant whose lamp dies, beside a twin that gets all the light that was asked for."""

    def __init__(self, family, seed, lamp, from_min):
        self._plant, self._twin = family(seed, RIG), family(seed, RIG)
        self._lamp, self._left_min = lamp, from_min

    @property
    def tip_cm(self):
        return self._plant.tip_cm

    @property
    def difference_cm(self):
        return abs(self._plant.tip_cm[0] - self._twin.tip_cm[0])

    def grow(self, lit, minutes):
        self._twin.grow(lit, minutes)
        self._plant.grow(lit | {self._lamp: 0.0} if self._left_min <= 0 else lit, minutes)
        self._left_min -= minutes


def dead_lamp(controller, model, family, seed):
    """Return the minutes to the right alert, from when the lamp would have moved the tip by
    3.2 and by 10 mm; NaN if the run ends first. One lamp in five is dead from the start."""
    rng = np.random.default_rng([seed, 33])
    lamp = RIG.lamp_names[rng.integers(2)]
    plant = InFaultyBox(family, seed, lamp, rng.uniform(0, 2400) * (rng.random() > 0.2))
    due, flagged = np.full(2, math.inf), math.inf
    for now, alerts in watched(controller, model, plant, seed):
        due = np.where(plant.difference_cm > np.array([REACH_CM, 1.0]), due.clip(max=now), due)
        if any(f"{lamp} lamp" in alert for alert in alerts):
            flagged = min(flagged, now)
        if now > due[-1] + WATCHED_MIN:
            break
    judged = np.isfinite(due) & ((now >= due + 120) | (flagged <= now))
    return np.where(judged, flagged - np.nan_to_num(due, posinf=0), np.nan)


class Wilting:
    """A plant whose tip sinks by a tenth of its height an hour."""

    def __init__(self, plant, from_min):
        self._plant, self.wilted_min = plant, -from_min

    @property
    def tip_cm(self):
        x, y = self._plant.tip_cm
        return x, y * math.exp(-max(self.wilted_min, 0) / 600)

    def grow(self, lit, minutes):
        self._plant.grow(lit, minutes)
        self.wilted_min += minutes


def wilting(controller, model, family, seed):
    """Return the minutes from the start of wilting to its alert."""
    plant = Wilting(family(seed, RIG), np.random.default_rng([seed, 34]).uniform(720, 2000))
    for _, alerts in watched(controller, model, plant, seed):
        if any("wilted" in alert for alert in alerts):
            return plant.wilted_min
    return math.inf
