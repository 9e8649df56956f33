"""The controller that uses the model with memory: it learns its plant, and plans ahead on it."""

from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from plant_controller.controller import Controller, require_finite
from plant_controller.controller_file import ControllerFile
from plant_controller.controllers import mpc
from plant_controller.controllers.mpc import MpcTuning
from plant_core.geometry import Point, Shares
from plant_core.rig import Rig
from plant_core.tasks import Frozen
from plant_model.arithmetic import Number
from plant_model.dynamics import Posture
from plant_model.estimator import Belief, Estimator, NoiseScales
from plant_model.memory import MemoryModel
from plant_model.model_file import as_damage, read_arrays

KIND = "predictive"
NOISE_SCALE_KEYS = ("tip", "jitter", "haste", "drift", "sway", "wander")
TUNING_KEYS = ("stride", "calm", "sway", "boldness")
"""What a controller file calls the fields of NoiseScales and of MpcTuning, in their order."""

Factor = Annotated[float, Field(gt=0, le=100)]


class Policy(Frozen):
    """A controller file's policy of the kind `predictive`."""

    trust: dict[str, Factor]
    style: dict[str, Factor]
    model: MemoryModel

    @classmethod
    def of(cls, model: MemoryModel, noise_scales: NoiseScales, tuning: MpcTuning) -> Self:
        trust = dict(zip(NOISE_SCALE_KEYS, noise_scales, strict=True))
        return cls(trust=trust, style=dict(zip(TUNING_KEYS, tuning, strict=True)), model=model)

    @property
    def noise_scales(self) -> NoiseScales:
        return NoiseScales._make(self.trust[key] for key in NOISE_SCALE_KEYS)

    @property
    def tuning(self) -> MpcTuning:
        return MpcTuning._make(self.style[key] for key in TUNING_KEYS)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (set(self.trust), set(self.style)) != (set(NOISE_SCALE_KEYS), set(TUNING_KEYS)):
            raise ValueError("the tuning is incomplete")
        return self


class ControllerState(NamedTuple):
    """All that the controller carries from one step to the next."""

    belief: Belief
    """About the plant at the coming photo."""
    plan: list[Number]


def initial_state(estimator: Estimator, x: Number, y: Number) -> ControllerState:
    return ControllerState(estimator.first(x, y), [0.0] * mpc.MOVES)


def steer(
    mind: ControllerState,
    estimator: Estimator,
    style: MpcTuning,
    x: Number,
    y: Number,
    aim_x: Number,
) -> ControllerState:
    """Take in a tip and choose the light, which is the plan's first move."""
    return _act(*_corrected(mind, estimator, x, y), estimator, style, aim_x)


def _corrected(
    mind: ControllerState, estimator: Estimator, x: Number, y: Number
) -> tuple[ControllerState, Posture]:
    posture = estimator.model.curves.posture(mind.belief.shoot)
    belief = estimator.correct(mind.belief, posture, x, y)
    posture = posture._replace(
        reach_cm=posture.reach_cm * belief.shoot.reach / mind.belief.shoot.reach,
        rate=posture.rate * belief.shoot.response_rate / mind.belief.shoot.response_rate,
    )
    return ControllerState(belief, mind.plan), posture


def _act(
    mind: ControllerState, posture: Posture, estimator: Estimator, style: MpcTuning, aim_x: Number
) -> ControllerState:
    plan = mpc.improve(mind.plan, mind.belief.shoot, posture, aim_x, style, estimator.step_min)
    return ControllerState(estimator.predict(mind.belief, posture, plan[0]), plan)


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
        self.estimator = Estimator(policy.model, rig.step_min, policy.noise_scales)
        self.style = policy.tuning
        self.mind: ControllerState | None = None
        self._sides = rig.sides
        self._aim_x = 0.0
        self._before_step: tuple[Belief, Posture] | None = None

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        return cls(Policy.model_validate(file.policy), rig)

    def reset(self) -> None:
        self.mind = self._before_step = None

    def warm_start(self, belief: Belief, light: float) -> None:
        """Take over a plant that is under way."""
        self.mind, self._before_step = ControllerState(belief, [light] * mpc.MOVES), None

    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        require_finite(tip_cm, target_cm)
        x, y = map(float, tip_cm)
        mind = self.mind or initial_state(self.estimator, x, y)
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
            self.warm_start(self.estimator.predict(belief, posture, light), light)
            self._before_step = belief, posture

    def _choose(self, mind: ControllerState, posture: Posture) -> Shares:
        self._before_step = mind.belief, posture
        self.mind = _act(mind, posture, self.estimator, self.style, self._aim_x)
        return self._shares(self.mind.plan[0])

    def _shares(self, light: float) -> Shares:
        right = round((1 + light) / 2, 3)
        shares = zip(self._sides, (round(1 - right, 3), right), strict=True)
        return {lamp: share for lamp, share in shares if share}
