"""Steering many drawn plants through lists of targets, in a compiled kernel."""

import copy
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plant_controller.controller import Controller
from plant_controller.task import scores
from plant_core.geometry import Floats
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_core.tracks import Track
from plant_model import dynamics
from plant_model.arithmetic import Number
from plant_model.dynamics import Shoot
from plant_model.memory import MemoryModel
from plant_sim.batch.tracing import LANES, Kernel, Singles
from plant_sim.batch_controllers import BatchController, in_batches, unpack
from plant_sim.forecast import catch_up
from plant_sim.plants.fitted import CHANCES, draw_shoots, live

INPUTS = CHANCES + 2
"""Draws in a step: the plant's, then the detector's two."""
NOISE_STARTS = 1024
BLOCKS_AT_ONCE = 256


class ModelMismatch(NamedTuple):
    """Ways in which a plant may differ from its model that alternating light cannot show."""

    late: Number = 0.0
    """The share of each step's light that takes effect a step later."""
    quickening: Number = 0.0
    """The share by which its response_rate changes in a step."""
    bow: Number = 0.0
    """How much more than in proportion the plant answers nearly even light."""


class Tally(NamedTuple):
    targets: Number
    index: Number = 0.0
    steps: Number = 0.0
    holding: Number = 0.0
    held_steps: Number = 0.0
    held_square_cm2: Number = 0.0
    last_light: Number = 0.0


class Leg(NamedTuple):
    x: Number
    y: Number
    reached_step: Number = 0.0
    """Counted from 1, so 0 means not reached."""
    end_x: Number = 0.0


@dataclass(frozen=True)
class Outcome:
    """Each number is an array of (blocks, LANES) episodes."""

    tally: Tally
    legs: list[Leg]


class Rollouts:
    """A kernel for one model, controller and length of target list."""

    def __init__(
        self, model: MemoryModel, controller: BatchController, step_min: float, targets: int
    ) -> None:
        self._model, self._controller, self._step_min = model, controller, step_min
        self._legs = targets
        state = self._first(model.seedling(), ModelMismatch(), np.zeros((targets, 2)))
        self._kernel = Kernel(self._step, len(state), INPUTS)
        self._cores = os.cpu_count() or 1
        self._threads = ThreadPoolExecutor(self._cores)

    def run(
        self, shoots: Shoot, mismatch: ModelMismatch, targets_cm: Floats, noises: list[Singles]
    ) -> Outcome:
        """Run a block of LANES episodes for each table of draws, as long as that table lasts.

        The fields broadcast to (blocks, LANES), and the targets to (blocks, LANES, targets, 2).
        """
        fields = self._first(shoots, mismatch, targets_cm)
        state = aligned((len(noises), len(fields), LANES))
        for place, field in enumerate(fields):
            state[:, place] = field

        def run_share(core: int) -> None:
            for block in range(core, len(noises), self._cores):
                self._kernel.run(state[block], noises[block])

        list(self._threads.map(run_share, range(self._cores)))
        _, _, tally, legs, _ = self._parts(list(state.swapaxes(0, 1)))
        return Outcome(tally, legs)

    def _first(self, shoots: Shoot, mismatch: ModelMismatch, targets_cm: Floats) -> list[Number]:
        tip = dynamics.tip(shoots, self._model.curves.posture(shoots))
        tally = Tally(targets=np.isfinite(targets_cm[..., 0]).sum(axis=-1))
        points = np.moveaxis(np.nan_to_num(targets_cm), (-2, -1), (0, 1))
        legs = [number for x, y in points for number in Leg(x, y)]
        return [*shoots, *mismatch, *tally, *legs, *self._controller.first(tip)]

    def _parts(
        self, state: list[Number]
    ) -> tuple[Shoot, ModelMismatch, Tally, list[Leg], list[Number]]:
        numbers = iter(state)
        shoot, mismatch, tally = (unpack(kind, numbers) for kind in (Shoot, ModelMismatch, Tally))
        legs = [unpack(Leg, numbers) for _ in range(self._legs)]
        return shoot, mismatch, tally, legs, list(numbers)

    def _step(self, state: list[Number], draws: list[Number]) -> tuple[list[Number], Number]:
        model = self._model
        shoot, mismatch, tally, legs, held = self._parts(state)
        posture = model.curves.posture(shoot)
        x, y = dynamics.tip(shoot, posture)
        x, y = x + model.noise.tip_cm * draws[-2], y + model.noise.tip_cm * draws[-1]
        tally, legs = _observed(tally, legs, x, y)
        held, light = self._controller.decide(held, (x, y), _current(tally, legs))
        felt = light + mismatch.late * (tally.last_light - light)
        felt += mismatch.bow * felt * (1 - abs(felt))
        shoot = live(model, shoot, posture, felt, self._step_min, draws)
        shoot = shoot._replace(response_rate=shoot.response_rate * (1 + mismatch.quickening))
        numbers = [*shoot, *mismatch, *tally._replace(last_light=light)]
        return [*numbers, *(n for leg in legs for n in leg), *held], tally.index < tally.targets


def _active(tally: Tally, place: int) -> Number:
    return abs(tally.index - place) < 0.5


def _current(tally: Tally, legs: list[Leg]) -> tuple[Number, Number]:
    x = sum(_active(tally, place) * leg.x for place, leg in enumerate(legs))
    return x, sum(_active(tally, place) * leg.y for place, leg in enumerate(legs))


def _observed(tally: Tally, legs: list[Leg], x: Number, y: Number) -> tuple[Tally, list[Leg]]:
    target_x, target_y = _current(tally, legs)
    going = tally.index < tally.targets
    reached = going * scores.reached(x, y, target_x, target_y)
    ended = reached + going * scores.outgrown(y, target_y)
    holding = going * (tally.holding + scores.in_line(x, target_x) > 0)
    steps = tally.steps + going
    legs = [
        leg._replace(
            reached_step=leg.reached_step + _active(tally, place) * (reached * steps),
            end_x=leg.end_x + _active(tally, place) * (x - leg.end_x),
        )
        for place, leg in enumerate(legs)
    ]
    return tally._replace(
        index=tally.index + ended,
        steps=steps,
        holding=holding - holding * ended,
        held_steps=tally.held_steps + holding,
        held_square_cm2=tally.held_square_cm2 + holding * (x - target_x) ** 2,
    ), legs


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
    rollouts = Rollouts(model, in_batches(controller), rig.step_min, count)
    reached = []
    for some in np.array_split(targets_cm, min(-(-lists * blocks // BLOCKS_AT_ONCE), lists)):
        tiled = Shoot._make(np.tile(field, len(some)).reshape(-1, LANES) for field in shoots)
        each = np.repeat(some, blocks, axis=0)[:, None]
        legs = rollouts.run(tiled, ModelMismatch(), each, noises * len(some)).legs
        reached.append(np.stack([leg.reached_step for leg in legs], axis=-1))
    step = np.concatenate(reached).reshape(lists, -1, count)[:, :plants].astype(float)
    return np.where(step > 0, start_min + (step - 1) * rig.step_min, np.nan)
