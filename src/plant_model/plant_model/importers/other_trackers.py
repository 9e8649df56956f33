"""Other trackers' files: Plant Tracer, ImageJ Manual Tracking, DeepLabCut and SLEAP."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import Floats
from plant_core.io.tables import Table, column_key

# DeepLabCut's own default cut-off for drawing a point.
LEAST_LIKELIHOOD = 0.6

Unit = Literal["px", "mm"]


@dataclass(frozen=True)
class Marker:
    """One tracked point, in the file's own coordinates. Frames count from 0."""

    frames: Floats
    points: Floats
    unit: Unit = "px"


@dataclass(frozen=True)
class Export:
    tracker: str
    y_up: bool | None
    """None where the file does not tell."""
    markers: dict[str, Marker]


def is_export_header(keys: list[str]) -> bool:
    return (
        "frame_number" in keys
        or "frame_idx" in keys
        or "bodyparts" in keys
        or "individuals" in keys
        or (_starting(keys, "slice") is not None and {"x", "y"} <= set(keys))
    )


def export_from(table: Table) -> Export:
    if "frame_number" in table:
        export = _plant_tracer(table)
    elif "frame_idx" in table:
        export = _sleap(table)
    elif "bodyparts" in table or "individuals" in table:
        export = _deeplabcut(table)
    else:
        export = _imagej(table)
    if not export.markers:
        raise GrowboxError(f"{table.path} has no x and y columns; export it again")
    return export


def _plant_tracer(table: Table) -> Export:
    frames = table.numbers("frame_number", required=True)
    markers = {}
    names_units = False
    for column in table.header:
        if found := re.fullmatch(r"(.+)_x(_mm|_px)?", column):
            name, suffix = found.groups("")
            names_units |= bool(suffix)
            unit: Unit = "mm" if suffix == "_mm" else "px"
            markers[name] = Marker(frames, _points(table, f"{name}_", suffix), unit)
    # Plant Tracer moved its origin to the bottom left before it began to name units.
    return Export("Plant Tracer", True if names_units else None, markers)


def _imagej(table: Table) -> Export:
    slices = table.numbers(_starting(table.header, "slice") or "", required=True)
    whole = Marker(slices - 1, _points(table, ""))
    track = _starting(table.header, "track")
    owners = [f"track_{number:g}" for number in table.numbers(track)] if track else []
    return Export("ImageJ Manual Tracking", False, _by_owner({"": whole}, owners))


def _sleap(table: Table) -> Export:
    frames = table.numbers("frame_idx", required=True)
    nodes = {name: Marker(frames, _points(table, f"{name}_")) for name in _names(table)}
    owners = list(map(column_key, table.texts("track"))) if "track" in table else []
    return Export("SLEAP", False, _by_owner(nodes, owners))


def _deeplabcut(table: Table) -> Export:
    depth = 2 if "individuals" in table else 1
    levels = zip(table.header, *table.rows[:depth], strict=False)
    header = ["frame", *(column_key(" ".join(parts)) for parts in list(levels)[1:])]
    table = replace(table, header=header, rows=table.rows[depth:], lines=table.lines[depth:])
    frames = table.numbers("frame", required=True)
    markers = {}
    for name in _names(table):
        points = _points(table, f"{name}_")
        if f"{name}_likelihood" in table:
            points[table.numbers(f"{name}_likelihood") < LEAST_LIKELIHOOD] = np.nan
        markers[name] = Marker(frames, points)
    return Export("DeepLabCut", False, markers)


def _by_owner(markers: dict[str, Marker], owners: list[str]) -> dict[str, Marker]:
    """Split markers whose rows belong to several plants."""
    if len(set(owners)) < 2:
        return {name or "tip": marker for name, marker in markers.items()}
    rows = {owner: np.array(owners) == owner for owner in dict.fromkeys(owners)}
    return {
        column_key(f"{owner} {name}"): Marker(marker.frames[mine], marker.points[mine])
        for owner, mine in rows.items()
        for name, marker in markers.items()
    }


def _names(table: Table) -> list[str]:
    return [column.removesuffix("_x") for column in table.header if column.endswith("_x")]


def _points(table: Table, prefix: str, suffix: str = "") -> Floats:
    columns = [f"{prefix}{axis}{suffix}" for axis in "xy"]
    if columns[1] not in table:
        raise GrowboxError(f"{table.path} has {columns[0]} but no {columns[1]}; export it again")
    points = np.column_stack([table.numbers(column) for column in columns])
    points[np.isnan(points).any(axis=1)] = np.nan
    return points


def _starting(keys: list[str], start: str) -> str | None:
    # ImageJ's headings end in "n°", which every encoding spells differently.
    return next((key for key in keys if key.startswith(start)), None)
