"""What a controller can reach, worked out on a model before a plant is spent."""

import copy
import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plant_controller.controller import Controller
from plant_controller.steering import Steering
from plant_core.geometry import Floats, as_point
from plant_core.intervals import share
from plant_core.rig import Rig
from plant_core.system.parallel import in_parallel
from plant_core.tasks import REACH_CM, Target, Task
from plant_model.model import Model
from plant_sim.batch.detours import among_obstacles
from plant_sim.batch.lanes import MOST_TARGETS, Course, fits_a_kernel, targets_of
from plant_sim.batch.rollout import Cohort, Rollouts
from plant_sim.forecast import RunSoFar
from plant_sim.plants.base import Plant
from plant_sim.plants.fitted import FittedPlants
from plant_sim.plants.registry import Plants, plants_of
from plant_sim.reach_map import ROOM_CM, ReachMap, Region, chances_by_height
from plant_sim.simulation import episode

log = logging.getLogger("growbox")
_told: list[str] = []

LIKELY = 0.9
EVEN_CHANCE = 0.5
HOPELESS = 0.2
PAST_DATA = 1.4
"""How much wider and higher than the tracks the map is."""
LUCK = 0.03
"""The margin over `LIKELY` that a point needs, as the first of many to pass may be lucky."""
NEIGHBOURS = 3
SETTLED = 0.15
"""Plants are stepped until each chance's 95% interval is this narrow, or up to `Effort.plants`."""
BATCH = 8
ANY_TARGET = Task.through((0.0, 1.0))


@dataclass(frozen=True)
class Effort:
    plants: int
    plants_a_cell: int
    cells_across: int
    candidates: int


COMPILED, STEPPED = Effort(384, 32, 25, 10), Effort(48, 8, 13, 4)
PLANTS_AMONG_OBSTACLES = 32
MOST_PLANT_STEPS = 2_000_000
"""A very long run is rated on fewer plants, which bounds the memory."""
NEAREST_CELLS = 300
"""Candidates for a better point are spread over so many."""


@dataclass(frozen=True)
class Outlook:
    target: Target
    chance: float
    """Of being reached in its turn, with the stem clear of every obstacle."""
    arrival_min: float | None
    """The median run time of arrival, among plants that arrive."""
    arrival_range_min: tuple[float, float] | None
    """Eight in ten of those arrive between these times."""


