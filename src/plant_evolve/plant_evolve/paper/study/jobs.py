"""The pieces of a study. Each depends only on its plan and number, so any worker may do it."""

import numpy as np
from pydantic import BaseModel

from plant_controller.paper.network import INPUTS, LINK, OUTPUT
from plant_evolve.evolution import run_generations, select_winner
from plant_evolve.paper.arena import Arena, Networks
from plant_evolve.paper.kernel import Episodes
from plant_evolve.paper.method import Method
from plant_evolve.paper.neat import FIRST_WEIGHT
from plant_evolve.paper.network_search import NetworkSearch, fitness_of
from plant_evolve.paper.study.summary import MeanScores, Spread
from plant_evolve.paper.study.sweeps import Design
from plant_model.paper.tip_tables import TipTables

RUNS_PER_SEED = 1000
RANDOM_PER_JOB = 50_000
RANDOM_PER_SET = 250
RANDOM, BASELINE = 10, 11


class Plan(BaseModel):
    """All that decides a study's results."""

    version: int = 1
    model_sha256: str
    step_min: float
    seed: int
    design: Design

    def arena(self, tables: TipTables) -> Arena:
        return Arena(tables, self.step_min, self.seed)

    def baseline_episodes(self, arena: Arena) -> Episodes:
        rng = np.random.default_rng([self.seed, BASELINE])
        return arena.episodes(rng, self.design.baseline_courses)


class RandomResult(BaseModel):
    spreads: dict[str, Spread]


class CourseResult(BaseModel):
    best: MeanScores
    rule: MeanScores


def evolve_once(plan: Plan, model_name: str, method: Method, number: int, tables: TipTables) -> str:
    seed = plan.seed * RUNS_PER_SEED + number
    search = NetworkSearch(tables, plan.step_min, method, seed)
    history = run_generations(search, method.generations)
    model = model_name, plan.model_sha256
    return select_winner(
        search, history, model, "paper", seed, plan.step_min, tables.sides
    ).model_dump_json()


def try_random_networks(plan: Plan, number: int, tables: TipTables) -> str:
    """Score networks like a first generation's, under both fitness functions at once."""
    arena, rng = plan.arena(tables), np.random.default_rng([plan.seed, RANDOM, number])
    count = min(RANDOM_PER_JOB, plan.design.random_networks - number * RANDOM_PER_JOB)
    links = np.empty((count, INPUTS), LINK)
    links["source"], links["target"] = np.arange(INPUTS), OUTPUT
    links["weight"] = rng.uniform(-FIRST_WEIGHT, FIRST_WEIGHT, links.shape)
    scores = []
    for some in np.split(links, range(RANDOM_PER_SET, count, RANDOM_PER_SET)):
        networks = Networks(some.ravel(), np.arange(len(some) + 1) * INPUTS)
        scores.append(arena.run(networks, arena.episodes(rng, Method().episodes))[0])
    fitnesses = {name: fitness_of(np.concatenate(scores), name) for name in ("f1", "f2")}
    spreads = {
        name: Spread(
            count=count,
            mean=fitness.mean(),
            deviation=fitness.std(),
            highest=fitness.max(),
            over_half=int((fitness > 0.5).sum()),
        )
        for name, fitness in fitnesses.items()
    }
    return RandomResult(spreads=spreads).model_dump_json()


def solve_course(plan: Plan, number: int, tables: TipTables) -> str:
    from plant_evolve.paper.optimal import expected_scores

    arena = plan.arena(tables)
    course = plan.baseline_episodes(arena).course(number)
    scores = expected_scores(tables, course, plan.step_min, arena.most_steps)
    best, rule = (MeanScores(f1=f1, f2=f2) for f1, f2 in scores)
    return CourseResult(best=best, rule=rule).model_dump_json()
