"""From any file that `fit` is given to a track, without guessing units or the direction of y."""

import logging
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.geometry import Point, as_point
from plant_core.io.lamp_logs import read_lamp_log
from plant_core.io.tables import Table, column_key, read_table
from plant_core.rig import Rig
from plant_core.runs import RunFolder
from plant_core.tracks import Track, track_from, whole_step_shares
from plant_model.importers.other_trackers import Export, Marker, export_from, is_export_header

log = logging.getLogger("growbox")

TRACK_COLUMNS = {"time_min", "x_cm", "y_cm"}
TIP_WORDS = {"tip", "apex"}
BASE_WORDS = {"base", "anchor"}


@dataclass(frozen=True)
class ImportOptions:
    """What the user tells about a file. A growbox track needs none of it."""

    lamps: Path | None = None
    anchor: Point | None = None
    px_per_cm: float | None = None
    interval_min: float | None = None
    y_up: bool | None = None
    marker: str | None = None


def import_track(path: Path, rig: Rig, options: ImportOptions | None = None) -> Track:
    """Read a growbox track, a run folder's steps or another tracker's export."""
    options = options or ImportOptions()
    run = RunFolder(path if path.is_dir() else path.parent)
    path = run.steps_file if path.is_dir() else path
    # A run that was cut off, or is still going, may end in a part of a row.
    is_torn = path == run.steps_file and run.settings_file.exists() and run.step_log.torn_end()
    table = read_table(
        path,
        lambda keys: TRACK_COLUMNS.issubset(keys) or is_export_header(keys),
        "columns time_min,lamp,x_cm,y_cm, or to be a tracker's export as CSV or XLSX",
        content=run.step_log.whole() if is_torn else None,
    )
    if TRACK_COLUMNS.issubset(table.header):
        filled = _with_lamps(table, rig, options.lamps)
        track = track_from(filled, rig)
        if options.lamps and filled is table:
            log.warning("%s names its own lamps, so --lamps is not used for it", path)
        if replace(options, lamps=None) != ImportOptions():
            log.warning("%s has its own times and centimetres; track again to change them", path)
    else:
        track = _from_export(path, export_from(table), rig, options)
    if path == run.steps_file and run.settings_file.exists() and not run.settings().lit_its_plant:
        log.warning("%s logs light that never shone on its plant, so that light is not used", path)
        track = replace(track, lit=np.full_like(track.lit, math.nan))
    heights = track.tip_cm[:, 1]
    if (heights < 0).sum() > (heights >= 0).sum():
        raise GrowboxError(
            f"{path} puts the tip below the stem base; check the direction of y, "
            "and that --anchor is in the file's own coordinates"
        )
    return track


def _with_lamps(table: Table, rig: Rig, lamps: Path | None) -> Table:
    """Fill in the lamps of a track that has none."""
    if "lamp" in table and any(table.texts("lamp")):
        return table
    names = [""] * len(table.rows)
    if lamps is not None and any(table.texts("time_min")):
        lamp_log = read_lamp_log(lamps, rig)
        times = table.numbers("time_min", required=True)
        frames = table.numbers("frame", required=True) if "frame" in table else range(len(times))
        names = [lamp_log.lamp_at(int(f), t) for f, t in zip(frames, times, strict=True)]
    header = ["lamp", *("" if key == "lamp" else key for key in table.header)]
    rows = [[name, *row] for name, row in zip(names, table.rows, strict=True)]
    return replace(table, header=header, rows=rows)


def _from_export(path: Path, export: Export, rig: Rig, options: ImportOptions) -> Track:
    name = _tip_name(path, export, options.marker)
    tip = export.markers[name]
    y_up = export.y_up if options.y_up is None else options.y_up
    per_cm = 10.0 if tip.unit == "mm" else options.px_per_cm
    anchor = options.anchor or _marked_base(export, tip)
    if y_up is None or not (per_cm and anchor and options.interval_min):
        needs = {
            "--interval MIN": options.interval_min,
            f"--anchor X,Y (the stem base, in the file's {tip.unit})": anchor,
            f"--px-per-cm S{_ruler_hint(export)}": per_cm,
            "--y-axis up|down": y_up is not None,
        }
        missing = ", ".join(option for option, given in needs.items() if not given)
        raise GrowboxError(f"{path} is from {export.tracker} and does not tell all; add {missing}")
    frames, first_rows = np.unique(tip.frames, return_index=True)
    if len(frames) < len(np.unique(np.c_[tip.frames, np.nan_to_num(tip.points)], axis=0)):
        raise GrowboxError(f"{path} has two positions of {name} in one frame; keep one plant")
    time_min, lamps = frames * options.interval_min, [""] * len(frames)
    if options.lamps:
        lamp_log = read_lamp_log(options.lamps, rig)
        lamps = [lamp_log.lamp_at(int(f), t) for f, t in zip(frames, time_min, strict=True)]
    tip_cm = (tip.points[first_rows] - anchor) / (per_cm, per_cm if y_up else -per_cm)
    log.warning(
        "%s: %s, marker %s, %g %s per cm, y %s, base at %g,%g",
        *(path, export.tracker, name, per_cm, tip.unit, "up" if y_up else "down", *anchor),
    )
    return Track(str(path), time_min, whole_step_shares(lamps, rig), tip_cm)


def _tip_name(path: Path, export: Export, wanted: str | None) -> str:
    names = [name for name in export.markers if not name.startswith("ruler")]
    if wanted is not None:
        fitting = [name for name in names if name == column_key(wanted)]
    else:
        fitting = names if len(names) == 1 else [n for n in names if TIP_WORDS & set(n.split("_"))]
    if len(fitting) != 1:
        raise GrowboxError(f"{path} has markers {', '.join(names)}; name the tip with --marker")
    return fitting[0]


def _marked_base(export: Export, tip: Marker) -> Point | None:
    bases = [marker for name, marker in export.markers.items() if BASE_WORDS & set(name.split("_"))]
    if len(bases) != 1 or bases[0].unit != tip.unit or np.isnan(bases[0].points).all():
        return None
    return as_point(np.nanmedian(bases[0].points, axis=0))


def _ruler_hint(export: Export) -> str:
    """Offer, but do not use, the ruler's scale: markers that nobody moved are exported too."""
    marks = {
        int(found[1]): marker.points[0]
        for name, marker in export.markers.items()
        if (found := re.fullmatch(r"ruler_(\d+)_?mm", name))
    }
    if len(marks) < 2:
        return ""
    low, high = min(marks), max(marks)
    return f" (its ruler marks give {10 * math.dist(marks[low], marks[high]) / (high - low):.1f})"
