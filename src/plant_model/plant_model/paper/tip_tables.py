"""The paper's tip-motion model: how a tip moves under each lamp, for every place in the box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plant_core.geometry import PAPER_PX_PER_CM, Floats, Point
from plant_model.prior import Coverage

CELL_CM = 4 / PAPER_PX_PER_CM
"""Half a pixel of the paper's detector, which works at an eighth of the camera's size."""

Singles = NDArray[np.float32]


def cell(position_cm: float, corner_cm: float, cells: int) -> int:
    """Return the row or column that holds a position, or the nearest one."""
    return min(max(int((position_cm - corner_cm) / CELL_CM), 0), cells - 1)


@dataclass(frozen=True)
class TipTables:
    rates: Singles
    """Shape (2, rows, columns, 4): under the left and the right lamp, rows from the bottom up,
    the mean dx, mean dy, deviation of dx and deviation of dy in cm/min. Never NaN."""
    covered: NDArray[np.bool_]
    """Shape (2, rows, columns): where the rates rest on enough data."""
    span_cm: Floats
    """Shape (rows, 2): how far left and right the tips had been by each row's height."""
    corner_cm: tuple[float, float]
    """The lower left corner of the first cell."""
    start_cm: Point
    ceiling_cm: float
    growth_cm_min: float
    step_min: float
    sides: tuple[str, str]
    tracks: int
    moves: tuple[int, int]
    """How many moves were seen under each lamp, before mirroring."""
    mirrored: bool

    @property
    def extent_cm(self) -> tuple[float, float, float, float]:
        """The left, right, bottom and top edges."""
        (x, y), (_, rows, columns) = self.corner_cm, self.covered.shape
        return x, x + columns * CELL_CM, y, y + rows * CELL_CM

    @property
    def rise_cm(self) -> float:
        return self.ceiling_cm - self.start_cm[1]

    @property
    def coverage(self) -> Coverage:
        heights = np.linspace(self.start_cm[1], self.ceiling_cm, 50)
        rows = self.corner_cm[1] + CELL_CM * (np.arange(len(self.span_cm)) + 0.5)
        spans = [np.interp(heights, rows, side) for side in self.span_cm.T]
        return Coverage(rows_cm=np.column_stack([heights, *spans]).tolist())

    def at(self, right: bool, x: float, y: float) -> list[float]:
        _, rows, columns = self.covered.shape
        row, column = cell(y, self.corner_cm[1], rows), cell(x, self.corner_cm[0], columns)
        rates: list[float] = self.rates[int(right), row, column].tolist()
        return rates
