"""Model-predictive control on an extended Kalman filter, for one plant and level axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from plant_controller.controllers import mpc
from plant_controller.controllers.detour import DIRECT, Detour, Route
from plant_controller.controllers.mpc import MpcTuning
from plant_controller.law import ControlLaw, Navigator, Pair, Reading
from plant_core.tasks import Obstacle
from plant_model.arithmetic import Number
from plant_model.dynamics import LENGTH
from plant_model.estimator import Belief, Estimator, FilterTuning
from plant_model.prior import Prior


class AdaptiveTuning(NamedTuple):
    """Its defaults are the start of evolution."""

    filter: FilterTuning = FilterTuning(jitter_min=15.0)
    mpc: MpcTuning = MpcTuning()


class AdaptiveState(NamedTuple):
    tuning: AdaptiveTuning
    belief: Belief
    plan: tuple[Number, ...]
    """The pull in each move of the horizon."""
    route: Route


@dataclass(frozen=True)
class AdaptiveLaw(ControlLaw):
    prior: Prior
    tuning: AdaptiveTuning
    step_min: float

    def initial_state(self, tip: Pair) -> AdaptiveState:
        belief = Estimator(self.tuning.filter).first(self.prior.widened(), *tip)
        return AdaptiveState(self.tuning, belief, (0.0,) * mpc.MOVES, DIRECT)

    def step(
        self, state: AdaptiveState, reading: Reading, target: Pair
    ) -> tuple[AdaptiveState, Number]:
        estimator, minutes = Estimator(state.tuning.filter), self.step_min
        belief = estimator.predict(state.belief, reading.served, minutes)
        innovations = estimator.innovations(belief, *reading.tip)
        belief = estimator.correct(belief, innovations, minutes, reading.is_seen)
        aim = state.route.aim(belief.shoot.upward[LENGTH], target[0])
        plan = mpc.improve(
            state.plan, belief.shoot, estimator.persistence, aim, state.tuning.mpc, minutes
        )
        return AdaptiveState(state.tuning, belief, plan, state.route), plan[0]

    def navigator(self, obstacles: Sequence[Obstacle]) -> Navigator:
        return Detour(self.prior, obstacles)
