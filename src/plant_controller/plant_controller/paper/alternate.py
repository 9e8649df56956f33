"""The paper's open loop."""

from plant_controller.controller import Controller
from plant_controller.task.goal import Goal
from plant_core.geometry import Shares
from plant_core.observation import Observation
from plant_core.rig import Rig

PHASE_MIN = 360.0


class Alternate(Controller):
    """Swap sides every six hours whatever the plant does, to collect data for a model."""

    steers_to_targets = uses_stems = False

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._sides = rig.sides

    def step(self, observation: Observation, goal: Goal) -> Shares:
        # The middle of the step picks the phase, so a slightly early photo changes nothing.
        phase = int((observation.time_min + self.rig.step_min / 2) // PHASE_MIN)
        return {self._sides[phase % 2]: 1.0}
