"""The controller that uses the model with memory: it learns its plant, and plans ahead on it."""

from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from plant_controller import planning
from plant_controller.arithmetic import Number
from plant_controller.base import Controller, require_finite
from plant_controller.controller_file import ControllerFile
from plant_controller.dynamics import Posture
from plant_controller.estimator import Belief, Estimator, Trust
from plant_controller.memory import MemoryModel
from plant_controller.model_file import as_damage, read_arrays
from plant_controller.planning import Style
from plant_core.geometry import Point, Shares
from plant_core.rig import Rig
from plant_core.tasks import Frozen

KIND = "predictive"

Factor = Annotated[float, Field(gt=0, le=100)]


class Policy(Frozen):
    """A controller file's policy of the kind `predictive`."""

    trust: dict[str, Factor]
    style: dict[str, Factor]
    model: MemoryModel

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (set(self.trust), set(self.style)) != (set(Trust._fields), set(Style._fields)):
            raise ValueError("the tuning is incomplete")
        return self


class Mind(NamedTuple):
    """All that the controller carries from one step to the next."""

    belief: Belief
    """About the plant at the coming photo."""
    plan: list[Number]


def awaken(estimator: Estimator, x: Number, y: Number) -> Mind:
    return Mind(estimator.first(x, y), [0.0] * planning.MOVES)


def steer(
    mind: Mind, estimator: Estimator, style: Style, x: Number, y: Number, aim_x: Number
) -> Mind:
    """Take in a tip and choose the light, which is the plan's first move."""
    return _act(*_corrected(mind, estimator, x, y), estimator, style, aim_x)


def _corrected(mind: Mind, estimator: Estimator, x: Number, y: Number) -> tuple[Mind, Posture]:
    posture = estimator.model.curves.posture(mind.belief.shoot)
    belief = estimator.correct(mind.belief, posture, x, y)
    posture = posture._replace(
        reach_cm=posture.reach_cm * belief.shoot.reach / mind.belief.shoot.reach,
        rate=posture.rate * belief.shoot.tempo / mind.belief.shoot.tempo,
    )
    return Mind(belief, mind.plan), posture


def _act(mind: Mind, posture: Posture, estimator: Estimator, style: Style, aim_x: Number) -> Mind:
    plan = planning.improve(mind.plan, mind.belief.shoot, posture, aim_x, style, estimator.step_min)
    return Mind(estimator.predict(mind.belief, posture, plan[0]), plan)


def light_of(lit: Shares, sides: tuple[str, str]) -> float:
    return lit.get(sides[1], 0.0) - lit.get(sides[0], 0.0)


def memory_of(controller: Controller, model_file: Path | None = None) -> MemoryModel | None:
    """Return the model that a controller carries, or else the one in a model file."""
    if isinstance(controller, Predictive):
        return controller.model
    if model_file is None:
        return None
    arrays = read_arrays(model_file)
    with as_damage(model_file):
        return MemoryModel.among(arrays)


class Predictive(Controller):
    def __init__(self, policy: Policy, rig: Rig) -> None:
        self.model = policy.model
        self.estimator = Estimator(policy.model, rig.step_min, Trust(**policy.trust))
        self.style = Style(**policy.style)
        self.mind: Mind | None = None
        self._sides = rig.sides
        self._aim_x = 0.0
        self._before_step: tuple[Belief, Posture] | None = None

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        return cls(Policy.model_validate(file.policy), rig)

    def reset(self) -> None:
        self.mind = self._before_step = None

    def carry_on(self, belief: Belief, light: float) -> None:
        """Take over a plant that is under way."""
        self.mind, self._before_step = Mind(belief, [light] * planning.MOVES), None

    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        require_finite(tip_cm, target_cm)
        x, y = map(float, tip_cm)
        mind = self.mind or awaken(self.estimator, x, y)
        self._aim_x = float(target_cm[0])
        return self._choose(*_corrected(mind, self.estimator, x, y))

    def guess(self, last: Shares) -> Shares:
        if self.mind is None:
            return last
        return self._choose(self.mind, self.model.curves.posture(self.mind.belief.shoot))

    def served(self, lit: Shares) -> None:
        if self.mind is not None and self._before_step is not None:
            belief = self.estimator.predict(*self._before_step, light_of(lit, self._sides))
            self.mind = self.mind._replace(belief=belief)

    def skip(self, lit: Shares) -> None:
        if self.mind is not None:
            belief, light = self.mind.belief, light_of(lit, self._sides)
            posture = self.model.curves.posture(belief.shoot)
            self.carry_on(self.estimator.predict(belief, posture, light), light)
            self._before_step = belief, posture

    def _choose(self, mind: Mind, posture: Posture) -> Shares:
        self._before_step = mind.belief, posture
        self.mind = _act(mind, posture, self.estimator, self.style, self._aim_x)
        return self._shares(self.mind.plan[0])

    def _shares(self, light: float) -> Shares:
        right = round((1 + light) / 2, 3)
        shares = zip(self._sides, (round(1 - right, 3), right), strict=True)
        return {lamp: share for lamp, share in shares if share}
