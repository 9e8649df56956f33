"""Tracks: one row for every frame, as `track` and runs write them and `fit` reads them."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import STEM_POINTS, Floats, Point, line_length
from plant_core.io.files import whole_file
from plant_core.io.lamp_logs import lamp_column
from plant_core.io.tables import Table, csv_text
from plant_core.observation import OK
from plant_core.rig import Rig
from plant_core.tasks import FARTHEST_CM

log = logging.getLogger("growbox")

LONGEST_GAP_MIN = 2 * 24 * 60


def stem_columns(unit: str) -> list[str]:
    return [f"stem{i}_{axis}_{unit}" for i in range(STEM_POINTS) for axis in "xy"]


TIP_COLUMNS = ["frame", "time_min", "lamp", "x_px", "y_px", "x_cm", "y_cm", "status"]
STEM_COLUMNS = ["stem_length_px", *stem_columns("px"), "stem_length_cm", *stem_columns("cm")]


@dataclass(frozen=True)
class TrackRow:
    """One frame. `lamp` was lit during the step that ended in it; None means unknown."""

    frame: int
    time_min: float | None = None
    lamp: str = ""
    status: str = OK
    tip_px: Point | None = None
    tip_cm: Point | None = None
    stem_px: Floats | None = None
    stem_cm: Floats | None = None

    def tip_cells(self) -> list[object]:
        px, cm = self.tip_px or (None, None), self.tip_cm or (None, None)
        return [self.frame, self.time_min, self.lamp, *px, *cm, self.status]

    def stem_cells(self) -> list[object]:
        return [*_stem_cells(self.stem_px, 1), *_stem_cells(self.stem_cm, 3)]


@dataclass(frozen=True)
class Track:
    """One plant's course, as the models take it. Positions are NaN where the tip was not seen."""

    name: str
    time_min: Floats
    """Rising, shape (frames,)."""
    lit: Floats
    """Shape (frames, lamps), in the rig's order: each lamp's share of the step that ended in
    the frame. A row of NaN means that the light is unknown."""
    tip_cm: Floats
    """Shape (frames, 2)."""
    stem_cm: Floats | None = None
    """Shape (frames, 10, 2), where the track has stems."""


def check_scale(track: Track) -> None:
    if (farthest := np.nanmax(np.abs(track.tip_cm), initial=0)) > FARTHEST_CM:
        problem = f"{track.name} has a tip {farthest:.0f} cm from the stem base"
        raise GrowboxError(f"{problem}, past the limit of {FARTHEST_CM:.0f}; check its scale")


def write_track(path: Path, rows: Iterable[TrackRow]) -> None:
    """Write rows as they come, so that a long track is never held in memory."""
    if path.suffix.lower() in (".xlsx", ".xls"):
        raise GrowboxError(f"{path} would hold CSV; end --out in .csv, which Excel opens")
    with (
        whole_file(path, keep_earlier=True) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(csv_text([TIP_COLUMNS + STEM_COLUMNS]))
        file.writelines(csv_text([row.tip_cells() + row.stem_cells()]) for row in rows)


def track_from(table: Table, rig: Rig) -> Track:
    for column, option in (("time_min", "--interval"), ("x_cm", "--px-per-cm")):
        if not any(table.texts(column)):
            raise GrowboxError(f"{table.path} has no {column} values; track again with {option}")
    time_min = table.numbers("time_min", required=True)
    tip_cm = np.column_stack([table.numbers("x_cm"), table.numbers("y_cm")])
    tip_cm[np.isnan(tip_cm).any(axis=1)] = math.nan
    if "status" in table:
        tip_cm[[status.casefold() not in (OK, "") for status in table.texts("status")]] = math.nan
    stem_cm = read_stems(table, "cm")
    order = _longest_stretch(table, time_min, time_order(table, time_min))
    lit = _lit(table, rig)[order]
    stem_cm = None if stem_cm is None else stem_cm[order]
    return Track(str(table.path), time_min[order], lit, tip_cm[order], stem_cm)


def read_stems(table: Table, unit: str) -> Floats | None:
    columns = stem_columns(unit)
    if not all(column in table for column in columns) or not any(table.texts(columns[0])):
        return None
    return np.column_stack([table.numbers(c) for c in columns]).reshape(-1, STEM_POINTS, 2)


def time_order(table: Table, time_min: Floats) -> list[int]:
    """Return the rows in order of time, which a spreadsheet's sort may have changed."""
    order: list[int] = []
    for row in np.argsort(time_min, kind="stable").tolist():
        if not order or time_min[row] != time_min[order[-1]]:
            order.append(row)
        elif table.rows[row] != table.rows[order[-1]]:
            raise table.error(row, f"time {time_min[row]:g} comes twice; keep one plant to a file")
    return order


def whole_step_shares(lamps: Sequence[str], rig: Rig) -> Floats:
    """Turn lamp names into `Track.lit`: blank is unknown, and `off` is darkness."""
    names = np.array(lamps)[:, None]
    return np.where(names == "", math.nan, names == np.array(rig.lamp_names))


def _longest_stretch(table: Table, time_min: Floats, order: list[int]) -> list[int]:
    """A gap of days is a mistyped time or a clock that jumped, and nothing can bridge it."""
    breaks = np.flatnonzero(np.diff(time_min[order]) > LONGEST_GAP_MIN) + 1
    kept: list[int] = max(np.split(np.array(order), breaks), key=len).tolist()
    if len(breaks):
        problem = f"the time jumps by days, so {len(order) - len(kept)} of the rows are left out"
        log.warning("%s; check time_min", table.error(order[breaks[0]], problem))
    return kept


def _lit(table: Table, rig: Rig) -> Floats:
    columns = [f"lit_{name}" for name in rig.lamp_names]
    if all(column in table for column in columns):
        return np.column_stack([table.numbers(column) for column in columns])
    return whole_step_shares(lamp_column(table, rig), rig)


def _stem_cells(stem: Floats | None, digits: int) -> list[object]:
    if stem is None:
        return [None] * (1 + 2 * STEM_POINTS)
    return [round(line_length(stem), digits), *stem.round(digits).ravel().tolist()]
