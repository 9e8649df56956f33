"""The paper's evolution: NEAT networks, scored on the tip model."""

from collections import deque

import numpy as np

from plant_controller.paper.network import OUTPUT, Link, Network
from plant_core.geometry import Floats
from plant_core.random_streams import Stream
from plant_evolve.paper.arena import Arena, Networks, renumbered
from plant_evolve.paper.method import Method
from plant_evolve.paper.neat import Population
from plant_evolve.search import Winner
from plant_model.paper.tip_tables import TipTables

CHAMPIONS = 500
# Each stage of the final: its sets of episodes, and how many networks go on from it.
FINAL = ((4, 24), (16, 6), (48, 1))
TEST_SETS = 32
BREEDING, CHOOSING, TESTING = range(3)
RULE: list[Link] = [(0, OUTPUT, -1.0), (2, OUTPUT, 1.0)]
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
        self._champions: deque[list[Link]] = deque(maxlen=CHAMPIONS)

    def score(self, generation: int) -> tuple[Floats, int]:
        scores, steps = self._run(self.population.networks, BREEDING, generation)
        return fitness_of(scores, self.fitness), steps

    def advance(self, fitness: Floats) -> None:
        self._champions.append(self.population.networks[int(fitness.argmax())])
        self.population.advance(fitness)

    def winner(self) -> Winner:
        """A generation's best score is partly luck, so the champions meet on new episodes.

        Their mean score decides, since the worst of a set says little about a network.
        """
        left = [list(links) for links in dict.fromkeys(map(tuple, reversed(self._champions)))]
        steps = first = 0
        for sets, going_on in FINAL:
            scores, used = self._run_sets(left, CHOOSING, range(first, first + sets))
            means = scores[..., ("f1", "f2").index(self.fitness)].mean(axis=(0, 2))
            left = [left[number] for number in np.argsort(-means, kind="stable")[:going_on]]
            steps, first = steps + used, first + sets
        scores, used = self._run_sets([left[0], RULE], TESTING, range(TEST_SETS))
        score, rule_score = fitness_of(scores, self.fitness).mean(axis=0).tolist()
        network = Network(scaling=self.arena.scaling, links=renumbered(left[0]))
        return Winner(network.model_dump(mode="json"), score, rule_score, steps + used)

    def _run(self, networks: Networks, purpose: int, number: int) -> tuple[Floats, int]:
        rng = Stream.NETWORK_EPISODES.rng(self._seed, purpose, number)
        return self.arena.run(networks, self.arena.episodes(rng, self._episodes))

    def _run_sets(self, links: list[list[Link]], purpose: int, sets: range) -> tuple[Floats, int]:
        networks = Networks.of(links)
        scores, steps = zip(*(self._run(networks, purpose, n) for n in sets), strict=True)
        return np.array(scores), sum(steps)
