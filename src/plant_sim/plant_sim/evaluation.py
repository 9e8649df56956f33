"""Scoring controllers on the same simulated plants."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from plant_controller import Controller
from plant_controller.registry import load_for_simulation
from plant_controller.steering import Steering
from plant_controller.task.sequence import Scores
from plant_core.intervals import Estimate, clustered_share, estimate, share
from plant_core.rig import Rig
from plant_core.system.parallel import cores, in_parallel
from plant_core.tasks import PAPER_TASK, Task
from plant_model.model import Model, load_model
from plant_model.paper.target_generation import target_maker
from plant_model.paper.tip_tables import TipTables
from plant_sim.plants.base import Plant
from plant_sim.plants.registry import plant_maker, plant_of, source_of
from plant_sim.simulation import episode

log = logging.getLogger("growbox")

MOST_EPISODES = 100_000
BATCH = 10


@dataclass(frozen=True)
class Figures:
    """Means over plants; None where no plant gave anything to measure."""

    f1: Estimate | None
    f1_worst: float | None
    f2: Estimate | None
    share_reached: Estimate | None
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

    def row(self) -> dict[str, object]:
        return {"seed": self.seed, **vars(self.scores), "failed_steps": self.failed_steps}


def evaluate(
    controllers: Mapping[str, Controller],
    plant: str | Model,
    rig: Rig,
    task: Task | None = None,
    episodes: int = 100,
    seed: int = 0,
    on_progress: Callable[[int], None] = lambda done: None,
    workers: int | None = None,
) -> dict[str, list[PlantResult]]:
    """Steer the same plants, through the same targets and detector noise, with each controller.

    Without a task, a model's plants get generated targets and all others the paper's.
    """
    if isinstance(plant, str) and source_of(plant) == "file" and Path(plant).exists():
        plant = load_model(Path(plant), rig)
    make_plant = (
        plant_maker(plant, rig) if isinstance(plant, str) else partial(plant_of, plant, rig=rig)
    )
    tables = None if task or isinstance(plant, str) else plant.tables

    def steer_all(seeds: range) -> list[list[PlantResult]]:
        tasks = [generated_task(tables, s) if tables else task or PAPER_TASK for s in seeds]
        return [
            [
                steer(controller, make_plant(s), its_task, rig, s)
                for controller in controllers.values()
            ]
            for s, its_task in zip(seeds, tasks, strict=True)
        ]

    seeds = unseen_seeds(seed, episodes)
    jobs = (partial(steer_all, seeds[first : first + BATCH]) for first in range(0, episodes, BATCH))
    # A worker takes a second to start, and rule's episodes are the quick ones.
    workers = workers or min(cores(), 1 + episodes // (40 if len(controllers) > 1 else 200))
    plants: list[list[PlantResult]] = []
    for batch in in_parallel(jobs, workers):
        plants += batch
        on_progress(len(plants))
    return dict(zip(controllers, map(list, zip(*plants, strict=True)), strict=True))


def beside_rule(names: Sequence[str], rig: Rig) -> dict[str, Controller]:
    return {name: load_for_simulation(name, rig) for name in (*names, "rule")}


def warn_of_faults(name: str, plants: Sequence[PlantResult]) -> None:
    if faulty := [result for result in plants if result.fault]:
        steps = sum(result.failed_steps for result in faulty)
        log.warning(
            "%s failed in %d steps of %d plants: %s", name, steps, len(faulty), faulty[0].fault
        )


def figures_of(results: Mapping[str, Sequence[PlantResult]]) -> dict[str, Figures]:
    """`results` must include those of `rule`."""
    scores = {name: [plant.scores for plant in plants] for name, plants in results.items()}
    return {name: summarise(its, scores["rule"]) for name, its in scores.items()}


def generated_task(tables: TipTables, seed: int) -> Task:
    """Make each target from the one before, so that they do not depend on the controller."""
    next_target = target_maker(tables, seed)
    points = [tables.start_cm]
    while (point := next_target(points[-1])) is not None:
        points.append(point)
    return Task.through(*points[1:])


def unseen_seeds(seed: int, episodes: int) -> range:
    """Return plant seeds that neither the demo nor any tuning has used."""
    first = 1_000_000 + seed * MOST_EPISODES
    return range(first, first + episodes)


def steer(controller: Controller, plant: Plant, task: Task, rig: Rig, seed: int) -> PlantResult:
    """Steer one plant to the end, seen through the detector's noise."""
    steering = Steering(controller, task, rig)
    faults = [fault for _, decision in episode(plant, steering, seed) if (fault := decision.fault)]
    return PlantResult(seed, steering.scores(), len(faults), next(iter(faults), ""))


def summarise(plants: Sequence[Scores], under_rule: Sequence[Scores]) -> Figures:
    """Sum up one controller's plants. `under_rule` holds the same plants, in the same order."""
    touched = [plant.touched for plant in plants if plant.touched is not None]
    gains = [
        ours.f1 - rules.f1
        for ours, rules in zip(plants, under_rule, strict=True)
        if ours.f1 is not None and rules.f1 is not None
    ]
    return Figures(
        f1=estimate((plant.f1 for plant in plants), most=1),
        f1_worst=min((plant.f1 for plant in plants if plant.f1 is not None), default=None),
        f2=estimate((plant.f2 for plant in plants), 0, 1),
        share_reached=clustered_share([p.reached for p in plants], [p.targets for p in plants]),
        hold_error_cm=estimate((plant.hold_error_cm for plant in plants), least=0),
        path_error_cm=estimate((plant.path_error_cm for plant in plants), least=0),
        share_untouched=share(touched.count(False), len(touched)),
        f1_over_rule=estimate(gains),
    )
