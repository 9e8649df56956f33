"""The paper's evolution: NEAT networks, scored on the tip model."""

from collections import deque

import numpy as np

from plant_controller.network import INPUTS, Link, Network
from plant_controller.tip_tables import TipTables
from plant_core.geometry import Floats
from plant_evolve.arena import Arena, Networks
from plant_evolve.method import Method
from plant_evolve.neat import Population
from plant_evolve.search import Winner

CHAMPIONS = 100
# How many candidates enter each stage of the final, and how many sets of episodes it has.
FINAL = ((CHAMPIONS, 4), (12, 32))
TEST_SETS = 32
BREEDING, CHOOSING, TESTING = range(3)
RULE: list[Link] = [(0, INPUTS, -1.0), (2, INPUTS, 1.0)]
"""`rule` as a network: the target's x less the tip's."""


def fitness_of(scores: Floats, fitness: str) -> Floats:
    """Return each network's worst F1, or its mean F2."""
    return np.asarray(scores[..., 0].min(-1) if fitness == "f1" else scores[..., 1].mean(-1))


class NetworkSearch:
    kind = "network"

    def __init__(self, tables: TipTables, step_min: float, method: Method, seed: int) -> None:
        self.fitness: str = method.fitness
        self.arena = Arena(tables, step_min, seed)
        self.population = Population(method, seed)
        self._episodes = method.episodes
        self._seed = seed
        self._champions: deque[tuple[Networks, int]] = deque(maxlen=CHAMPIONS)

    def score(self, generation: int) -> tuple[Floats, int]:
        return self._try(self.population.networks, BREEDING, generation)

    def advance(self, fitness: Floats) -> None:
        self._champions.append((self.population.networks, int(fitness.argmax())))
        self.population.advance(fitness)

    def winner(self) -> Winner:
        """A generation's best score is partly luck, so the late champions meet on new episodes."""
        left = [networks[best] for networks, best in self._champions]
        steps = first = 0
        for places, sets in FINAL:
            means, used = self._mean(left[:places], CHOOSING, range(first, first + sets))
            left = [left[number] for number in np.argsort(-means, kind="stable")]
            steps, first = steps + used, first + sets
        (score, rule), used = self._mean([left[0], RULE], TESTING, range(TEST_SETS))
        policy = Network(scaling=self.arena.scaling, links=left[0]).model_dump(mode="json")
        return Winner(policy, float(score), float(rule), steps + used)

    def _try(self, networks: Networks, purpose: int, number: int) -> tuple[Floats, int]:
        rng = np.random.default_rng([self._seed, 9, purpose, number])
        scores, steps = self.arena.run(networks, self.arena.episodes(rng, self._episodes))
        return fitness_of(scores, self.fitness), steps

    def _mean(self, links: list[list[Link]], purpose: int, sets: range) -> tuple[Floats, int]:
        networks = Networks.of(links)
        fitnesses, steps = zip(*(self._try(networks, purpose, n) for n in sets), strict=True)
        return np.mean(fitnesses, axis=0), sum(steps)
