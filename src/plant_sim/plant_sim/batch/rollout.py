"""Steering many drawn plants through lists of targets, in a compiled kernel."""

import copy
import math
import os
from concurrent.futures import ThreadPoolExecutor
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from plant_controller.controller import ControlLaw, Controller, Pair
from plant_controller.task.scores import TargetState, advance
from plant_core.geometry import Floats
from plant_core.light import LightField
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import dynamics
from plant_model.arithmetic import Number, maximum, minimum
from plant_model.dynamics import Shoot
from plant_model.memory import MemoryModel
from plant_sim.batch.state import flatten, unflatten
from plant_sim.batch.tracing import LANES, Kernel, Singles
from plant_sim.forecast import catch_up
from plant_sim.plants.fitted import CHANCES, draw_shoots, live
from plant_sim.simulation import cycle

INPUTS = CHANCES + 2
"""Draws in a step: the plant's, then the detector's two."""
NOISE_STARTS = 1024
BLOCKS_AT_ONCE = 256


class ModelMismatch(NamedTuple):
    """Ways in which a plant may differ from its model that alternating light cannot show."""

    late: Number = 0.0
    """The share of each step's light that takes effect a step later."""
    quickening: Number = 0.0
    """The share by which its response rate changes in a step."""
    bow: Number = 0.0
    """How much more than in proportion the plant answers nearly even light."""


class Episode(NamedTuple):
    """All that is carried from step to step. In a result, each number is (blocks, LANES)."""

    shoot: Shoot
    mismatch: ModelMismatch
    last_pull: Number
    points: tuple[Pair, ...]
    targets: tuple[TargetState, ...]
    """Their `ended_at` counts steps from 1. Those that pad a short list have ended already."""
    steps: Number
    controller: Any


class LanePlants:
    """The model's plants, one to a lane, for one step."""

    def __init__(self, model: MemoryModel, rig: Rig, episode: Episode, draws: list[Number]) -> None:
        self.shoot, self.last_pull = episode.shoot, episode.last_pull
        self._model, self._rig, self._mismatch, self._draws = model, rig, episode.mismatch, draws
        self._posture = model.curves.posture(self.shoot)

    def observe(self) -> Pair:
        x, y = dynamics.tip(self.shoot, self._posture)
        noise_cm, (*_, draw_x, draw_y) = self._model.noise.tip_cm, self._draws
        return x + noise_cm * draw_x, y + noise_cm * draw_y

    def apply(self, wanted: Number) -> None:
        light, mismatch = LightField(self._rig), self._mismatch
        least, most = (light.pull(light.shares_for([full])) for full in (-1, 1))
        pull = wanted if (least, most) == (-1, 1) else minimum(maximum(wanted, least), most)
        felt = pull + mismatch.late * (self.last_pull - pull)
        felt += mismatch.bow * felt * (1 - abs(felt))
        shoot = live(self._model, self.shoot, self._posture, felt, self._rig.step_min, self._draws)
        self.shoot = shoot._replace(response_rate=shoot.response_rate * (1 + mismatch.quickening))
        self.last_pull = pull


class LaneSteering:
    """The order of targets and a control law, for one step."""

    def __init__(self, law: ControlLaw, episode: Episode) -> None:
        self.targets, self.steps, self.controller = (
            episode.targets,
            episode.steps,
            episode.controller,
        )
        self.goes_on: Number = 0.0
        self._law, self._points = law, episode.points

    def step(self, tip: Pair) -> Number:
        self.steps += 1 - math.prod(target.has_ended for target in self.targets)
        pairs = zip(self.targets, self._points, strict=True)
        offsets = ((target, abs(tip[0] - x), tip[1] - y) for target, (x, y) in pairs)
        self.targets = tuple(advance(offsets, self.steps))
        is_current = [
            target.has_begun - target.has_begun * target.has_ended for target in self.targets
        ]
        x, y = (sum(map(mul, is_current, axis)) for axis in zip(*self._points, strict=True))
        self.controller, pull = self._law.step(self.controller, tip, (x, y))
        self.goes_on = sum(is_current)
        return pull


