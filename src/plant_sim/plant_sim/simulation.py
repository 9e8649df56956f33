"""The closed loop on simulated plants, without ROS."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count
from operator import add
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from plant_controller.paper.alternate import Alternate
from plant_controller.steering import Decision, Steering
from plant_core.geometry import STEM_POINTS, Floats, Point, Shares
from plant_core.observation import NO_TIP, OK, Observation, SeenPlant
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_core.tracks import Track
from plant_sim.detector_errors import DETECTOR_CHANCES, DETECTOR_NOISE_CM, DetectorError
from plant_sim.plants.base import Plant

DRAWS_AT_ONCE = 256
TIP_PARTS, STEM_DIGITS = 10**4, 3
"""Places are rounded as the detector's are, and so come through topics and logs unchanged."""

Seen = TypeVar("Seen")
Decided = TypeVar("Decided")
Seen_co = TypeVar("Seen_co", covariant=True)
Decided_co = TypeVar("Decided_co", covariant=True)
Seen_contra = TypeVar("Seen_contra", contravariant=True)
Decided_contra = TypeVar("Decided_contra", contravariant=True)


class ControlledSystem(Protocol[Seen_co, Decided_contra]):
    def observe(self) -> Seen_co: ...

    def apply(self, decision: Decided_contra, /) -> None: ...


class Feedback(Protocol[Seen_contra, Decided_co]):
    def step(self, observation: Seen_contra, /) -> Decided_co: ...


def cycle(
    system: ControlledSystem[Seen, Decided], feedback: Feedback[Seen, Decided]
) -> Iterator[tuple[Seen, Decided]]:
    """Go once round the closed loop, pausing while the plants are still as they were seen.

    The compiled kernel traces this too.
    """
    observation = system.observe()
    decision = feedback.step(observation)
    yield observation, decision
    system.apply(decision)


class Simulation:
    """Plants in a box, seen through a detector's noise. Call `observe` and `grow` in turn."""

    def __init__(
        self,
        plants: Sequence[Plant],
        rig: Rig,
        seed: int,
        noise_cm: float = DETECTOR_NOISE_CM,
        with_stems: bool = True,
    ) -> None:
        self.plants, self.frame = plants, 0
        self.lit: Shares | None = None
        self._step_min, self._bases_cm = rig.step_min, rig.bases_cm
        self._noise_cm, self._with_stems = noise_cm, with_stems
        self._stem_noise, rng = Stream.STEM_NOISE.rng(seed), Stream.TIP_NOISE.rng(seed)
        shape = DRAWS_AT_ONCE, DETECTOR_CHANCES
        blocks = (rng.standard_normal(shape, np.float32).tolist() for _ in count())
        self._chances: Iterator[list[float]] = chain.from_iterable(blocks)
        self._errors = [DetectorError()] * len(plants)

    def observe(self) -> Observation:
        seen = tuple(map(self._see, range(len(self.plants))))
        return Observation(self.frame * self._step_min, seen, self.lit)

    def grow(self, lit: Shares) -> None:
        for plant in self.plants:
            plant.grow(lit, self._step_min)
        if self._noise_cm:
            self._errors = [
                e.after(self._step_min, self._noise_cm, next(self._chances)) for e in self._errors
            ]
        self.frame, self.lit = self.frame + 1, lit

    def apply(self, decision: Decision) -> None:
        self.grow(decision.command)

    def _see(self, number: int) -> SeenPlant:
        plant, base_cm = self.plants[number], self._bases_cm[number]
        tip_cm = tuple(map(add, plant.tip_cm, base_cm))
        if self._noise_cm:
            error = self._errors[number]
            if not error.sees:
                return SeenPlant(NO_TIP)
            noisy = error.sighted(tip_cm, self._noise_cm)
            tip_cm = tuple([round(cm * TIP_PARTS) / TIP_PARTS for cm in noisy])
        if not self._with_stems or (stem_cm := plant.stem_cm) is None:
            return SeenPlant(OK, tip_cm)
        stem_cm = stem_cm + base_cm
        stem_cm[:-1] += self._stem_noise.normal(0, self._noise_cm, stem_cm[:-1].shape)
        stem_cm[-1] = tip_cm
        return SeenPlant(OK, tip_cm, stem_cm.round(STEM_DIGITS))


class Moment(NamedTuple):
    """What was seen after a step, and what was decided next. Tip and stem are the first plant's."""

    observation: Observation
    decision: Decision

    @property
    def time_min(self) -> float:
        return self.observation.time_min

    @property
    def lit(self) -> Shares:
        return self.observation.lit or {}

    @property
    def tip_cm(self) -> Point:
        """NaN where the detector lost it."""
        return self.observation.tip_cm or (math.nan, math.nan)

    @property
    def stem_cm(self) -> Floats | None:
        return self.observation.stem_cm


def closed_loop(simulation: Simulation, steering: Steering) -> Iterator[Moment]:
    """Steer until the run ends. While a moment is yielded, the plants are as it shows."""
    while True:
        for observation, decision in cycle(simulation, steering):
            yield Moment(observation, decision)
            if decision.finished:
                return


def episode(
    plant: Plant,
    steering: Steering,
    seed: int,
    noise_cm: float = DETECTOR_NOISE_CM,
    with_stems: bool = False,
) -> Iterator[Moment]:
    """The closed loop on one plant, with stems if they are asked for or the steering needs them."""
    with_stems |= steering.needs_stems
    return closed_loop(Simulation([plant], steering.rig, seed, noise_cm, with_stems), steering)


def alternating_track(plant: Plant, rig: Rig, seed: int, with_stems: bool = False) -> Track:
    """Return a plant's track under the paper's alternating light, with a detector's noise."""
    steering = Steering(Alternate(rig), Task(), rig)
    moments = list(episode(plant, steering, seed, with_stems=with_stems))
    unseen = np.full((STEM_POINTS, 2), math.nan)
    stems = np.array([unseen if moment.stem_cm is None else moment.stem_cm for moment in moments])
    return Track(
        name=f"simulated plant {seed}",
        time_min=np.array([moment.time_min for moment in moments]),
        lit=np.array([[m.lit.get(lamp, 0.0) for lamp in rig.lamp_names] for m in moments]),
        tip_cm=np.array([moment.tip_cm for moment in moments]),
        stem_cm=stems if np.isfinite(stems).any() else None,
    )
