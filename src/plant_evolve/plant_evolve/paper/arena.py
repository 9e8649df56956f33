"""Scoring networks on the paper's tip model: what goes into the kernel and what comes out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plant_controller.paper.network import INPUTS, LINK, Link, Scaling, wire
from plant_core.geometry import Floats
from plant_core.random_streams import Stream
from plant_evolve.paper.kernel import (
    PLANT_ROWS,
    Episodes,
    Wiring,
    World,
    chain_targets,
    run_episodes,
)
from plant_evolve.paper.lanes import WIDTH, aligned_rows
from plant_model.paper.target_generation import MOST_TARGETS, draw_choices, terrain_of
from plant_model.paper.tip_tables import TipTables

NOISE_DRAWS = 1 << 17
PATIENCE = 1.5
PAPER_RUN_MIN = 72 * 60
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

    def wiring(self) -> Wiring:
        """Join the networks into one. Their hidden neurons may have any numbers."""
        owners = np.arange(len(self)) << 32
        shift = owners.repeat(np.diff(self.bounds))
        fixed = (owners[:, None] + np.arange(INPUTS + 1)).ravel()
        ends = [self.links["source"] + shift, self.links["target"] + shift, fixed]
        names, numbers = np.unique(np.concatenate(ends), return_inverse=True)
        links = self.links.copy()
        links["source"], links["target"] = numbers[: 2 * len(links)].reshape(2, -1)
        firsts = np.append(np.searchsorted(names, owners), len(names))
        return Wiring(*wire(np.flatnonzero(names % (1 << 32) >= INPUTS), links), firsts)


def renumbered(links: Sequence[Link]) -> list[Link]:
    """Return a network without the gaps that NEAT leaves in its neurons' numbers."""
    closed: list[Link] = Networks.of([links]).wiring().links.tolist()
    return closed


class Arena:
    def __init__(self, tables: TipTables, step_min: float, seed: int) -> None:
        self._terrain = terrain_of(tables)
        self._stalls = held_rise(tables) < tables.growth_cm_min / 2
        self._start_cm = tables.start_cm
        self.most_steps = time_limit(tables, step_min)
        # The inputs span about -1..1 over the data, whatever the plants' size.
        self.scaling = Scaling(
            middle_y_cm=tables.start_cm[1] + tables.rise_cm / 2,
            per_cm=2 / max(tables.rise_cm, float(np.ptp(tables.span_cm))),
        )
        # Drawing afresh would cost as much as the episodes, so steps read at random places here.
        half = Stream.ARENA_NOISE.rng(seed).standard_normal(NOISE_DRAWS // 2, np.float32)
        noise = np.concatenate([half, -half])
        self.world = World(
            tables.rates, tables.extent_cm, float(step_min), self.scaling.singles(), noise
        )

    def episodes(self, rng: np.random.Generator, count: int) -> Episodes:
        courses = np.full((count, MOST_TARGETS + 2, 2), np.nan)
        courses[:, 0] = self._start_cm
        chain_targets(self._terrain, self._stalls, draw_choices(rng, count), courses)
        return Episodes(courses, self.draws(rng))

    def draws(self, rng: np.random.Generator) -> NDArray[np.int64]:
        return rng.integers(NOISE_DRAWS - 2 * WIDTH, size=self.most_steps)

    def run(self, networks: Networks, episodes: Episodes) -> tuple[Floats, int]:
        """Return F1 and F2 in the shape (networks, episodes, 2), and the plant steps simulated."""
        if len(episodes.courses) > WIDTH:
            raise ValueError(f"the kernel runs up to {WIDTH} episodes at once")
        wiring = networks.wiring()
        plants = aligned_rows(len(networks), PLANT_ROWS)
        values = aligned_rows(2, wiring.firsts[-1])
        scores = np.empty((len(networks), len(episodes.courses), 2))
        return scores, run_episodes(self.world, episodes, wiring, plants, values, scores)


def held_rise(tables: TipTables) -> Floats:
    """Return how fast the model's tip rises in each cell while the lamps hold its x still."""
    (left_x, right_x), (left_y, right_y) = tables.rates[..., 0], tables.rates[..., 1]
    right_share = (-left_x / np.maximum(right_x - left_x, 1e-9)).clip(0, 1)
    return np.asarray(left_y + right_share * (right_y - left_y))


def time_limit(tables: TipTables, step_min: float) -> int:
    """Return the steps after which an episode ends though targets are left.

    A tight limit would breed controllers that hurry the model's growth instead of steering.
    """
    usual_min = tables.rise_cm / max(tables.growth_cm_min, 1e-9)
    return min(math.ceil(max(PATIENCE * usual_min, PAPER_RUN_MIN) / step_min), MOST_STEPS)