class Rollouts:
    """A kernel for one model, control law and length of target list."""

    def __init__(self, model: MemoryModel, law: ControlLaw, rig: Rig, targets: int) -> None:
        self._model, self._law, self._rig = model, law, rig
        self._like = self._first(model.seedling(), ModelMismatch(), np.zeros((targets, 2)))
        self._kernel = Kernel(self._step, len(flatten(self._like, self._like)), INPUTS)
        self._cores = os.cpu_count() or 1
        self._threads = ThreadPoolExecutor(self._cores)

    def run(
        self, shoots: Shoot, mismatch: ModelMismatch, targets_cm: Floats, noises: list[Singles]
    ) -> Episode:
        """Run a block of LANES episodes for each table of draws, as long as that table lasts.

        The fields broadcast to (blocks, LANES), and the targets to (blocks, LANES, targets, 2).
        """
        fields = flatten(self._like, self._first(shoots, mismatch, targets_cm))
        state = aligned((len(noises), len(fields), LANES))
        for place, field in enumerate(fields):
            state[:, place] = field

        def run_share(core: int) -> None:
            for block in range(core, len(noises), self._cores):
                self._kernel.run(state[block], noises[block])

        list(self._threads.map(run_share, range(self._cores)))
        result: Episode = unflatten(self._like._replace(controller=()), iter(state.swapaxes(0, 1)))
        return result

    def _first(self, shoots: Shoot, mismatch: ModelMismatch, targets_cm: Floats) -> Episode:
        tip = dynamics.tip(shoots, self._model.curves.posture(shoots))
        points = np.moveaxis(targets_cm, (-2, -1), (0, 1))
        targets = tuple(TargetState(has_ended=np.isnan(x) * 1.0) for x, _ in points)
        places = tuple((x, y) for x, y in np.nan_to_num(points))
        return Episode(shoots, mismatch, 0.0, places, targets, 0.0, self._law.initial_state(tip))

    def _step(self, state: list[Number], draws: list[Number]) -> tuple[list[Number], Number]:
        before: Episode = unflatten(self._like, iter(state))
        plants = LanePlants(self._model, self._rig, before, draws)
        steering = LaneSteering(self._law, before)
        list(cycle(plants, steering))
        after = before._replace(
            shoot=plants.shoot,
            last_pull=plants.last_pull,
            targets=steering.targets,
            steps=steering.steps,
            controller=steering.controller,
        )
        return flatten(self._like, after), steering.goes_on


def aligned(shape: tuple[int, ...]) -> Singles:
    """Return an array whose rows of lanes do not straddle cache lines."""
    count = int(np.prod(shape))
    spare = np.empty(count + 16, np.float32)
    skipped = -spare.ctypes.data % 64 // 4
    return spare[skipped : skipped + count].reshape(shape)


def noise_table(rng: np.random.Generator, steps: int, lanes: int) -> Singles:
    """Return draws from which episodes take a stretch each; with one lane, all lanes share it."""
    table = aligned((NOISE_STARTS + steps, INPUTS, LANES))
    table[:] = rng.standard_normal((len(table), INPUTS, lanes), np.float32)
    return table


def arrivals(
    model: MemoryModel,
    controller: Controller,
    rig: Rig,
    targets_cm: Floats,
    plants: int = 128,
    seed: int = 0,
    history: Track | None = None,
) -> Floats:
    """Return the run time at which each target is reached, or NaN, as (lists, plants, targets).

    `targets_cm` is (lists, targets, 2), with NaN after a short list. All lists meet the same
    plants. Given a run's `history`, these are plants that would have done as it did.
    """
    controller = copy.deepcopy(controller)
    belief, start_min = catch_up(model, controller, rig, history)
    lists, count, _ = targets_cm.shape
    blocks, rng = -(-plants // LANES), Stream.ROLLOUTS.rng(seed)
    shoots = draw_shoots(model, rng, blocks * LANES, belief)
    steps = max(round((rig.duration_h * 60 - start_min) / rig.step_min), 0) + 1
    table = noise_table(rng, steps, LANES)
    noises = [table[first : first + steps] for first in rng.integers(NOISE_STARTS, size=blocks)]
    if (law := controller.law()) is None:
        raise ValueError("this controller cannot be compiled")
    rollouts = Rollouts(model, law, rig, count)
    reached = []
    for some in np.array_split(targets_cm, min(-(-lists * blocks // BLOCKS_AT_ONCE), lists)):
        tiled = Shoot._make(np.tile(field, len(some)).reshape(-1, LANES) for field in shoots)
        each = np.repeat(some, blocks, axis=0)[:, None]
        targets = rollouts.run(tiled, ModelMismatch(), each, noises * len(some)).targets
        reached.append(np.stack([t.is_reached * t.ended_at for t in targets], axis=-1))
    step = np.concatenate(reached).reshape(lists, -1, count)[:, :plants].astype(float)
    return np.where(step > 0, start_min + (step - 1) * rig.step_min, np.nan)
