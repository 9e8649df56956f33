"""`growbox/Steer-v0` for many plants at once, in a compiled kernel."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from plant_controller.law import Pair
from plant_model.arithmetic import Number, where
from plant_sim.batch.kernel import Kernel, whole_lanes
from plant_sim.batch.lanes import (
    Box,
    Chance,
    Course,
    LanePlants,
    draws_a_step,
    fits_a_kernel,
    targets_of,
)
from plant_sim.batch.state import flatten, stacked, unflatten
from plant_sim.gym_env import SteerEnv, reward_for

Array = NDArray[Any]
SPARE_PLANTS = 64
"""Replacements for plants that end are drawn so many at a time."""
DRAWN_STEPS = 96
"""Each plant's random numbers are drawn for so many steps at a time."""


def make_vector(num_envs: int, **options: Any) -> VectorEnv[Any, Any, Any]:
    """Plants, tasks and rigs that do not compile are stepped one after another."""
    single = SteerEnv(**options)
    is_plain = fits_a_kernel(single.rig, single.task) and not single.task.obstacles
    if single.plants.family and is_plain and single.render_mode is None:
        return SteerVectorEnv(single, num_envs)
    return SyncVectorEnv([partial(SteerEnv, **options)] * num_envs)


class Lane(NamedTuple):
    course: Course
    box: Box
    tip: Pair
    target: Pair
    """The last that there were."""
    frame: Number

    def after_photo(self, plants: LanePlants) -> "Lane":
        reading = plants.observe()
        course = self.course.after(reading)
        x, y = (where(reading.is_seen, *pair) for pair in zip(reading.tip, self.tip, strict=True))
        target_x, target_y = (
            where(course.goes_on, *pair) for pair in zip(course.target, self.target, strict=True)
        )
        return Lane(course, plants.box, (x, y), (target_x, target_y), self.frame + 1)

    def observation(self, step_min: float) -> list[Number]:
        return [*self.tip, *self.target, self.box.served, self.frame * (step_min / 60)]


class Seedling(NamedTuple):
    chance: Chance
    state: Array
    observation: Array


class SteerVectorEnv(VectorEnv[Array, Array, Array]):
    """Each of its plants is that of a single environment with the same seed, in 32 bits."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, single: SteerEnv, num_envs: int) -> None:
        assert single.plants.family is not None
        self.num_envs, self._family, self._rig, self._single = (
            num_envs,
            single.plants.family,
            single.rig,
            single,
        )
        self.single_observation_space, self.single_action_space = (
            single.observation_space,
            single.action_space,
        )
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._like = self._first(self._family.seedling(0))
        fields, draws, lanes = (
            len(flatten(self._like, self._like)),
            draws_a_step(self._rig),
            whole_lanes(num_envs),
        )
        self._kernel = Kernel(self._step, fields, 1 + draws)
        self._state = np.ones((fields, 1, lanes), np.float32)
        self._inputs = np.zeros((1, 1 + draws, lanes), np.float32)
        self._draws, self._row = np.zeros((num_envs, DRAWN_STEPS, draws), np.float32), DRAWN_STEPS
        self._spares: list[Seedling] = []
        self._chances: dict[int, Chance] = {}
        self._has_ended = np.zeros(num_envs, bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """One seed counts up from plant to plant."""
        seeds = [seed] * self.num_envs if seed is None else seed
        seeds = range(seeds, seeds + self.num_envs) if isinstance(seeds, int) else seeds
        if len(seeds) != self.num_envs:
            raise ValueError(f"there are {len(seeds)} seeds for {self.num_envs} plants")
        super().reset(seed=seeds[0])
        self._row, self._has_ended[:] = DRAWN_STEPS, False
        self._spares.clear()
        return self._sow(range(self.num_envs), self._seedlings(seeds)), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not np.isfinite(actions).all():
            raise ValueError("an action is not finite")
        if self._row == DRAWN_STEPS:
            self._row = 0
            for lane, chance in self._chances.items():
                chance.fill(self._draws[lane])
        count = self.num_envs
        self._inputs[0, 0, :count] = np.reshape(actions, count)
        self._inputs[0, 1:, :count] = self._draws[:, self._row].T
        self._row += 1
        *seen, rewards, goes_on, frames = self._kernel.run(self._state, self._inputs)[
            0, :, 0, :count
        ]
        observations, rewards = np.column_stack(seen), rewards.astype(float)
        terminated = (goes_on == 0) & ~self._has_ended
        truncated = (frames >= self._rig.steps - 1) & ~terminated & ~self._has_ended
        if len(ended := np.flatnonzero(self._has_ended)):
            observations[ended], rewards[ended] = (
                self._sow(ended.tolist(), iter(self._spare, None)),
                0.0,
            )
        self._has_ended = terminated | truncated
        return (
            observations,
            rewards,
            terminated,
            truncated,
            self._scores() if self._has_ended.any() else {},
        )

    def _sow(self, lanes: Iterable[int], seedlings: Iterable[Seedling]) -> Array:
        """Put new plants in some lanes, and return their first observations."""
        observations = []
        for lane, (chance, state, observation) in zip(lanes, seedlings, strict=False):
            self._chances[lane], self._state[:, 0, lane] = chance, state
            chance.fill(self._draws[lane, self._row :])
            observations.append(observation)
        return np.array(observations)

    def _spare(self) -> Seedling:
        self._spares = self._spares or self._seedlings([None] * SPARE_PLANTS)
        return self._spares.pop()

    def _seedlings(self, seeds: Sequence[int | None]) -> list[Seedling]:
        drawn = [int(self.np_random.integers(2**63)) if seed is None else seed for seed in seeds]
        first = self._first(stacked([self._family.seedling(seed) for seed in drawn]))
        states, observations = (
            np.stack(np.broadcast_arrays(*numbers), axis=1, dtype=np.float32)
            for numbers in (flatten(self._like, first), first.observation(self._rig.step_min))
        )
        return list(map(Seedling, map(Chance, drawn), states, observations))

    def _scores(self) -> dict[str, Array]:
        lanes = np.flatnonzero(self._has_ended)
        course = unflatten(self._like.course, iter(self._state[:, 0, lanes]))
        info = {}
        for name, values in course.scores().items():
            info[name], info[f"_{name}"] = (
                np.zeros(self.num_envs, values.dtype),
                np.zeros(self.num_envs, bool),
            )
            info[name][lanes], info[f"_{name}"][lanes] = np.nan_to_num(values), np.isfinite(values)
        return info

    def _first(self, plant: Any) -> Lane:
        plants = LanePlants(self._family, self._single.noise_cm, Box(plant))
        tip = plants.observe().tip
        course = Course.of(targets_of([self._single.task])[0], tip[0])
        return Lane(course, plants.box, tip, (0.0, 0.0), -1.0).after_photo(plants)

    def _step(
        self, state: list[Number], inputs: list[Number]
    ) -> tuple[list[Number], list[Number], Number]:
        before: Lane = unflatten(self._like, iter(state))
        plants = LanePlants(self._family, self._single.noise_cm, before.box, inputs[1:])
        plants.apply(inputs[0])
        lane, minutes = before.after_photo(plants), self._rig.step_min
        reward = reward_for(
            lane.course.reached - before.course.reached, abs(lane.tip[0] - lane.target[0]), minutes
        )
        return (
            flatten(self._like, lane),
            [*lane.observation(minutes), reward, lane.course.goes_on, lane.frame],
            0.0,
        )
