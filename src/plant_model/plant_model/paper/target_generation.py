"""Generated targets (the paper's Algorithms 1 and 2), kept to where the model's plants have been.

`walk` and `next_target` are plain enough for Numba, so evolution draws its targets with them too.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import PAPER_PX_PER_CM, Floats, Point
from plant_core.random_streams import Stream
from plant_core.tasks import REACH_CM
from plant_model.paper.tip_tables import CELL_CM, Singles, TipTables, cell

MOST_TARGETS = 6
SWITCH_CHANCE = 0.75
REACH_CHANCE = (0.58, 0.72)
TRAVERSE = (0.5, 0.7)
LIFT_SHARE = 1 / 8
"""A stem must grow before it can turn, so each walk starts this share of the rise higher up."""


class Terrain(NamedTuple):
    """What the walk needs of a model."""

    rates: Singles
    span_cm: Floats
    corner_x: float
    corner_y: float
    ceiling_cm: float
    rise_cm: float


def terrain_of(tables: TipTables) -> Terrain:
    if tables.rise_cm < 2 * REACH_CM:
        raise GrowboxError(
            f"the model's tracks rise only {tables.rise_cm:.1f} cm, which leaves no room for "
            "targets; fit it to tracks of plants that grow a centimetre or more"
        )
    return Terrain(
        tables.rates, tables.span_cm, *tables.corner_cm, tables.ceiling_cm, tables.rise_cm
    )


def draw_choices(rng: np.random.Generator, plants: int) -> Floats:
    """Return, for each plant and target, the side (1 is right), the probit z and the traverse."""
    shape = plants, MOST_TARGETS
    switches = rng.random(shape) < (0.5, *[SWITCH_CHANCE] * (MOST_TARGETS - 1))
    probits = list(map(NormalDist().inv_cdf, rng.uniform(*REACH_CHANCE, shape).flat))
    choices = switches.cumsum(axis=1) % 2, np.reshape(probits, shape), rng.uniform(*TRAVERSE, shape)
    return np.stack(choices, axis=-1)


def walk(
    terrain: Terrain, x: float, y: float, side: int, z: float, most: int
) -> tuple[int, float, float]:
    """Go sideways, a cell at a time, until the data ends; return the cells gone and the place."""
    _, rows, columns, _ = terrain.rates.shape
    direction = 2 * side - 1
    for gone in range(most):
        row, column = cell(y, terrain.corner_y, rows), cell(x, terrain.corner_x, columns)
        if (terrain.span_cm[row, side] - x) * direction <= 0:
            return gone, x, y
        mean, deviation = terrain.rates[side, row, column, 1], terrain.rates[side, row, column, 3]
        # Eq. 18 rises by a minute's movement for each of the paper's pixels.
        y += (np.float64(mean) + z * np.float64(deviation)) * (CELL_CM * PAPER_PX_PER_CM)
        x += direction * CELL_CM
    return most, x, y


def next_target(terrain: Terrain, choices: Floats, made: int, x: float, y: float) -> Point:
    """Return the target that follows a point when `made` came before, or NaN if none does."""
    lowest = y + terrain.rise_cm * LIFT_SHARE
    if made == MOST_TARGETS or (made != 1 and lowest > terrain.ceiling_cm):
        return np.nan, np.nan
    highest = max(lowest, min(y + terrain.rise_cm / 2, terrain.ceiling_cm))
    side, z, traverse = int(choices[made, 0]), choices[made, 1], choices[made, 2]
    _, rows, columns, _ = terrain.rates.shape
    length, _, _ = walk(terrain, x, lowest, side, z, columns)
    _, x, y = walk(terrain, x, lowest, side, z, int(length * traverse))
    y = min(max(y, lowest), highest)
    row = cell(y, terrain.corner_y, rows)
    return min(max(x, terrain.span_cm[row, 0]), terrain.span_cm[row, 1]), y


def target_maker(tables: TipTables, seed: int) -> Callable[[Point], Point | None]:
    """Return one live plant's source of targets, each made from where its tip then is."""
    terrain = terrain_of(tables)
    choices = draw_choices(Stream.TARGETS.rng(seed), 1)[0]
    made = 0

    def make(tip_cm: Point) -> Point | None:
        nonlocal made
        x, y = next_target(terrain, choices, made, *tip_cm)
        if np.isnan(x):
            return None
        made += 1
        return round(float(x), 2), round(float(y), 2)

    return make
