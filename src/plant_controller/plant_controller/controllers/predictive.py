"""The controller that uses the model with memory: it learns each plant, and plans ahead on it."""

from collections import deque
from pathlib import Path
from typing import Self

from plant_controller.controller import ControlLaw, Controller
from plant_controller.controller_file import ControllerFile
from plant_controller.controllers.detour import MOST_GOALS, Detour
from plant_controller.controllers.mpc import MpcTuning
from plant_controller.controllers.predictive_law import (
    ControllerState,
    Policy,
    PredictiveLaw,
    corrected,
    planned,
    warm_start,
)
from plant_controller.task.goal import Goal, PlantGoal
from plant_controller.task.path import PathGuide
from plant_core.geometry import Point, Shares, relative
from plant_core.light import SHARE_PARTS
from plant_core.observation import Observation, SeenPlant
from plant_core.rig import Rig
from plant_model.dynamics import Posture
from plant_model.estimator import Belief, Estimator
from plant_model.history import History, missed_steps
from plant_model.memory import MemoryModel
from plant_model.model_file import as_damage, read_arrays

KIND = "predictive"
AS_PLANNED = 1.1 / SHARE_PARTS
"""A pull that differs from the plan's by no more than the rounding of shares."""


def memory_of(controller: Controller, model_file: Path | None = None) -> MemoryModel | None:
    """Return the model that a controller carries, or else the one in a model file."""
    if controller.plant_model is not None or model_file is None:
        return controller.plant_model
    arrays = read_arrays(model_file)
    with as_damage(model_file):
        return MemoryModel.among(arrays)


class AxisControl:
    """One plant along one level axis. Places count from that plant's own stem base."""

    def __init__(self, estimator: Estimator, tuning: MpcTuning, plant: int, axis: int) -> None:
        self.plant, self.axis = plant, axis
        self.state: ControllerState | None = None
        self._estimator, self._tuning = estimator, tuning
        self._before_step: tuple[Belief, Posture] | None = None
        self._aim_cm = 0.0

    def served(self, pull: float) -> None:
        """Expect the plant to have got this in the last step, whatever was planned."""
        if self.state and self._before_step and abs(pull - self.state.plan[0]) > AS_PLANNED:
            belief = self._estimator.predict(*self._before_step, pull)
            self.state = self.state._replace(belief=belief)

    def coast(self, pull: float) -> float:
        """Let a step pass under a pull that is not this controller's choice."""
        if self.state:
            self._before_step = corrected(self.state.belief, self._estimator, None)
            self.state = warm_start(self._estimator.predict(*self._before_step, pull), pull)
        return pull

    def steer(self, tip_cm: Point | None, aim_cm: float | None) -> float:
        """Return the wanted pull. Without a tip, it goes on to the last aim."""
        tip = None if tip_cm is None else (tip_cm[2 * self.axis], tip_cm[1])
        if self.state is None:
            if tip is None:
                return 0.0
            self.state = warm_start(self._estimator.first(*tip), 0.0)
        self._aim_cm = self._aim_cm if aim_cm is None else aim_cm
        belief, posture = self._before_step = corrected(self.state.belief, self._estimator, tip)
        state = ControllerState(belief, self.state.plan)
        self.state = planned(state, posture, self._estimator, self._tuning, self._aim_cm)
        return float(self.state.plan[0])


class Predictive(Controller):
    """Each plant has its own filter and plan along each level axis. The light is chosen jointly."""

    uses_stems = False
    """Obstacles bring stems with them."""

    def __init__(self, policy: Policy, rig: Rig) -> None:
        super().__init__(rig)
        self.plant_model = policy.model
        self._estimator = Estimator(policy.model, rig.step_min, policy.noise_scales)
        self._tuning, self._bases_cm = policy.tuning, rig.bases_cm
        self.reset()

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        return cls(Policy.model_validate(file.policy), rig)

    def reset(self) -> None:
        super().reset()
        self.axes = [
            AxisControl(self._estimator, self._tuning, plant, axis)
            for plant in range(len(self.rig.plants))
            for axis in range(self.rig.level_axes)
        ]
        self._detours: dict[int, Detour] = {}
        self._time_min: float | None = None
        self._shares = self.light.even

    def step(self, observation: Observation, goal: Goal) -> Shares:
        lit = self._shares if observation.lit is None else observation.lit
        missed = missed_steps(self._time_min, observation.time_min, self.rig.step_min)
        self._time_min, light, pulls = observation.time_min, self.light, []
        for control in self.axes:
            plant, axis = control.plant, control.axis
            control.served(light.pull(lit, plant, axis))
            # In a gap the light is unknown, and most likely was even or off.
            for _ in range(missed):
                control.coast(light.pull(light.even, plant, axis))
            seen, aim = observation.plants[plant], goal.plants[plant]
            if aim.target_cm is None:
                pulls.append(control.coast(light.pull(light.even, plant, axis)))
            elif seen.tip_cm is None:
                pulls.append(control.steer(None, None))
            else:
                tip_cm = relative(seen.tip_cm, self._bases_cm[plant])
                pulls.append(control.steer(tip_cm, self._aim_cm(control, seen, aim)))
        self._shares = light.shares_for(pulls)
        return self._shares

    def law(self) -> ControlLaw:
        return PredictiveLaw(self._estimator, self._tuning, self.axes[0].state)

    def catch_up(self, history: History) -> None:
        (belief,) = deque(history.beliefs(self._estimator), 1)
        self.axes[0].state = warm_start(belief, history.light[-1])

    def _aim_cm(self, control: AxisControl, seen: SeenPlant, goal: PlantGoal) -> float:
        """Return the target's place along an axis, or a place on the way round the obstacles."""
        assert goal.target_cm is not None
        base_cm, index = self._bases_cm[control.plant], 2 * control.axis
        # Routes are searched in a plane, so in 3D obstacles are only scored.
        if not (goal.obstacles and control.state and self.rig.level_axes == 1):
            return goal.target_cm[index] - base_cm[index]
        if control.plant not in self._detours:
            discs = [
                disc.model_copy(update={"centre_cm": relative(disc.centre_cm, base_cm)})
                for disc in goal.obstacles
            ]
            self._detours[control.plant] = Detour(self._estimator.model, discs, self.rig.step_min)
        later = [point for point in goal.targets_cm if point != goal.target_cm]
        if goal.path_cm:
            later += PathGuide(goal.path_cm).ahead(goal.height_cm, MOST_GOALS)[1:]
            later.sort(key=lambda point: point[1])
        points = [relative(point, base_cm) for point in (goal.target_cm, *later[:MOST_GOALS])]
        stem_cm = None if seen.stem_cm is None else seen.stem_cm - base_cm
        return self._detours[control.plant].aim(control.state.belief.shoot, stem_cm, points)
