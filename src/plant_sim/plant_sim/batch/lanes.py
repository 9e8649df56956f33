"""The parts of the closed loop for a plant in each lane of a kernel, and the lanes' inputs."""

import math
from collections.abc import Sequence
from itertools import pairwise
from operator import mul
from typing import Any, NamedTuple, Self

import numpy as np

from plant_controller.law import Pair, Reading
from plant_controller.task.scores import TargetState, advance, totals
from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.arithmetic import Number, clip
from plant_sim.batch.kernel import Singles, whole_lanes
from plant_sim.detector_errors import DETECTOR_CHANCES, DetectorError
from plant_sim.plants.base import CHANCES, Family, own_steps

MOST_TARGETS = 64
"""Longer lists are stepped in Python, as the kernel's work grows with the list at every step."""
LONGEST_RIG_STEP_MIN = 60.0
"""Likewise, since a kernel holds a copy of the plant's equations for every five minutes."""


def fits_a_kernel(rig: Rig, *tasks: Task) -> bool:
    """Whether one number, the pull along x, says all about the light, and there is no path."""
    is_planar = rig.level_axes == len(rig.plants) == 1 and len(LightField(rig).steering_lamps) <= 2
    return (
        is_planar
        and rig.step_min <= LONGEST_RIG_STEP_MIN
        and all(0 < len(task.targets) <= MOST_TARGETS and not task.path_cm for task in tasks)
    )


class Box(NamedTuple):
    plant: Any
    error: DetectorError = DetectorError()
    served: Number = 0.0


class LanePlants:
    """What `Simulation` is for one plant, for a plant in each lane and for one step."""

    def __init__(
        self, family: Family, noise_cm: float, box: Box, chances: Sequence[Number] = ()
    ) -> None:
        self.box, self._family, self._noise_cm, self._chances = box, family, noise_cm, chances

    def observe(self) -> Reading:
        plant, error, served = self.box
        x, y, _ = error.sighted(self._family.tip(plant), self._noise_cm)
        return Reading((x, y), error.sees, served)

    def apply(self, wanted: Number) -> None:
        (plant, error, _), rig = self.box, self._family.rig
        light, steps = LightField(rig), own_steps(rig.step_min)
        left, right = (light.shares_for([full]) for full in (-1, 1))
        least, most = light.pull(left), light.pull(right)
        mix = 0.5 + clip((wanted - (most + least) / 2) / ((most - least) or 1.0), 0.5)
        shares = [
            left.get(lamp, 0) * (1 - mix) + right.get(lamp, 0) * mix for lamp in rig.lamp_names
        ]
        for first in range(DETECTOR_CHANCES, len(self._chances), CHANCES):
            chances = self._chances[first : first + CHANCES]
            plant = self._family.grown(plant, shares, rig.step_min / steps, chances)
        error = error.after(rig.step_min, self._noise_cm, self._chances)
        self.box = Box(plant, error, least + (most - least) * mix)


class Course(NamedTuple):
    """A list of targets, and how far a plant has got through it."""

    first_x: Number
    points: tuple[Pair, ...]
    targets: tuple[TargetState, ...]
    """Their `ended_at` counts steps from 1. Those that pad a short list have ended already."""
    steps: Number

    @classmethod
    def of(cls, targets_cm: Floats, first_x: Number) -> Self:
        """The last two axes of `targets_cm` are the targets, and their x and y."""
        points = np.moveaxis(targets_cm, (-2, -1), (0, 1))
        targets = tuple(TargetState(has_ended=np.isnan(x) * 1.0) for x, _ in points)
        return cls(first_x, tuple((x, y) for x, y in np.nan_to_num(points)), targets, 0.0)

    def after(self, reading: Reading) -> Self:
        (tip_x, tip_y), steps = reading.tip, self.steps + self.goes_on
        pairs = zip(self.targets, self.points, strict=True)
        offsets = ((target, abs(tip_x - x), tip_y - y) for target, (x, y) in pairs)
        return self._replace(targets=tuple(advance(offsets, steps, reading.is_seen)), steps=steps)

    @property
    def goes_on(self) -> Number:
        return 1 - math.prod(target.has_ended for target in self.targets)

    @property
    def target(self) -> Pair:
        """The origin, once there is none."""
        is_current = [target.has_begun * (1 - target.has_ended) for target in self.targets]
        x, y = (sum(map(mul, is_current, axis)) for axis in zip(*self.points, strict=True))
        return x, y

    @property
    def reached(self) -> Number:
        return sum(target.is_reached for target in self.targets)

    def scores(self) -> dict[str, Floats]:
        """Of arrays. The names are those of `Scores`, and a hold error that there is not is NaN."""
        counts = [1 - target.has_ended * (1 - target.has_begun) for target in self.targets]
        xs = [self.first_x, *(x for x, _ in self.points)]
        spans_cm = [abs(b - a) * count for (a, b), count in zip(pairwise(xs), counts, strict=True)]
        f1, _, hold_cm = totals(self.targets, spans_cm)
        has_held = sum(target.held_steps for target in self.targets) > 0
        return {
            "f1": f1,
            "f2": self.reached / sum(counts),
            "reached": self.reached.astype(int),
            "targets": np.asarray(sum(counts), int),
            "hold_error_cm": np.where(has_held, hold_cm, np.nan),
        }


class Chance:
    """The draws that a seed gives a plant and its detector in a `Simulation`."""

    def __init__(self, seed: int) -> None:
        self._rngs = Stream.TIP_NOISE.rng(seed), Stream.GROWTH.rng(seed)

    def fill(self, rows: Singles) -> None:
        """Draw for as many steps as there are rows, each of `draws_a_step`."""
        for rng, part in zip(
            self._rngs, (rows[:, :DETECTOR_CHANCES], rows[:, DETECTOR_CHANCES:]), strict=True
        ):
            part[:] = rng.standard_normal(part.shape, np.float32)


def draws_a_step(rig: Rig) -> int:
    return DETECTOR_CHANCES + CHANCES * own_steps(rig.step_min)


def padded_to_lanes(items: Sequence[Any]) -> list[Any]:
    return [*items, *[items[-1]] * (whole_lanes(len(items)) - len(items))]


def targets_of(tasks: Sequence[Task], count: int | None = None) -> Floats:
    """Return the targets as (tasks, targets, 2), with NaN after a short list."""
    points = np.full((len(tasks), count or max(len(task.targets) for task in tasks), 2), np.nan)
    for its, task in zip(points, tasks, strict=True):
        its[: len(task.targets)] = np.reshape([target.point_cm for target in task.targets], (-1, 2))
    return points
