"""Light that is chosen outside growbox: by the user's own ROS node, or by a Gymnasium agent."""

from plant_controller.controller import Controller, ControllerError
from plant_controller.controllers.plug_in import checked
from plant_controller.task.goal import Goal
from plant_core.geometry import Shares
from plant_core.observation import Observation


class External(Controller):
    """Set `answer` between `Steering.observe` and `Steering.decide`."""

    uses_stems = False
    answer: Shares | None = None

    def step(self, observation: Observation, goal: Goal) -> Shares:
        answer, self.answer = self.answer, None
        if answer is not None:
            self._last_shares = checked(answer, self.rig)
        elif is_answerable(observation, goal):
            raise ControllerError("gave no answer on lights/command in time")
        return self.light.even if self._last_shares is None else self._last_shares


def is_answerable(observation: Observation, goal: Goal) -> bool:
    return observation.tip_cm is not None and goal.target_cm is not None
