"""Scoring networks on the paper's tip model: what goes into the kernel and what comes out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plant_controller.generation import MOST_TARGETS, draw_choices, terrain_of
from plant_controller.network import INPUTS, LINK, Link, Scaling
from plant_controller.tip_tables import TipTables
from plant_core.geometry import Floats
from plant_evolve import kernel
from plant_evolve.lanes import WIDTH, aligned_rows

NOISE_DRAWS = 1 << 17
PATIENCE = 1.5
MOST_STEPS = 20_000


@dataclass(frozen=True)
class Networks:
    """Many networks' links, end to end."""

    links: NDArray[Any]
    bounds: NDArray[np.int64]

    @classmethod
    def of(cls, networks: Sequence[Sequence[Link]]) -> Self:
        links = np.array([*chain.from_iterable(networks)], LINK)
        return cls(links, np.cumsum([0, *map(len, networks)]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> list[Link]:
        links: list[Link] = self.links[self.bounds[number] : self.bounds[number + 1]].tolist()
        return links


@dataclass(frozen=True)
class Episodes:
    """The plants that all networks of a generation are given."""

    targets: Floats
    """Shape (episodes, points, 2): the start, the targets, and then NaN."""
    draws: NDArray[np.int64]


class Arena:
    def __init__(self, tables: TipTables, step_min: float, seed: int) -> None:
        self.tables = tables
        self.step_min = step_min
        self.most_steps = time_limit(tables, step_min)
        self._terrain = terrain_of(tables)
        # The inputs span about -1..1 over the data, whatever the plants' size.
        self.scaling = Scaling(
            middle_y_cm=tables.start_cm[1] + tables.rise_cm / 2,
            per_cm=2 / max(tables.rise_cm, float(np.ptp(tables.span_cm))),
        )
        # Drawing afresh would cost as much as the episodes, so steps read at random places here.
        half = np.random.default_rng([seed, 7]).standard_normal(NOISE_DRAWS // 2, np.float32)
        self.noise = np.concatenate([half, -half])

    def episodes(self, rng: np.random.Generator, count: int) -> Episodes:
        targets = np.full((count, MOST_TARGETS + 2, 2), np.nan)
        targets[:, 0] = self.tables.start_cm
        kernel.chain_targets(self._terrain, draw_choices(rng, count), targets)
        return Episodes(targets, rng.integers(NOISE_DRAWS - 2 * WIDTH, size=self.most_steps))

    def run(self, networks: Networks, episodes: Episodes) -> tuple[Floats, int]:
        """Return F1 and F2 in the shape (networks, episodes, 2), and the plant steps simulated."""
        if len(episodes.targets) > WIDTH:
            raise ValueError(f"the kernel runs up to {WIDTH} episodes at once")
        links, firsts = networks.links, networks.bounds[:-1]
        neurons = np.maximum.reduceat(np.maximum(links["source"], links["target"]), firsts) + 1
        sizes = kernel.FIXED_ROWS + 2 * neurons.astype(np.int64) - INPUTS
        roster = np.zeros((len(networks), kernel.ENTRY_SIZE), np.int64)
        roster[:, kernel.NUMBER] = np.arange(len(networks))
        roster[:, kernel.FIRST_ROW] = sizes.cumsum() - sizes
        roster[:, kernel.NEURONS] = neurons
        roster[:, kernel.FIRST_LINK], roster[:, kernel.END_LINK] = firsts, networks.bounds[1:]
        scores = np.empty((len(networks), len(episodes.targets), 2))
        plants = self.tables.rates, self.tables.extent_cm, self.step_min
        steps = kernel.run_episodes(
            *plants,
            *(episodes.targets, self.noise, episodes.draws),
            *(self.scaling.singles(), links, roster, aligned_rows(sizes.sum()), scores),
        )
        return scores, steps


def time_limit(tables: TipTables, step_min: float) -> int:
    """Return the steps after which an episode ends though targets are left."""
    usual = tables.rise_cm / max(tables.growth_cm_min * step_min, 1e-9)
    return min(math.ceil(PATIENCE * usual), MOST_STEPS)
