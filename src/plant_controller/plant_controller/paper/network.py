"""The paper's controller: a NEAT network from tip and target to a lamp.

`sense` and `activate` run here on NumPy's 32-bit floats, and in the kernel on sixteen at once.
They use only operations that IEEE 754 rounds exactly, so both give the same bits.
"""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from plant_controller.controller import Controller
from plant_controller.controller_file import ControllerFile
from plant_controller.law import ControlLaw, Pair, Reading
from plant_controller.task.goal import Goal
from plant_core.geometry import Shares
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.tasks import Frozen
from plant_model.arithmetic import Number, where

INPUT_NAMES = ("tip x", "tip y", "target x", "target y", "bias")
INPUTS = OUTPUT = len(INPUT_NAMES)
MOST_NEURONS = 10_000
LINK = np.dtype([("source", np.uint32), ("target", np.uint32), ("weight", np.float32)])
NEURON = np.dtype([("number", np.uint64), ("first", np.uint64), ("end", np.uint64)])
NEXT = np.uint64(1)

Link = tuple[int, int, float]
"""Source, target and weight. Neurons are numbered: inputs, the output, then hidden ones."""
Singles = Any
"""One 32-bit float or the kernel's sixteen, or a row of either."""

ZERO, HALF, ONE, SATURATED = map(np.float32, (0, 0.5, 1, 18))
PADE = np.float32(120 * 8**3), np.float32(60 * 8**2), np.float32(12 * 8)


def sigmoid(x: Singles) -> Singles:
    """Return 1 / (1 + exp(-x)) within 3e-6, from the cubic Padé approximant of exp(x / 4)."""
    x = abs(x + SATURATED) - abs(x - SATURATED)  # Twice x, with its size limited.
    square = x * x
    even, odd = PADE[0] + PADE[2] * square, x * (PADE[1] + square)
    up, down = even + odd, even - odd
    up, down = up * up, down * down
    up, down = up * up, down * down
    return up / (up + down)


def sense(
    values: Singles, scaling: Singles, x: Singles, y: Singles, target_x: Singles, target_y: Singles
) -> None:
    """Set the input neurons from centimetres."""
    middle_y, per_cm = scaling
    values[0] = x * per_cm
    values[1] = (y - middle_y) * per_cm
    values[2] = target_x * per_cm
    values[3] = (target_y - middle_y) * per_cm
    values[4] = ONE


def activate(before: Singles, after: Singles, neurons: Any, links: Any) -> None:
    """Move every signal one link on, as MultiNEAT's Activate does."""
    for neuron in neurons:
        total, index = ZERO, neuron["first"]
        while index < neuron["end"]:
            link = links[index]
            total += before[link["source"]] * link["weight"]
            index += NEXT
        after[neuron["number"]] = sigmoid(total)


def lights_right(values: Singles) -> Singles:
    return values[OUTPUT] > HALF


def wire(numbers: NDArray[Any], links: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return `activate`'s neurons and links: each neuron names the stretch that leads to it."""
    links = links.take(np.argsort(links["target"], kind="stable"))
    neurons = np.empty(len(numbers), NEURON)
    neurons["number"] = numbers
    neurons["first"] = np.searchsorted(links["target"], numbers, "left")
    neurons["end"] = np.searchsorted(links["target"], numbers, "right")
    return neurons, links


Size = Annotated[float, Field(ge=-1e6, le=1e6)]


class Scaling(Frozen):
    middle_y_cm: Size
    per_cm: Size

    def singles(self) -> tuple[np.float32, np.float32]:
        return np.float32(self.middle_y_cm), np.float32(self.per_cm)


class Network(Frozen):
    """A controller file's policy of the kind `network`."""

    scaling: Scaling
    links: list[tuple[int, int, Size]] = Field(min_length=1, max_length=10 * MOST_NEURONS)

    @model_validator(mode="after")
    def _links_join_neurons(self) -> Self:
        for source, target, _ in self.links:
            if not (0 <= source < MOST_NEURONS and INPUTS <= target < MOST_NEURONS):
                raise ValueError(f"no link can lead from neuron {source} to {target}")
        return self


class NetworkLaw(ControlLaw):
    """Its state is every neuron's value."""

    def __init__(self, network: Network) -> None:
        self._scaling = network.scaling.singles()
        size = 1 + max(max(source, target) for source, target, _ in network.links)
        self._wiring = [
            [dict(zip(table.dtype.names or (), row, strict=True)) for row in table]
            for table in wire(np.arange(INPUTS, size), np.array(network.links, LINK))
        ]
        self.at_rest = (ZERO,) * size

    def initial_state(self, tip: Pair) -> tuple[Singles, ...]:
        return self.at_rest

    def step(
        self, state: tuple[Singles, ...], reading: Reading, target: Pair
    ) -> tuple[Any, Number]:
        before, after = list(state), list(state)
        sense(before, self._scaling, *reading.tip, *target)
        activate(before, after, *self._wiring)
        after = [where(reading.is_seen, *values) for values in zip(after, state, strict=True)]
        return tuple(after), 2.0 * lights_right(after) - 1


class NetworkController(Controller):
    uses_stems = False

    def __init__(self, network: Network, rig: Rig) -> None:
        super().__init__(rig)
        self._law, self._sides = NetworkLaw(network), rig.sides
        self.reset()

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        return cls(Network.model_validate(file.policy), rig)

    def reset(self) -> None:
        super().reset()
        self.values, self._shares = self._law.at_rest, self.light.even

    def step(self, observation: Observation, goal: Goal) -> Shares:
        if observation.tip_cm is not None and goal.target_cm is not None:
            x, y, target_x, target_y = map(np.float32, (*observation.tip_cm, *goal.target_cm))
            self.values, pull = self._law.step(
                self.values, Reading((x, y), 1.0, 0.0), (target_x, target_y)
            )
            self._shares = {self._sides[bool(pull > 0)]: 1.0}
        return self._shares

    def law(self) -> ControlLaw:
        return self._law
