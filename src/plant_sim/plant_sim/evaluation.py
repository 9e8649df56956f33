"""Scoring controllers on the same simulated plants."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from plant_controller import Controller, load
from plant_controller.steering import Steering
from plant_controller.task.sequence import Scores
from plant_core.intervals import Estimate, estimate, share
from plant_core.rig import Rig
from plant_core.system.signals import ctrl_c_ignored
from plant_core.tasks import PAPER_TASK, Task
from plant_model.model_file import read_tables
from plant_model.paper.target_generation import target_maker
from plant_model.paper.tip_tables import TipTables
from plant_sim.plants.base import Plant
from plant_sim.plants.registry import BEAN, OTHERS, plant_maker
from plant_sim.simulation import episode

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


def compare(
    names: Sequence[str],
    plant: str,
    rig: Rig,
    task: Task | None = None,
    episodes: int = 100,
    seed: int = 0,
    on_progress: Callable[[int], None] = lambda done: None,
) -> dict[str, Figures]:
    """Score controllers and `rule` on the same plants, targets and detector noise.

    Without a task, virtual plants get the paper's targets and a model's plants get generated ones.
    """
    controllers = {name: load(name, rig) for name in (*names, "rule")}
    make_plant = plant_maker(plant, rig)
    tables = None if task or plant in (BEAN, *OTHERS) else read_tables(Path(plant))

    def score_all(seeds: range) -> list[list[Scores]]:
        tasks = [generated_task(tables, s) if tables else task or PAPER_TASK for s in seeds]
        return [
            [
                score(controller, make_plant(s), its_task, rig, s)
                for controller in controllers.values()
            ]
            for s, its_task in zip(seeds, tasks, strict=True)
        ]

    seeds = unseen_seeds(seed, episodes)
    jobs = (delayed(score_all)(seeds[first : first + BATCH]) for first in range(0, episodes, BATCH))
    # A worker takes a second to start, and rule's episodes are the quick ones.
    workers = min(cpu_count(), 1 + episodes // (40 if len(controllers) > 1 else 200))
    plants: list[list[Scores]] = []
    with ctrl_c_ignored():
        batches = Parallel(workers, return_as="generator")(jobs)
    for batch in batches:
        plants += batch
        on_progress(len(plants))
    scores = dict(zip(controllers, zip(*plants, strict=True), strict=True))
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


def score(controller: Controller, plant: Plant, task: Task, rig: Rig, seed: int) -> Scores:
    """Steer one plant to the end, seen through the detector's noise."""
    steering = Steering(controller, task, rig)
    deque(episode(plant, steering, seed, with_stems=bool(task.obstacles)), maxlen=0)
    return steering.scores()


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
        share_reached=share(sum(p.reached for p in plants), sum(p.targets for p in plants)),
        hold_error_cm=estimate((plant.hold_error_cm for plant in plants), least=0),
        path_error_cm=estimate((plant.path_error_cm for plant in plants), least=0),
        share_untouched=share(touched.count(False), len(touched)),
        f1_over_rule=estimate(gains),
    )
