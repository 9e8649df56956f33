"""The paper's controller: a NEAT network from tip and target to a lamp.

`sense` and `activate` run here on NumPy's 32-bit floats, and in the kernel on sixteen at once.
They use only operations that IEEE 754 rounds exactly, so both give the same bits.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from plant_controller.base import Controller
from plant_controller.controller_file import ControllerFile, Stored
from plant_core.geometry import Point, Shares
from plant_core.rig import Rig

INPUT_NAMES = ("tip x", "tip y", "target x", "target y", "bias")
INPUTS = len(INPUT_NAMES)
MOST_NEURONS = 10_000
LINK = np.dtype([("source", np.uint32), ("target", np.uint32), ("weight", np.float32)])

Link = tuple[int, int, float]
"""Source, target and weight. Neurons are numbered: inputs, the output, then hidden ones."""
Singles = Any
"""One 32-bit float or the kernel's sixteen, or a row of either."""

ZERO, ONE, SATURATED = np.float32(0), np.float32(1), np.float32(18)
PADE = np.float32(7680), np.float32(960), np.float32(48)


def sigmoid(x: Singles) -> Singles:
    """Return 1 / (1 + exp(-x)) within 3e-6, from the cubic Padé approximant of exp(x / 4)."""
    x = min(max(x, -SATURATED), SATURATED)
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


def activate(
    values: Singles, sums: Singles, neurons: int, links: Any, first: int, end: int
) -> Singles:
    """Move every signal one link on, as MultiNEAT's Activate does; true means the right lamp."""
    for index in range(first, end):
        link = links[index]
        sums[link["target"]] += values[link["source"]] * link["weight"]
    right = sums[INPUTS] > ZERO
    for neuron in range(INPUTS, neurons):
        values[neuron] = sigmoid(sums[neuron])
        sums[neuron] = ZERO
    return right


Size = Annotated[float, Field(ge=-1e6, le=1e6)]


class Scaling(Stored):
    middle_y_cm: Size
    per_cm: Size

    def singles(self) -> tuple[np.float32, np.float32]:
        return np.float32(self.middle_y_cm), np.float32(self.per_cm)


class Network(Stored):
    """A controller file's policy of the kind `network`."""

    scaling: Scaling
    links: list[tuple[int, int, Size]] = Field(min_length=1, max_length=10 * MOST_NEURONS)

    @model_validator(mode="after")
    def _links_join_neurons(self) -> Self:
        for source, target, _ in self.links:
            if not (0 <= source < MOST_NEURONS and INPUTS <= target < MOST_NEURONS):
                raise ValueError(f"no link can lead from neuron {source} to {target}")
        return self


def neuron_count(links: Sequence[Link]) -> int:
    return 1 + max(max(source, target) for source, target, _ in links)


class NetworkController(Controller):
    def __init__(self, network: Network, rig: Rig) -> None:
        self.network = network
        self._sides = rig.sides
        self._scaling = network.scaling.singles()
        fields = LINK.names or ()
        self._links = [
            dict(zip(fields, link, strict=True)) for link in np.array(network.links, LINK)
        ]
        self.reset()

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        return cls(Network.model_validate(file.policy), rig)

    def reset(self) -> None:
        self.values = [ZERO] * neuron_count(self.network.links)
        self._sums = self.values.copy()

    def decide(self, tip_cm: Point, target_cm: Point) -> Shares:
        values, links = self.values, self._links
        sense(values, self._scaling, *map(np.float32, (*tip_cm, *target_cm)))
        return {
            self._sides[bool(activate(values, self._sums, len(values), links, 0, len(links)))]: 1.0
        }
