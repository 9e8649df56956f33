"""Each kind of controller as a function on a list of numbers, which is what a kernel carries."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from plant_controller.controller import Controller, Rule, lies_right
from plant_controller.controllers import mpc, predictive
from plant_controller.controllers.mpc import MpcTuning
from plant_controller.controllers.predictive import ControllerState, Predictive
from plant_controller.paper import network
from plant_core.errors import GrowboxError
from plant_model.arithmetic import Number
from plant_model.dynamics import Shoot
from plant_model.estimator import SIDEWAYS, UPWARD, Belief, Estimator, Matrix, NoiseScales
from plant_model.memory import MemoryModel

Pair = tuple[Number, Number]


class BatchController(Protocol):
    def first(self, tip: Pair) -> list[Number]:
        """Return what the controller has in mind before it decides on its first tip."""

    def decide(self, held: list[Number], tip: Pair, target: Pair) -> tuple[list[Number], Number]:
        """Return what it has in mind next, and the light from -1 (left) to 1 (right)."""


def unpack(kind: Any, numbers: Iterator[Number]) -> Any:
    """Return a named tuple of the next numbers."""
    return kind._make(next(numbers) for _ in kind._fields)


def in_batches(controller: Controller) -> BatchController:
    if isinstance(controller, Predictive):
        estimator = controller.estimator
        tuning = [*estimator.noise_scales, *controller.style]
        return BatchPredictive(estimator.model, estimator.step_min, tuning, controller.mind)
    if isinstance(controller, network.NetworkController):
        return BatchNetwork(controller)
    if isinstance(controller, Rule):
        return BatchRule()
    raise GrowboxError("this controller does not steer to targets; give rule or a controller file")


class BatchRule:
    def first(self, tip: Pair) -> list[Number]:
        return []

    def decide(self, held: list[Number], tip: Pair, target: Pair) -> tuple[list[Number], Number]:
        return [], 2.0 * lies_right(tip[0], target[0]) - 1


class BatchNetwork:
    def __init__(self, controller: network.NetworkController) -> None:
        self._network, self._values = controller.network, controller.values

    def first(self, tip: Pair) -> list[Number]:
        return list(self._values)

    def decide(self, held: list[Number], tip: Pair, target: Pair) -> tuple[list[Number], Number]:
        links, after = np.array(self._network.links, network.LINK), held.copy()
        network.sense(held, self._network.scaling.singles(), *tip, *target)
        network.activate(held, after, *network.wire(np.arange(network.INPUTS, len(held)), links))
        return after, 2.0 * network.lights_right(after) - 1


class BatchPredictive:
    """The tuning is carried too, so that one kernel serves every candidate of an evolution."""

    def __init__(
        self,
        model: MemoryModel,
        step_min: float,
        tuning: Sequence[Number],
        mind: ControllerState | None = None,
    ) -> None:
        self._model, self._step_min, self._mind = model, step_min, mind
        self.tuning = tuning
        """The fields of Trust, then those of Style."""

    def first(self, tip: Pair) -> list[Number]:
        mind = self._mind or predictive.initial_state(Estimator(self._model, self._step_min), *tip)
        return [*self.tuning, *_flat(mind)]

    def decide(self, held: list[Number], tip: Pair, target: Pair) -> tuple[list[Number], Number]:
        numbers = iter(held)

        def take(count: int) -> list[Number]:
            return [next(numbers) for _ in range(count)]

        def covariance(count: int) -> Matrix:
            matrix = np.empty((count, count), object)
            upper = np.triu_indices(count)
            matrix[upper] = matrix.T[upper] = take(len(upper[0]))
            return matrix

        trust, style, shoot = (unpack(kind, numbers) for kind in (NoiseScales, MpcTuning, Shoot))
        belief = Belief(
            shoot, covariance(len(SIDEWAYS)), covariance(len(UPWARD)), tuple(take(4)), *take(1)
        )
        estimator = Estimator(self._model, self._step_min, trust)
        mind = ControllerState(belief, take(mpc.MOVES))
        mind = predictive.steer(mind, estimator, style, *tip, target[0])
        return [*trust, *style, *_flat(mind)], mind.plan[0]


def _flat(mind: ControllerState) -> list[Number]:
    shoot, *covariances, lagging, rejected = mind.belief
    uppers = [value for c in covariances for value in c[np.triu_indices(len(c))].tolist()]
    return [*shoot, *uppers, *lagging, rejected, *mind.plan]