class Planner:
    """It plans on any plants: those of a model, of a family or of the user's own class."""

    def __init__(
        self,
        plants: Plants,
        controller: Controller,
        rig: Rig,
        seed: int = 0,
        workers: int = 1,
        start_min: float = 0.0,
    ) -> None:
        """More than one of `workers` shares out the slow work, which is stepped in Python.

        The controller goes on from the state that it is in.
        """
        self._plants, self._controller, self._rig = plants, controller, rig
        self._law = controller.law()
        self._seed, self._workers, self._start_min = seed, workers, start_min
        self._cohort, self._rollouts = cache(self._draw_cohort), dict[int, Rollouts]()

    @classmethod
    def going_on(cls, so_far: RunSoFar, model: Model) -> Self:
        """Plan the rest of a run, on plants that would have done as this one did."""
        plants = plants_of(model, so_far.rig, so_far.forecaster)
        return cls(plants, so_far.controller, so_far.rig, start_min=so_far.time_min)

    def outlook(self, task: Task) -> list[Outlook]:
        if not task.targets:
            return []
        times = self._arrivals([task], self._effort(task).plants)[0]
        return list(map(_outlook, task.targets, times.T))

    def reach_map(
        self, seen: Region, on_progress: Callable[[int], None], targets: int = 1
    ) -> ReachMap:
        """Map a little past where tips have been seen. Progress is in percent.

        A tip that is held at one x passes every height, so one plant serves a whole column.
        `targets` is the length of the lists that will be rated next, which can share the kernel.
        """
        effort, half_width = self._effort(ANY_TARGET), seen.half_width_cm * PAST_DATA
        spacing = math.ceil(20 * half_width / (effort.cells_across - 1)) / 10
        x_cm = spacing * (np.arange(effort.cells_across, dtype=float) - effort.cells_across // 2)
        y_cm = np.arange(round(seen.bottom_cm, 1), seen.top_cm * PAST_DATA, spacing)
        tasks = [Task.through((x, y_cm[-1] + 2 * REACH_CM)) for x in x_cm.tolist()]
        if effort is COMPILED:
            rollouts = self._kernel_for(targets if 0 < targets <= MOST_TARGETS else 1)
            points = targets_of(tasks, rollouts.targets)[:, None]
            tips = rollouts.run(self._cohort(effort.plants_a_cell), points, keeps_tips=True).tips_cm
            columns: Iterable[NDArray[Any]] = tips.transpose(2, 1, 0, 3)
        else:
            jobs = (partial(self._tips, task, effort.plants_a_cell) for task in tasks)
            columns = in_parallel(jobs, self._workers)
        chances = []
        for x, column in zip(x_cm, columns, strict=True):
            chances.append(chances_by_height(x, y_cm, *column))
            on_progress(100 * len(chances) // len(x_cm))
        return ReachMap(x_cm, y_cm, np.transpose(chances))

    def nearest_reachable(self, task: Task, index: int, reach: ReachMap) -> Outlook | None:
        """Return the nearest likely point to put in a target's place, or else the likeliest."""
        effort, wanted = self._effort(ANY_TARGET), task.targets[index]
        if task.obstacles and reach.at(wanted.point_cm) > EVEN_CHANCE:
            return None  # The point is within reach, and it is the way there that is hard.
        points = reach.points_cm[reach.chances.ravel() > LIKELY * reach.chances.max()]
        before = [target.point_cm for target in task.targets[:index]][-NEIGHBOURS:]
        points = points[points[:, 1] > (before[-1][1] if before else 0)]
        for disc in task.obstacles:
            points = points[np.hypot(*(points - disc.centre_cm).T) > disc.radius_cm + ROOM_CM]
        points = points[np.argsort(np.hypot(*(points - wanted.point_cm).T))[:NEAREST_CELLS]]
        if not len(points):
            return None
        points = points[np.unique(np.geomspace(1, len(points), effort.candidates).astype(int)) - 1]
        # The search leaves out shapes, which are slow. Its choice is then rated afresh, in full.
        trials = [Task.through(*before, as_point(point)) for point in points]
        chances = self._last_chances(trials, effort.plants_a_cell)
        best = points[np.minimum(chances, LIKELY + LUCK).argmax()]
        moved = Target(point_cm=as_point(best.round(2)), name=wanted.name)
        return self.outlook(task.model_copy(update={"targets": (*task.targets[:index], moved)}))[-1]

    def _effort(self, task: Task) -> Effort:
        family = self._plants.family
        has_stems = isinstance(family, FittedPlants) or not task.obstacles
        return (
            COMPILED
            if family and self._law and has_stems and fits_a_kernel(self._rig, task)
            else STEPPED
        )

    def _last_chances(self, tasks: list[Task], plants: int) -> Floats:
        return np.array([np.isfinite(its[:, -1]).mean() for its in self._arrivals(tasks, plants)])

    def _seeds(self, plants: int) -> range:
        return range(self._seed * COMPILED.plants, self._seed * COMPILED.plants + plants)

    def _draw_cohort(self, plants: int) -> Cohort:
        assert self._plants.family is not None
        plants = min(plants, max(MOST_PLANT_STEPS // self._rig.steps, BATCH))
        return Cohort.of(self._plants.family, self._seeds(plants))

    def _kernel_for(self, targets: int) -> Rollouts:
        """A kernel for longer lists serves too, and saves compiling."""
        assert self._plants.family is not None and self._law is not None
        if (length := max([targets, *self._rollouts])) not in self._rollouts:
            self._rollouts[length] = Rollouts(self._plants.family, self._law, length)
        return self._rollouts[length]

    def _arrivals(self, tasks: list[Task], plants: int) -> list[Floats]:
        """Return for each task the run time of each arrival, or NaN, as (plants, targets)."""
        task, family = tasks[0], self._plants.family
        if self._effort(task) is STEPPED:
            # Many tasks are shared out. One task has only its plants, if they are slow.
            jobs = [
                partial(self._stepped, each, plants, 1 if tasks[1:] else self._workers)
                for each in tasks
            ]
            return list(in_parallel(jobs, self._workers if tasks[1:] else 1))
        rollouts, touched = self._kernel_for(len(task.targets)), np.full(1, np.inf)
        course: Course
        if task.obstacles and isinstance(family, FittedPlants):
            course, touched = among_obstacles(
                rollouts, family, self._cohort(PLANTS_AMONG_OBSTACLES), task
            )
        else:
            course = rollouts.run(
                self._cohort(plants), targets_of(tasks, rollouts.targets)[:, None]
            ).course
        steps = np.stack(
            [t.is_reached * t.ended_at for t in course.targets[: len(task.targets)]],
            -1,
            dtype=float,
        )
        in_time = (steps > 0) & (steps < touched[:, None])
        return list(np.where(in_time, self._start_min + (steps - 1) * self._rig.step_min, np.nan))

    def _stepped(self, task: Task, plants: int, workers: int) -> Floats:
        steer = partial(_steer, self._plants.make, self._controller, task, self._rig)
        times: list[list[float]] = []
        for first in self._seeds(plants)[::BATCH]:
            times += in_parallel(
                [partial(steer, seed) for seed in range(first, first + BATCH)], workers
            )
            if all(_settled(hits, len(times)) for hits in np.isfinite(times).sum(axis=0)):
                break
        return np.asarray(np.add(times, self._start_min))

    def _tips(self, task: Task, plants: int) -> Floats:
        """Return the tips that are seen on the way through a task, as (2, steps, plants)."""
        tips = np.full((plants, self._rig.steps + 1, 2), np.nan)
        for seed, its in zip(self._seeds(plants), tips, strict=True):
            steering = Steering(copy.deepcopy(self._controller), task, self._rig, is_under_way=True)
            seen = [moment.tip_cm for moment in episode(self._plants.make(seed), steering, seed)]
            its[: len(seen)] = seen
        return tips.T

    def __getstate__(self) -> dict[str, Any]:
        """A worker steps in Python, and has no use for the kernels."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_cohort", "_rollouts")
        }


def label(index: int, target: Target) -> str:
    return "{} ({:g}, {:g})".format(target.name or f"target {index + 1}", *target.point_cm)


def hopeless_targets(controller: Controller, model: Model, task: Task, rig: Rig) -> list[str]:
    """Return a warning for each target that a new run is very unlikely to reach."""
    planner = Planner(plants_of(model, rig), controller, rig)
    return [
        f"{label(index, outlook.target)} has a {outlook.chance:.0%} chance on the model; "
        "growbox plan suggests a point within reach"
        for index, outlook in enumerate(
            planner.outlook(task) if controller.steers_to_targets else []
        )
        if outlook.chance < HOPELESS
    ]


def _steer(
    make_plant: Callable[[int], Plant], controller: Controller, task: Task, rig: Rig, seed: int
) -> list[float]:
    """Return when each target was reached, or NaN if it was not before the stem touched."""
    steering = Steering(copy.deepcopy(controller), task, rig, is_under_way=True)
    for _, decision in episode(make_plant(seed), steering, seed):
        if decision.fault:
            _warn_once(decision.fault)
        if steering.plants[0].has_touched:
            break
    attempts = steering.sequence.attempts
    return [(a.ended_min or 0.0) if a.state == "reached" else math.nan for a in attempts]


def _warn_once(fault: str) -> None:
    if not _told:
        _told.append(fault)
        log.warning("In some steps %s", fault)


def _settled(hits: int, tries: int) -> bool:
    chance = share(hits, tries)
    return chance is not None and (chance.high or 1) - (chance.low or 0) < SETTLED


def _outlook(target: Target, times: Floats) -> Outlook:
    arrived = times[np.isfinite(times)]
    if not len(arrived):
        return Outlook(target, 0.0, None, None)
    early, median, late = np.quantile(arrived, (0.1, 0.5, 0.9)).tolist()
    return Outlook(target, len(arrived) / len(times), median, (early, late))
