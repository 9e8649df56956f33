"""A controller that runs a control law for each plant and level axis."""

import math
from typing import Any

import numpy as np

from plant_controller.controller import Controller
from plant_controller.law import (
    FIRST_REVIEWS,
    REVIEW_MIN,
    ControlLaw,
    Navigator,
    Pair,
    Reading,
    UnderWay,
)
from plant_controller.task.goal import Goal, PlantGoal
from plant_controller.task.path import PathGuide
from plant_core.geometry import Point, Shares, relative
from plant_core.observation import Observation, SeenPlant
from plant_core.rig import Rig

MOST_MISSED_STEPS = 500
MOST_GOALS = 8
"""A route looks no farther ahead."""


class AxisControl:
    """One plant along one level axis. Places count from that plant's own stem base."""

    def __init__(self, law: ControlLaw, base_cm: Point, axis: int, step_min: float) -> None:
        self.state: Any = None
        self._law, self._base_cm, self._axis, self._step_min = law, base_cm, axis, step_min
        self._tip: Pair = (0.0, 0.0)
        self._navigator: Navigator | None = None
        self._reviews, self._since_review_min = 0, 0.0

    def step(self, seen: SeenPlant, goal: PlantGoal, served: float) -> float:
        """Return the wanted pull. Without a target, the law only keeps up with the plant."""
        if seen.tip_cm is not None:
            self._tip = self._view(seen.tip_cm)
            self.state = self.state or self._law.initial_state(self._tip)
        if self.state is None:
            return 0.0
        target = self._tip if goal.target_cm is None else self._view(goal.target_cm)
        reading = Reading(self._tip, float(seen.tip_cm is not None), served)
        self.state, pull = self._law.step(self.state, reading, target)
        if not math.isfinite(pull):
            self.state = None
            return 0.0
        # Routes are searched in a plane, so in 3D obstacles are only scored.
        if goal.obstacles and goal.target_cm and len(self._base_cm) == 2:
            self._navigate(seen, goal)
        return float(pull)

    def _view(self, point_cm: Point) -> Pair:
        place = 2 * self._axis
        return point_cm[place] - self._base_cm[place], point_cm[1]

    def _navigate(self, seen: SeenPlant, goal: PlantGoal) -> None:
        self._since_review_min += self._step_min
        if self._reviews >= FIRST_REVIEWS and self._since_review_min < REVIEW_MIN:
            return
        self._reviews, self._since_review_min = self._reviews + 1, 0.0
        self._navigator = self._navigator or self._law.navigator(
            [
                d.model_copy(update={"centre_cm": relative(d.centre_cm, self._base_cm)})
                for d in goal.obstacles
            ]
        )
        if self._navigator:
            later = [point for point in goal.targets_cm if point != goal.target_cm]
            if goal.path_cm:
                later += PathGuide(goal.path_cm).ahead(goal.height_cm, MOST_GOALS)[1:]
                later.sort(key=lambda point: point[1])
            goals_cm = np.array([[goal.target_cm, *later][:MOST_GOALS]]) - self._base_cm
            stems_cm = None if seen.stem_cm is None else seen.stem_cm[None] - self._base_cm
            self.state = self._navigator.review(self.state, goals_cm, stems_cm)


class AxisWise(Controller):
    """The light is chosen jointly, to come nearest to the pulls that are wanted."""

    uses_stems = False
    """Obstacles bring stems with them."""

    def __init__(self, rig: Rig, law: ControlLaw) -> None:
        super().__init__(rig)
        self._law = law
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._controls = {
            (plant, axis): AxisControl(self._law, base_cm, axis, self.rig.step_min)
            for plant, base_cm in enumerate(self.rig.bases_cm)
            for axis in range(self.rig.level_axes)
        }
        self._time_min: float | None = None
        self._shares = self.light.even

    def step(self, observation: Observation, goal: Goal) -> Shares:
        light, pulls = self.light, []
        passed_min = observation.time_min - (
            observation.time_min if self._time_min is None else self._time_min
        )
        missed = min(round(passed_min / self.rig.step_min) - 1, MOST_MISSED_STEPS)
        lit = self._shares if observation.lit is None else observation.lit
        for (plant, axis), control in self._controls.items():
            served, even = light.pull(lit, plant, axis), light.pull(light.even, plant, axis)
            for _ in range(missed):
                control.step(SeenPlant(""), PlantGoal(None), served)
                # In a gap the light is unknown, and most likely was even or off.
                served = even if observation.lit is None else served
            aim = goal.plants[plant]
            pull = control.step(observation.plants[plant], aim, served)
            pulls.append(even if aim.target_cm is None else pull)
        self._time_min, self._shares = observation.time_min, light.shares_for(pulls)
        return self._shares

    def law(self) -> ControlLaw:
        state = self._controls[0, 0].state
        return self._law if state is None else UnderWay(self._law, state)
