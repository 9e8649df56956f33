"""Model-predictive control of one plant along one level axis, on an extended Kalman filter."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from plant_controller.controller import Pair
from plant_controller.controllers import mpc
from plant_controller.controllers.mpc import MpcTuning
from plant_core.tasks import Frozen
from plant_model.arithmetic import Number
from plant_model.dynamics import Posture
from plant_model.estimator import Belief, Estimator, NoiseScales
from plant_model.memory import MemoryModel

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
    plan: tuple[Number, ...]
    """The pull in each move of the horizon."""


def warm_start(belief: Belief, pull: Number) -> ControllerState:
    return ControllerState(belief, (pull,) * mpc.MOVES)


def corrected(belief: Belief, estimator: Estimator, tip: Pair | None) -> tuple[Belief, Posture]:
    """Take in a tip, if there is one."""
    before, posture = belief.shoot, estimator.model.curves.posture(belief.shoot)
    if tip is None:
        return belief, posture
    belief = estimator.correct(belief, posture, *tip)
    return belief, posture._replace(
        reach_cm=posture.reach_cm * belief.shoot.reach / before.reach,
        rate=posture.rate * belief.shoot.response_rate / before.response_rate,
    )


def planned(
    state: ControllerState, posture: Posture, estimator: Estimator, tuning: MpcTuning, aim: Number
) -> ControllerState:
    """Improve the plan, and expect the plant to get its first move."""
    plan = mpc.improve(state.plan, state.belief.shoot, posture, aim, tuning, estimator.step_min)
    return ControllerState(estimator.predict(state.belief, posture, plan[0]), tuple(plan))


LawState = tuple[NoiseScales, MpcTuning, ControllerState]


class PredictiveLaw:
    """The tuning is part of the state, so that one kernel serves all candidates of an evolution."""

    def __init__(
        self, estimator: Estimator, tuning: MpcTuning, state: ControllerState | None = None
    ) -> None:
        self._estimator, self._state = estimator, state
        self.noise_scales, self.tuning = estimator.noise_scales, tuning

    def initial_state(self, tip: Pair) -> LawState:
        state = self._state or warm_start(self._estimator.first(*tip), 0.0)
        return self.noise_scales, self.tuning, state

    def step(self, state: LawState, tip: Pair, target: Pair) -> tuple[LawState, Number]:
        noise_scales, tuning, (belief, plan) = state
        estimator = Estimator(self._estimator.model, self._estimator.step_min, noise_scales)
        belief, posture = corrected(belief, estimator, tip)
        after = planned(ControllerState(belief, plan), posture, estimator, tuning, target[0])
        return (noise_scales, tuning, after), after.plan[0]
