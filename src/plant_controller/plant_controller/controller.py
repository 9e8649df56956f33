"""What every controller offers."""

import math

from plant_controller.law import ControlLaw
from plant_controller.task.goal import Goal
from plant_core.geometry import Point, Shares
from plant_core.light import LightField
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_model.prior import Prior


class ControllerError(Exception):
    """A controller gave no usable light for a step. The run goes on, under even light."""


class Controller:
    """Define `step`, or only `decide`. Each of the two has a default that calls the other."""

    steers_to_targets = True
    """If so, the light is even whenever no plant has both a target and a recent tip."""
    uses_stems = True
    """A simulation is quicker for a controller that does not."""
    prior: Prior | None = None
    """A fitted prior that it carries, which also serves for forecasts and alerts."""

    rig = Rig()
    light = LightField(rig)
    _last_shares: Shares | None = None
    _last_target_cm: Point | None = None
    _next_time_min = 0.0

    def __init__(self, rig: Rig) -> None:
        self.rig, self.light = rig, LightField(rig)

    def reset(self) -> None:
        """Forget the past, for a new plant."""
        self._last_shares, self._last_target_cm, self._next_time_min = None, None, 0.0

    def step(self, observation: Observation, goal: Goal) -> Shares:
        """Return each lamp's share of the next step. It is called at every step, tip or no tip."""
        if observation.tip_cm is not None and goal.target_cm is not None:
            self._last_shares = self.decide(observation.tip_cm, goal.target_cm)
            return self._last_shares
        return self.light.even if self._last_shares is None else self._last_shares

    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        """Return the shares for one plant's tip and target. Call it once a step."""
        if not math.isfinite(sum(tip_cm) + sum(target_cm)):
            raise ValueError(
                "decide needs a finite tip and target; call guess for a step without a tip"
            )
        self._last_target_cm = tuple(map(float, target_cm))
        return self._step_alone(tuple(map(float, tip_cm)), None)

    def guess(self, last: Shares) -> Shares:
        """In place of `decide`, for a photo that shows no tip; `last` shone in the last step."""
        return last if self._last_target_cm is None else self._step_alone(None, last)

    def law(self) -> ControlLaw | None:
        """Return this controller, going on from its present state, in a form that compiles."""
        return None

    def use_prior(self, prior: Prior) -> None:
        """Be told of a fitted model of the plant, before the first step."""

    def close(self) -> None:
        """Let go of anything that it holds."""

    def _step_alone(self, tip_cm: Point | None, lit: Shares | None) -> Shares:
        observation = Observation.of_tip(self._next_time_min, tip_cm, lit=lit)
        self._next_time_min += self.rig.step_min
        return self.step(observation, Goal.of_target(self._last_target_cm))
