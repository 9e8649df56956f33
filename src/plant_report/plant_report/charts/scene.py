"""The plant as the camera sees it, for the report, the live page and pictures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from plant_controller.task.sequence import Attempt
from plant_core.geometry import Floats, Point
from plant_core.steps import refused_tip_cm
from plant_core.tasks import REACH_CM, Task
from plant_report.charts import photos
from plant_report.charts.chart import Area, Axis, Chart, Dots, Extent, Label, Line, Mark
from plant_report.charts.palette import GREEN, GREY, INK, VERMILLION, lamp_colours
from plant_report.run import NOWHERE, Run

MARGIN_CM = 2.0
MOST_LABELS = 30
MOST_POINTS = 3000
EARLIER_STEMS = 6
MAIN_SHARE = 0.6
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
CIRCLE = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0, 2 * math.pi, 49)])
SIGNS = {"reached": (GREEN, " ✓"), "missed": (VERMILLION, " ✕")}


def plane(title: str, extent: Extent, marks: Sequence[Mark]) -> Chart:
    return Chart(title, Axis("x (cm)", *extent[:2]), Axis("y (cm)", *extent[2:]), marks)


def extent_of(runs: Sequence[Run], least_height_cm: float = 4.0) -> Extent:
    """Return a region that holds the runs. It grows by whole steps, so a live page keeps still."""
    points = [np.array([(-0.4, 0.0), (0.4, 1.0)]) * least_height_cm]
    for run in runs:
        targets = [attempt.point_cm for attempt in run.attempts if attempt.state != "removed"]
        points += [run.series.tip_cm, np.reshape([*targets, *run.task.path_cm], (-1, 2))]
        points += [disc.centre_cm + SQUARE * disc.radius_cm for disc in run.task.obstacles]
        points += [np.array([refused_tip_cm(s.seen, run.rig) or NOWHERE]) for s in run.steps[-1:]]
    every = np.vstack(points)
    left, bottom = np.floor(np.nanmin(every, axis=0)).tolist()
    right, top = np.ceil(np.nanmax(every, axis=0)).tolist()
    wide = max(-left, right, 0.4 * top) + MARGIN_CM
    return -wide, wide, bottom - 1, top + MARGIN_CM


def path_chart(run: Run, extent: Extent) -> Chart:
    """The whole run, with the stem as it stood at even intervals."""
    stems = [step.seen.stem_cm for step in run.steps if step.seen.stem_cm is not None]
    picks = np.linspace(0, len(stems) - 1, EARLIER_STEMS + 1)[1:-1].astype(int) if stems else ()
    marks: list[Mark] = [Line(stems[pick], GREY, 0.8, legend="earlier stems") for pick in picks]
    marks += [Line(stem, GREEN, 2.5, legend="last stem") for stem in stems[-1:]]
    marks += _course(run, len(run.steps) - 1)
    return replace(plane("Path of the tip", extent, marks), note=run.subject.name)


def photo_chart(run: Run, frame: int, extent: Extent, ahead: Sequence[Mark] = ()) -> Chart:
    """The run up to a frame, drawn on that frame's photo if it has one."""
    photo = photos.crop(run.folder.photo(frame), run.rig, extent)
    step = run.steps[frame] if run.steps else None
    marks: list[Mark] = [photo] if photo else []
    if step and step.target_cm and step.target_id is not None:
        marks.append(target_square(step.target_cm, INK))  # It may have been removed since.
    if step and (stem := step.seen.stem_cm) is not None:
        marks.append(Dots(stem, GREEN, 5, "stem") if photo else Line(stem, GREEN, 3, legend="stem"))
    if step and (refused_cm := refused_tip_cm(step.seen, run.rig)):
        marks.append(Dots(np.array([refused_cm]), VERMILLION, 10, "tip that jumped"))
    title = f"{'Photo' if photo else 'Plant'} at {run.time_min(frame) / 60:.1f} h"
    chart = plane(title, extent, [*marks, *ahead, *_course(run, frame)])
    return replace(chart, on_photo=photo is not None, note=run.subject.name)


def last_photo_chart(run: Run, extent: Extent) -> Chart:
    """Photos stop before the steps do when the disk fills, so the last may be an earlier one."""
    last = len(run.steps) - 1
    frame = next((n for n in range(last, -1, -1) if run.folder.photo(n).exists()), last)
    return photo_chart(run, frame, extent)


def shape_marks(task: Task) -> Iterator[Mark]:
    for disc in task.obstacles:
        yield Area(disc.centre_cm + CIRCLE * disc.radius_cm, VERMILLION, 0.4, "obstacle")
    if task.path_cm:
        yield Line(np.array(task.path_cm), INK, 1.2, dashed=True, legend="drawn path")


def target_square(point_cm: Point, colour: str) -> Line:
    """The square in which a target counts as reached."""
    return Line(point_cm + SQUARE * REACH_CM, colour, 1.8)


def target_marks(attempts: Sequence[Attempt], time_min: float = math.inf) -> Iterator[Mark]:
    """Draw the targets as they stood at a time."""
    for attempt in attempts:
        if attempt.state == "removed":
            continue
        ended = attempt.ended_min is not None and attempt.ended_min <= time_min
        colour, sign = SIGNS[attempt.state] if ended else (INK, "")
        yield target_square(attempt.point_cm, colour)
        if len(attempts) <= MOST_LABELS:
            x, y = attempt.point_cm
            beside = (x + math.copysign(REACH_CM, x), y)
            yield Label(beside, f"{attempt.id + 1}{sign}", "left" if x < 0 else "right")


def lines_by_lamp(run: Run, points: Floats) -> Iterator[Line]:
    """Join a point for each of the first steps, in the colour of the light that led to it."""
    if not len(points):
        return
    kept = np.unique(np.linspace(0, len(points) - 1, MOST_POINTS).round().astype(int))
    lit = run.series.lit[kept[1:]]
    colours = lamp_colours(run.rig)
    main = np.nan_to_num(lit) > MAIN_SHARE
    for index, lamp in enumerate(run.rig.lamp_names):
        yield Line(_pieces(points[kept], main[:, index]), colours[lamp], 2, legend=f"{lamp} lamp")
    shared = ~main.any(axis=1) & (lit.sum(axis=1) > 0)
    if shared.any():
        yield Line(_pieces(points[kept], shared), INK, 1.5, legend="lamps in turn")
    if (dark := ~main.any(axis=1) & ~shared).any():
        yield Line(_pieces(points[kept], dark), GREY, 2, legend="dark or unknown")


def _pieces(points: Floats, chosen: Floats) -> Floats:
    """Keep the chosen ones of the segments between points, and lift the pen between them."""
    starts, ends = np.append(chosen, False), np.insert(chosen, 0, False)
    used = np.flatnonzero(starts | ends)
    return np.insert(points[used], np.flatnonzero(~starts[used]) + 1, NOWHERE, axis=0)


def _course(run: Run, frame: int) -> Iterator[Mark]:
    tips = run.series.tip_cm[: frame + 1]
    yield from shape_marks(run.task)
    yield from lines_by_lamp(run, tips)
    yield from target_marks(run.attempts, run.time_min(frame))
    if np.isfinite(tips[-1:]).any():
        yield Dots(tips[-1:], INK, 7, "tip")
