"""From a study's saved pieces to the figures in its summary."""

import math
from dataclasses import replace

import numpy as np

from plant_controller.controller_file import ControllerFile
from plant_controller.paper.network import Link, Network, NetworkController
from plant_controller.steering import Steering
from plant_core.geometry import Floats, as_point
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_evolve.paper.arena import Networks
from plant_evolve.paper.network_search import RULE
from plant_evolve.paper.study.jobs import BASELINE, CourseResult, Plan
from plant_evolve.paper.study.summary import Baselines, MeanScores, Spread, Trajectory, Variant
from plant_model.paper.tip_tables import TipTables
from plant_sim.paper.tip_plant import TipPlant
from plant_sim.simulation import episode

PLANTS_PER_COURSE = 200
SMOOTHED_OVER = 25
NEAR_FINAL = 0.02


def variant_figures(
    plan: Plan, tables: TipTables, name: str, runs: dict[str, ControllerFile]
) -> Variant:
    """Sum up one variant's runs, given by their files' names."""
    origins = [run.origin for run in runs.values()]
    curves = np.array([origin.best for origin in origins])
    # Each run had its own fresh episodes, so runs compare by their lead over rule on those.
    winner_file = max(runs, key=lambda file: runs[file].origin.score - runs[file].origin.rule_score)
    winner, fitness = Network.model_validate(runs[winner_file].policy), origins[0].fitness
    tried = sorted(_trajectories(plan, tables, winner), key=lambda t: getattr(t.scores, fitness))
    return Variant(
        name=name,
        fitness=fitness,
        highest=curves.max(),
        converged=converged_by(np.median(curves, axis=0)),
        fresh_median=np.median([origin.score for origin in origins]),
        rule_median=np.median([origin.rule_score for origin in origins]),
        steps=sum(origin.steps for origin in origins),
        winner_file=winner_file,
        winner_scores=_on_baseline_courses(plan, tables, winner.links),
        winner=winner,
        curves=curves.tolist(),
        worst=tried[0],
        typical=tried[len(tried) // 2],
    )


def converged_by(curve: Floats) -> int:
    """Return the generation by which a curve, smoothed, first comes near its final level."""
    width = math.ceil(min(SMOOTHED_OVER, len(curve) / 4))
    smooth = np.convolve(curve, np.ones(width) / width, "valid")
    return int((smooth >= smooth[-width:].mean() - NEAR_FINAL).argmax()) + (width + 1) // 2


def pooled(parts: list[Spread]) -> Spread:
    counts, means, deviations = np.array([(p.count, p.mean, p.deviation) for p in parts]).T
    mean = np.average(means, weights=counts)
    return Spread(
        count=int(counts.sum()),
        mean=mean,
        deviation=math.sqrt(np.average(deviations**2 + (means - mean) ** 2, weights=counts)),
        highest=max(part.highest for part in parts),
        over_half=sum(part.over_half for part in parts),
    )


def baseline_figures(plan: Plan, tables: TipTables, courses: list[CourseResult]) -> Baselines:
    return Baselines(
        courses=len(courses),
        rule=_on_baseline_courses(plan, tables, RULE),
        rule_on_grid=_mean(np.array([(course.rule.f1, course.rule.f2) for course in courses])),
        best=_mean(np.array([(course.best.f1, course.best.f2) for course in courses])),
    )


def _on_baseline_courses(plan: Plan, tables: TipTables, links: list[Link]) -> MeanScores:
    arena, networks = plan.arena(tables), Networks.of([links])
    episodes, rng = plan.baseline_episodes(arena), np.random.default_rng([plan.seed, BASELINE, 1])
    anew = (episodes._replace(draws=arena.draws(rng)) for _ in range(PLANTS_PER_COURSE))
    return _mean(np.array([arena.run(networks, plants)[0] for plants in anew]))


def _mean(scores: Floats) -> MeanScores:
    f1, f2 = scores.reshape(-1, 2).mean(axis=0)
    return MeanScores(f1=f1, f2=f2)


def _trajectories(plan: Plan, tables: TipTables, network: Network) -> list[Trajectory]:
    """Steer one model plant along each baseline course, as a run would."""
    arena = plan.arena(tables)
    hours = arena.most_steps * plan.step_min / 60
    rig = Rig().model_copy(update={"step_min": plan.step_min, "duration_h": hours})
    episodes, trajectories = plan.baseline_episodes(arena), []
    for number in range(len(episodes.courses)):
        targets = [as_point(target) for target in episodes.course(number)[1:]]
        steering = Steering(NetworkController(network, rig), Task.through(*targets), rig)
        plant = TipPlant(replace(tables, sides=rig.sides), number)
        moments = list(episode(plant, steering, number, noise_cm=0))
        scores = steering.sequence.scores()
        trajectory = Trajectory(
            tips_cm=np.round([moment.tip_cm for moment in moments], 2).tolist(),
            right_lit=[rig.sides[1] in moment.lit for moment in moments[1:]],
            targets_cm=targets,
            reached=[attempt.state == "reached" for attempt in steering.sequence.attempts],
            scores=MeanScores(f1=scores.f1, f2=scores.f2),
        )
        trajectories.append(trajectory)
    return trajectories
