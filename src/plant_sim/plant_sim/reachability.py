"""What a controller can reach, worked out on a model before a plant is spent."""

import copy
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from plant_controller.controller import Controller
from plant_controller.controllers.predictive import memory_of
from plant_controller.steering import Steering
from plant_core.geometry import Floats, Point, as_point
from plant_core.intervals import share
from plant_core.rig import Rig
from plant_core.system.parallel import in_parallel
from plant_core.tasks import Target, Task
from plant_core.tracks import Track
from plant_model.memory import MemoryModel
from plant_model.model import load_model
from plant_model.paper.tip_tables import TipTables
from plant_sim.batch.rollout import arrivals
from plant_sim.forecast import catch_up, rest_of
from plant_sim.paper.tip_plant import TipPlant
from plant_sim.plants.base import Plant
from plant_sim.plants.fitted import MemoryPlant
from plant_sim.plants.registry import PlantMaker
from plant_sim.simulation import alternating_track, episode

log = logging.getLogger("growbox")
_told: list[str] = []

LIKELY = 0.9
HOPELESS = 0.2
PAST_DATA = 1.5
"""How much wider and higher than the tracks the map is."""
LUCK = 0.03
"""The margin over `LIKELY` that a point needs, as the first of many to pass may be lucky."""
NEIGHBOURS = 3
ROOM_CM = 1.0
SETTLED = 0.15
"""Plants are stepped until each chance's 95% interval is this narrow, or up to `Effort.plants`."""
BATCH = 8
KERNEL_TARGETS = 12
"""Longer lists are stepped in Python, as the kernel's work grows with the list at every step."""


@dataclass(frozen=True)
class Effort:
    plants: int
    plants_a_cell: int
    cells_across: int
    candidates: int


COMPILED, STEPPED = Effort(1024, 64, 49, 400), Effort(48, 8, 13, 12)


@dataclass(frozen=True)
class Outlook:
    target: Target
    chance: float
    """Of being reached in its turn, with the stem clear of every obstacle."""
    arrival_min: float | None
    """The median run time of arrival, among plants that arrive."""
    arrival_range_min: tuple[float, float] | None
    """Eight in ten of those arrive between these times."""


@dataclass(frozen=True)
class Region:
    """Where tips have been."""

    half_width_cm: float
    bottom_cm: float
    top_cm: float

    @classmethod
    def of_tables(cls, tables: TipTables) -> Self:
        return cls(np.abs(tables.span_cm).max(), tables.start_cm[1], tables.ceiling_cm)

    @classmethod
    def of_plant(cls, plant: Plant, rig: Rig) -> Self:
        """Grow it under alternating light to find out."""
        x, y = alternating_track(plant, rig, 0).tip_cm.T
        return cls(max(np.abs(x).max(), ROOM_CM), y[0], max(y.max(), y[0] + ROOM_CM))


@dataclass(frozen=True)
class ReachMap:
    """The chance of each point as a plant's only target, as `chances[y, x]`."""

    x_cm: Floats
    y_cm: Floats
    chances: Floats

    def at(self, point_cm: Point) -> float:
        """Return the nearest cell's chance, or 0 off the map."""
        across, up = np.abs(self.x_cm - point_cm[0]), np.abs(self.y_cm - point_cm[1])
        on_map = max(across.min(), up.min()) < self.x_cm[1] - self.x_cm[0]
        return float(self.chances[up.argmin(), across.argmin()]) if on_map else 0.0


