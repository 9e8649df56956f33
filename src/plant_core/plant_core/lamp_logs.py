"""Lamp logs: which lamp was lit, by frame or by time."""

import bisect
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.tables import Table, column_key, read_table

OFF = "off"


@dataclass(frozen=True)
class LampLog:
    """Each row holds until the next, so a log may list every frame or only the changes."""

    path: Path
    keyed_by: str
    keys: list[float]
    lamps: list[str]

    def lamp_at(self, frame: int, time_min: float | None, taken: datetime | None = None) -> str:
        """Return the lamp lit during the step that ended in a frame, or "" if none is logged."""
        if self.keyed_by == "frame":
            key = float(frame)
        elif time_min is None:
            raise GrowboxError(f"{self.path} goes by time, but frames have none; add --interval")
        else:
            key = time_min
        index = bisect.bisect_right(self.keys, key) - 1
        return self.lamps[index] if index >= 0 else ""


def read_lamp_log(path: Path, rig: Rig) -> LampLog:
    table = read_table(path, lambda keys: "lamp" in keys, "columns frame,lamp or time_min,lamp")
    keyed_by = "frame" if "frame" in table else "time_min"
    rows = sorted(zip(table.numbers(keyed_by, required=True), lamp_column(table, rig), strict=True))
    return LampLog(path, keyed_by, [key for key, _ in rows], [lamp for _, lamp in rows])


def lamp_column(table: Table, rig: Rig) -> list[str]:
    """Return the `lamp` column in the rig's spelling, with `off` for darkness."""
    known = {name: name for name in rig.lamp_names} | {"": "", OFF: OFF, "none": OFF, "dark": OFF}
    cells = table.texts("lamp")
    names = {cell: known.get(column_key(cell)) for cell in set(cells)}
    for row, cell in enumerate(cells):
        if names[cell] is None:
            choices = ", ".join((*rig.lamp_names, OFF))
            raise table.error(row, f"the rig has no lamp {cell[:40]!r}; use one of {choices}")
    return [names[cell] or "" for cell in cells]
