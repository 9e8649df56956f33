"""Scoring controllers on the same simulated plants."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from plant_controller import Controller
from plant_controller.law import ControlLaw
from plant_controller.registry import load_for_simulation
from plant_controller.run_log import shared_prior
from plant_controller.steering import Steering
from plant_controller.task.sequence import Scores
from plant_core.intervals import Estimate, clustered_share, estimate, share
from plant_core.rig import Rig
from plant_core.system.parallel import cores, in_parallel
from plant_core.tasks import Task
from plant_sim.batch.lanes import fits_a_kernel, targets_of
from plant_sim.batch.rollout import Rollouts, cohorts
from plant_sim.envelope import reachable_counts
from plant_sim.plants.base import Family, Plant
from plant_sim.plants.registry import Plants
from plant_sim.simulation import episode

log = logging.getLogger("growbox")

MOST_EPISODES = 100_000
BASELINES = "pid", "rule"
BATCH = 10


@dataclass(frozen=True)
class Figures:
    """Means over plants; None where no plant gave anything to measure."""

    f1: Estimate | None
    f1_worst: float | None
    f2: Estimate | None
    share_reached: Estimate | None
    share_reachable: Estimate | None
    """See `plant_sim.envelope`. It is the same for every controller."""
    hold_error_cm: Estimate | None
    path_error_cm: Estimate | None
    share_untouched: Estimate | None
    f1_over_rule: Estimate | None


@dataclass(frozen=True)
class PlantResult:
    seed: int
    """`growbox run sim --seed` grows the same plant, and sees it through the same noise."""
    scores: Scores
    failed_steps: int = 0
    """Steps in which the controller raised, hung or returned nonsense."""
    fault: str = ""
    """The first of those."""
    reachable: int = 0

    def row(self) -> dict[str, object]:
        return {
            "seed": self.seed,
            **vars(self.scores),
            "reachable": self.reachable,
            "failed_steps": self.failed_steps,
        }


def evaluate(
    controllers: Mapping[str, Controller],
    plants: Plants,
    rig: Rig,
    task_of: Callable[[int], Task],
    seeds: range,
    on_progress: Callable[[int], None] = lambda done: None,
    workers: int | None = None,
) -> dict[str, list[PlantResult]]:
    """Steer the same plants, through the same targets and detector noise, with each controller.

    What can be is compiled, which gives a run's scores but for the rounding of 32 bits.
    """
    tasks = {seed: task_of(seed) for seed in seeds}
    for controller in controllers.values():
        shared_prior(controller, plants.model)
    is_plain = fits_a_kernel(rig, *tasks.values()) and not any(t.obstacles for t in tasks.values())
    results, stepped = {}, {}
    for name, controller in controllers.items():
        if plants.family and is_plain and (law := controller.law()):
            results[name] = list(_compiled(law, plants.family, tasks))
        else:
            stepped[name] = controller
    if stepped:
        results |= _stepped(stepped, plants, rig, tasks, on_progress, workers)
    counts = reachable_counts(plants, rig, tasks)
    on_progress(len(seeds))
    return {
        name: [
            replace(plant, reachable=count)
            for plant, count in zip(results[name], counts, strict=True)
        ]
        for name in controllers
    }


def _compiled(law: ControlLaw, family: Family, tasks: Mapping[int, Task]) -> Iterator[PlantResult]:
    rollouts = Rollouts(family, law, max(len(task.targets) for task in tasks.values()))
    for seeds, cohort in cohorts(family, list(tasks)):
        targets_cm = targets_of([tasks[seed] for seed in seeds], rollouts.targets)
        columns = rollouts.run(cohort, targets_cm).course.scores()
        for seed, *row in zip(
            seeds, *(column[0].tolist() for column in columns.values()), strict=True
        ):
            values: list[Any] = [None if math.isnan(value) else value for value in row]
            yield PlantResult(seed, Scores(**dict(zip(columns, values, strict=True))))


def _stepped(
    controllers: Mapping[str, Controller],
    plants: Plants,
    rig: Rig,
    tasks: Mapping[int, Task],
    on_progress: Callable[[int], None],
    workers: int | None,
) -> dict[str, list[PlantResult]]:
    def steer_all(some: list[tuple[int, Task]]) -> list[list[PlantResult]]:
        return [
            [steer(each, plants.make(seed), task, rig, seed) for each in controllers.values()]
            for seed, task in some
        ]

    every = list(tasks.items())
    jobs = [
        partial(steer_all, every[first : first + BATCH]) for first in range(0, len(every), BATCH)
    ]
    done: list[list[PlantResult]] = []
    # A worker takes a second to start.
    for batch in in_parallel(jobs, workers or min(cores(), 1 + len(jobs) // 2)):
        done += batch
        on_progress(len(done))
    return dict(zip(controllers, map(list, zip(*done, strict=True)), strict=True))


def beside_baselines(names: Sequence[str], rig: Rig) -> dict[str, Controller]:
    return {name: load_for_simulation(name, rig) for name in (*names, *BASELINES)}


def warn_of_faults(name: str, plants: Sequence[PlantResult]) -> None:
    if faulty := [result for result in plants if result.fault]:
        steps = sum(result.failed_steps for result in faulty)
        log.warning(
            "%s failed in %d steps of %d plants: %s", name, steps, len(faulty), faulty[0].fault
        )


def figures_of(results: Mapping[str, Sequence[PlantResult]]) -> dict[str, Figures]:
    """`results` must include those of `rule`."""
    return {name: summarise(its, results["rule"]) for name, its in results.items()}


def unseen_seeds(seed: int, episodes: int) -> range:
    """Return plant seeds that neither the demo nor any tuning has used."""
    first = 1_000_000 + seed * MOST_EPISODES
    return range(first, first + episodes)


def steer(controller: Controller, plant: Plant, task: Task, rig: Rig, seed: int) -> PlantResult:
    """Steer one plant to the end, seen through the detector's noise."""
    steering = Steering(controller, task, rig)
    faults = [fault for _, decision in episode(plant, steering, seed) if (fault := decision.fault)]
    return PlantResult(seed, steering.scores(), len(faults), next(iter(faults), ""))


def summarise(results: Sequence[PlantResult], rules: Sequence[PlantResult]) -> Figures:
    """Sum up one controller's plants. `rules` holds the same plants, in the same order."""
    plants, under_rule = ([result.scores for result in each] for each in (results, rules))
    touched = [plant.touched for plant in plants if plant.touched is not None]
    gains = [
        ours.f1 - rule.f1
        for ours, rule in zip(plants, under_rule, strict=True)
        if ours.f1 is not None and rule.f1 is not None
    ]
    return Figures(
        f1=estimate((plant.f1 for plant in plants), most=1),
        f1_worst=min((plant.f1 for plant in plants if plant.f1 is not None), default=None),
        f2=estimate((plant.f2 for plant in plants), 0, 1),
        share_reached=clustered_share([p.reached for p in plants], [p.targets for p in plants]),
        share_reachable=clustered_share(
            [r.reachable for r in results], [p.targets for p in plants]
        ),
        hold_error_cm=estimate((plant.hold_error_cm for plant in plants), least=0),
        path_error_cm=estimate((plant.path_error_cm for plant in plants), least=0),
        share_untouched=share(touched.count(False), len(touched)),
        f1_over_rule=estimate(gains),
    )