class Planner:
    """It plans on a fitted model, or on any plants that a `PlantMaker` makes."""

    def __init__(
        self,
        model: MemoryModel | TipTables | PlantMaker,
        controller: Controller,
        rig: Rig,
        seed: int = 0,
        workers: int = 1,
    ) -> None:
        """More than one of `workers` shares out the slow work, which is stepped in Python."""
        self._workers = workers
        self._model, self._controller, self._rig, self._seed = model, controller, rig, seed

    @classmethod
    def for_run(cls, controller: Controller, model_file: Path | None, rig: Rig) -> "Planner | None":
        """Plan on a run's model file, or else on the model that its controller carries."""
        if not controller.steers_to_targets:
            return None
        fitted = load_model(model_file, rig) if model_file else None
        model = (fitted.memory or fitted.tables) if fitted else memory_of(controller)
        return cls(model, controller, rig) if model else None

    def outlook(self, task: Task, history: Track | None = None) -> list[Outlook]:
        """Rate each target: for a new plant, or for the one whose run so far is `history`."""
        if not task.targets:
            return []
        times = self._arrivals([task], self._effort(task).plants, history)[0]
        return list(map(_outlook, task.targets, times.T))

    def reach_map(self, seen: Region, on_progress: Callable[[int], None]) -> ReachMap:
        """Map a little past where tips have been seen. Progress is in percent."""
        effort = self._effort(Task())
        half_width = seen.half_width_cm * PAST_DATA
        spacing = math.ceil(20 * half_width / (effort.cells_across - 1)) / 10
        x_cm = spacing * (np.arange(effort.cells_across, dtype=float) - effort.cells_across // 2)
        y_cm = np.arange(round(seen.bottom_cm, 1), seen.top_cm * PAST_DATA, spacing)
        points = _grid(x_cm, y_cm)
        chances: list[float] = []
        for some in np.array_split(points, 1 if effort is COMPILED else len(y_cm)):
            tasks = [Task.through(as_point(point)) for point in some]
            chances += self._last_chances(tasks, effort.plants_a_cell).tolist()
            on_progress(100 * len(chances) // len(points))
        return ReachMap(x_cm, y_cm, np.reshape(chances, (len(y_cm), len(x_cm))))

    def nearest_reachable(self, task: Task, index: int, reach: ReachMap) -> Outlook | None:
        """Return the nearest likely point to put in a target's place, or else the likeliest."""
        effort, wanted = self._effort(Task()), task.targets[index]
        points = _grid(reach.x_cm, reach.y_cm)[reach.chances.ravel() > LIKELY * reach.chances.max()]
        before = [target.point_cm for target in task.targets[:index]][-NEIGHBOURS:]
        points = points[points[:, 1] > (before[-1][1] if before else 0)]
        for disc in task.obstacles:
            points = points[np.hypot(*(points - disc.centre_cm).T) > disc.radius_cm + ROOM_CM]
        points = points[np.argsort(np.hypot(*(points - wanted.point_cm).T))[: effort.candidates]]
        if not len(points):
            return None
        # The search leaves out shapes, which are slow. Its choice is then rated afresh, in full.
        trials = [Task.through(*before, as_point(point)) for point in points]
        chances = self._last_chances(trials, effort.plants_a_cell * 2)
        best = points[np.minimum(chances, LIKELY + LUCK).argmax()]
        if math.dist(best, wanted.point_cm) < reach.x_cm[1] - reach.x_cm[0] and task.obstacles:
            return None  # The point is within reach, and it is the way there that is hard.
        moved = Target(point_cm=as_point(best.round(2)), name=wanted.name)
        return self.outlook(task.model_copy(update={"targets": (*task.targets[:index], moved)}))[-1]

    def _effort(self, task: Task) -> Effort:
        plain = not (task.obstacles or task.path_cm) and len(task.targets) <= KERNEL_TARGETS
        compiles = isinstance(self._model, MemoryModel) and self._controller.law() is not None
        return COMPILED if compiles and plain else STEPPED

    def _last_chances(self, tasks: list[Task], plants: int) -> Floats:
        return np.array([np.isfinite(its[:, -1]).mean() for its in self._arrivals(tasks, plants)])

    def _arrivals(
        self, tasks: list[Task], plants: int, history: Track | None = None
    ) -> list[Floats]:
        """Return for each task the run time of each arrival, or NaN, as (plants, targets)."""
        model, rig = self._model, self._rig
        if isinstance(model, MemoryModel) and self._effort(tasks[0]) is COMPILED:
            points = np.array([[target.point_cm for target in task.targets] for task in tasks])
            return list(arrivals(model, self._controller, rig, points, plants, self._seed, history))
        # A map has many tasks to share out. One task has only its plants, if they are slow.
        jobs = [partial(self._stepped, task, plants, history) for task in tasks]
        return list(in_parallel(jobs, self._workers if tasks[1:] else 1))

    def _stepped(self, task: Task, plants: int, history: Track | None) -> Floats:
        model, rig, controller = self._model, self._rig, copy.deepcopy(self._controller)
        start_min = float(history.time_min[-1]) if history and len(history.time_min) else 0.0
        make_plant: PlantMaker
        controller.reset()
        if isinstance(model, MemoryModel):
            belief, _ = catch_up(model, controller, rig, history)
            make_plant = partial(MemoryPlant, model, belief=belief, rig=rig)
        elif isinstance(model, TipTables):
            seen = history.tip_cm[np.isfinite(history.tip_cm[:, 0])] if history else np.empty(0)
            now = replace(model, start_cm=as_point(seen[-1])) if len(seen) else model
            make_plant = partial(TipPlant, now)
        else:
            make_plant = model
        steer = partial(_steer, make_plant, controller, task, rest_of(rig, start_min))
        times: list[list[float]] = []
        for first in range(self._seed * plants, (self._seed + 1) * plants, BATCH):
            jobs = [partial(steer, seed) for seed in range(first, first + BATCH)]
            times += in_parallel(jobs, self._workers if task.obstacles else 1)
            if all(_settled(hits, len(times)) for hits in np.isfinite(times).sum(axis=0)):
                break
        return np.asarray(np.add(times, start_min))


def label(index: int, target: Target) -> str:
    return "{} ({:g}, {:g})".format(target.name or f"target {index + 1}", *target.point_cm)


def hopeless_targets(
    controller: Controller, model_file: Path | None, task: Task, rig: Rig
) -> list[str]:
    """Return a warning for each target that a new run is very unlikely to reach."""
    planner = Planner.for_run(controller, model_file, rig)
    return [
        f"{label(index, outlook.target)} has a {outlook.chance:.0%} chance on the model; "
        "growbox plan suggests a point within reach"
        for index, outlook in enumerate(planner.outlook(task) if planner else [])
        if outlook.chance < HOPELESS
    ]


def _steer(
    make_plant: PlantMaker, controller: Controller, task: Task, rig: Rig, seed: int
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


def _grid(x_cm: Floats, y_cm: Floats) -> Floats:
    return np.stack(np.meshgrid(x_cm, y_cm), axis=-1).reshape(-1, 2)
