"""Lamp logs: which lamp was lit, by frame, by elapsed time or by the clock."""

import bisect
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Literal

from plant_core.errors import GrowboxError
from plant_core.io.tables import Table, column_key, read_table
from plant_core.io.times import clock_minutes, read_clock, utc_minutes
from plant_core.rig import Rig

OFF = "off"
ROUNDING_MIN = 0.02
MINUTES_PER = {"time_min": 1.0, "minutes": 1.0, "time_h": 60.0, "time_s": 1 / 60}
CLOCK_COLUMNS = ("time", "timestamp", "datetime", "date_time", "date")

KeyedBy = Literal["frame", "elapsed", "clock"]


@dataclass(frozen=True)
class LampLog:
    """Each row holds until the next, so a log may list every frame or only the changes."""

    path: Path
    keyed_by: KeyedBy
    keys: list[float]
    lamps: list[str]
    wall_keys: list[float] | None = None
    """Where `keys` are in UTC: the log's own clock, to match photos that have no time zone."""

    def lamp_at(self, frame: int, time_min: float | None, taken: datetime | None = None) -> str:
        """Return the lamp lit during the step that ended in a frame, or "" if none is logged."""
        keys = self.keys
        if self.keyed_by == "frame":
            key = float(frame)
        elif self.keyed_by == "elapsed" and time_min is not None:
            key = time_min
        elif self.keyed_by == "elapsed":
            raise GrowboxError(f"{self.path} goes by time, but frames have none; add --interval")
        elif taken is None:
            raise GrowboxError(
                f"{self.path} goes by the clock, but the frames have no dates; "
                "give it a frame or time_min column"
            )
        elif self.wall_keys is not None and taken.tzinfo is not None:
            key = utc_minutes(taken)
        else:
            key, keys = clock_minutes(taken), self.wall_keys or keys
        index = bisect.bisect_right(keys, key + ROUNDING_MIN) - 1
        return self.lamps[index] if index >= 0 else ""


def read_lamp_log(path: Path, rig: Rig) -> LampLog:
    when = {"frame", *MINUTES_PER, *CLOCK_COLUMNS}
    table = read_table(
        path,
        lambda keys: "lamp" in keys and not when.isdisjoint(keys),
        "columns frame,lamp or time_min,lamp",
    )
    log_by = partial(_log_by, table, lamp_column(table, rig))
    if "frame" in table:
        return log_by("frame", table.numbers("frame", required=True).tolist())
    for column, minutes in MINUTES_PER.items():
        if column in table:
            return log_by("elapsed", (table.numbers(column, required=True) * minutes).tolist())
    split = "date" in table and "time" in table
    columns = ["date", "time"] if split else [next(c for c in CLOCK_COLUMNS if c in table)]
    moments = read_clock(table, columns)
    zoned = [moment.tzinfo is not None for moment in moments]
    if not any(zoned):
        return log_by("clock", list(map(clock_minutes, moments)))
    if not all(zoned):
        raise table.error(zoned.index(False), "this time has no offset, as others do; add it")
    # Clocks that go back repeat an hour, and the keys must still rise.
    wall_keys = list(accumulate(map(clock_minutes, sorted(set(moments))), max))
    return replace(log_by("clock", list(map(utc_minutes, moments))), wall_keys=wall_keys)


def lamp_column(table: Table, rig: Rig) -> list[str]:
    """Return the `lamp` column in the rig's spelling, with `off` for darkness."""
    known = {"": "", OFF: OFF, "none": OFF, "dark": OFF}
    known |= {column_key(name): name for name in rig.lamp_names}
    cells = table.texts("lamp")
    names = {cell: known.get(column_key(cell)) for cell in set(cells)}
    for row, cell in enumerate(cells):
        if names[cell] is None:
            choices = ", ".join((*rig.lamp_names, OFF))
            raise table.error(row, f"the rig has no lamp {cell[:40]!r}; use one of {choices}")
    return [names[cell] or "" for cell in cells]


def _log_by(table: Table, lamps: list[str], keyed_by: KeyedBy, keys: list[float]) -> LampLog:
    by_key: dict[float, str] = {}
    for row, (key, lamp) in enumerate(zip(keys, lamps, strict=True)):
        if by_key.setdefault(key, lamp) != lamp:
            raise table.error(row, "an earlier row gives this moment another lamp; keep one")
    return LampLog(table.path, keyed_by, sorted(by_key), [by_key[key] for key in sorted(by_key)])
