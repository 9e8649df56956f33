"""The best mean scores that any controller can have on the tip model, by dynamic programming.

The state is the tip's cell, the open target and the step, so this policy also knows the clock
and the targets to come. Going back from the time limit, each state takes its better lamp.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from plant_controller.task.scores import f1, outgrown, progress, reached
from plant_core.geometry import Floats
from plant_core.tasks import GIVE_UP_CM
from plant_model.paper.tip_tables import CELL_CM, TipTables, cell

MARGIN_CM = 1.5
# Four values are worked out together: F1 and F2 under the best policy, and under `rule`.
UNDER_RULE = np.array([False, False, True, True])


def expected_scores(tables: TipTables, course: Floats, step_min: float, steps: int) -> Floats:
    """Return [[F1, F2] of the best policy, [F1, F2] of `rule`] for a start and its targets."""
    rows, columns = _region(tables, course)
    left, right = (_transitions(side * step_min) for side in tables.rates[:, rows][:, :, columns])
    grid = np.meshgrid(columns + 0.5, rows + 0.5)
    x, y = (at.ravel() * CELL_CM + edge for at, edge in zip(grid, tables.corner_cm, strict=True))
    begin, end = _rewards(x, course)
    gain, landing = _endings(x, y, course, begin, end)
    rightwards = (course[1:, 0] > x[:, None])[..., None]
    barred = [np.float32(-1e9) * (UNDER_RULE & wrong) for wrong in (rightwards, ~rightwards)]

    # `ahead` is the worth of each cell and open target; its last row is the finished episode.
    ahead = np.zeros((end.size // 4 + 1, 4), np.float32)
    ahead[:-1] = end.reshape(-1, 4)
    for _ in range(steps):
        arriving = (gain + ahead.take(landing, axis=0)).reshape(len(x), -1)
        worths = [(lamp @ arriving).reshape(end.shape) for lamp in (left, right)]
        for worth, bar in zip(worths, barred, strict=True):
            worth += bar
        np.maximum(worths[0], worths[1], out=ahead[:-1].reshape(end.shape))
    start = np.hypot(x - course[0, 0], y - course[0, 1]).argmin()
    totals = (begin + gain + ahead[landing])[start, 0].reshape(2, 2).tolist()
    span = np.abs(np.diff(course[:, 0])).sum()
    return np.array([(f1(way, span), hits / (len(course) - 1)) for way, hits in totals])


def _region(tables: TipTables, course: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the rows and columns that a steered tip has any use for."""
    low = course.min(axis=0) - MARGIN_CM
    high = course.max(axis=0) + np.array([MARGIN_CM, GIVE_UP_CM + CELL_CM])
    columns, rows = (
        np.arange(cell(first, corner, cells), cell(last, corner, cells) + 1)
        for first, last, corner, cells in zip(
            low, high, tables.corner_cm, tables.covered.shape[:0:-1], strict=True
        )
    )
    return rows, columns


def _transitions(moves_cm: Floats) -> sparse.csr_array:
    """Return the chance of going from each cell to each other in a step."""
    rows, columns, _ = moves_cm.shape
    mean_x, mean_y, deviation_x, deviation_y = moves_cm.reshape(-1, 4).T / CELL_CM
    row, column = np.divmod(np.arange(rows * columns), columns)
    to_row, row_chance = _near_cells(row + mean_y, deviation_y, rows, hops=1)
    to_column, column_chance = _near_cells(column + mean_x, deviation_x, columns, hops=2)
    places = to_row[:, :, None] * columns + to_column[:, None, :]
    chances = (row_chance[:, :, None] * column_chance[:, None, :]).astype(np.float32)
    starts = np.arange(0, places.size + 1, places[0].size)
    return sparse.csr_array((chances.ravel(), places.ravel(), starts), (rows * columns,) * 2)


def _near_cells(mean: Floats, deviation: Floats, cells: int, hops: int) -> tuple[Floats, Floats]:
    """Return cells, and chances for them that have a normal draw's mean and variance.

    The move is made of hops back, on or nowhere; more hops give a shape nearer the normal.
    """
    middle = np.rint(mean)
    offset = (mean - middle) / hops
    square = deviation**2 / hops + offset**2
    stride = np.maximum(np.rint(np.sqrt(2 * square)), np.ceil(np.sqrt(square))).clip(1)
    outer = np.maximum(square / stride**2, np.abs(offset) / stride)[:, None]
    lean = (offset / stride)[:, None]
    chances = np.tile(np.arange(-hops, hops + 1) == 0, (len(mean), 1)).astype(float)
    for _ in range(hops):
        back, on = np.roll(chances, -1, axis=1), np.roll(chances, 1, axis=1)
        chances = (1 - outer) * chances + (outer - lean) / 2 * back + (outer + lean) / 2 * on
    places = middle[:, None] + stride[:, None] * np.arange(-hops, hops + 1)
    return places.clip(0, cells - 1).astype(int), chances


def _rewards(x: Floats, course: Floats) -> tuple[Floats, Floats]:
    """Split each target's progress into what is settled as it begins, and as it ends."""
    here, target, previous = x[:, None], course[1:, 0], course[:-1, 0]
    off, span = abs(target - here), abs(target - previous)
    parts = progress(off, span, 0), progress(0, span, off)
    begin, end = (part[..., None] * (1, 0, 1, 0) for part in parts)
    return begin, end


def _endings(
    x: Floats, y: Floats, course: Floats, begin: Floats, end: Floats
) -> tuple[Floats, NDArray[np.int64]]:
    """Return what arriving in each cell with each target open earns, and the state it leaves."""
    cells, targets, _ = end.shape
    gain = np.zeros((cells, targets + 1, 4), np.float32)
    landing = np.column_stack([np.arange(cells * targets).reshape(cells, -1), np.full(cells, -1)])
    for target in reversed(range(targets)):
        target_x, target_y = course[target + 1]
        hit = reached(abs(x - target_x), y - target_y)
        over = hit | outgrown(y - target_y)
        earned = end[:, target] + hit[:, None] * (0, 1, 0, 1) + gain[:, target + 1]
        if target + 1 < targets:
            earned += begin[:, target + 1]
        gain[over, target], landing[over, target] = earned[over], landing[over, target + 1]
    return gain[:, :-1].copy(), landing[:, :-1].copy()
