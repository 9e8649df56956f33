"""A run against time."""

import math
from dataclasses import replace

import numpy as np

from plant_core.geometry import Floats
from plant_report.charts.chart import Area, Axis, Chart, Line, Mark
from plant_report.charts.palette import GREY, INK, lamp_colours
from plant_report.charts.scene import MOST_POINTS, lines_by_lamp
from plant_report.run import NOWHERE, Run

MOST_BARS = 1000
LANE = 0.8


def sideways_chart(run: Run) -> Chart:
    return _position_chart(run, 0, "Sideways position", "x (cm)", 190)


def height_chart(run: Run) -> Chart:
    return _position_chart(run, 1, "Height", "y (cm)", 130)


def lamp_chart(run: Run) -> Chart:
    """A lane for each lamp, filled to its share of each step."""
    series, lamps, colours = run.series, run.rig.lamp_names, lamp_colours(run.rig)
    marks: list[Mark] = []
    if len(series.hours) > 1:
        # A row's light shone before it, so bar i runs from frame cuts[i] to frame cuts[i + 1].
        cuts = np.unique(np.linspace(0, len(series.hours) - 1, MOST_BARS).round().astype(int))
        minutes = np.diff(series.hours)[:, None]
        lit = np.add.reduceat(np.nan_to_num(series.lit[1:]) * minutes, cuts[:-1])
        shares = lit / np.maximum(np.diff(series.hours[cuts]), 1e-9)[:, None]
        edges = series.hours[cuts].repeat(2)
        for lane, lamp in enumerate(lamps):
            tops = lane + LANE * (np.pad(shares[:, lane].repeat(2), 1) - 0.5)
            marks.append(Area(np.column_stack([edges, tops]), colours[lamp]))
    lanes = Axis("", -0.5, len(lamps) - 0.5, lamps)
    return Chart("Lamps", _hours(run), lanes, marks, height=30 * len(lamps))


def with_cursor(chart: Chart, time_min: float) -> Chart:
    cursor = Line(np.array([(time_min / 60, chart.y.low), (time_min / 60, chart.y.high)]), INK, 1)
    return replace(chart, marks=[*chart.marks, cursor])


def _position_chart(run: Run, axis: int, title: str, label: str, height: float) -> Chart:
    series = run.series
    tips = np.column_stack([series.hours, series.tip_cm[:, axis]])
    aims = np.column_stack([series.hours, series.target_cm[:, axis]])
    marks: list[Mark] = [*lines_by_lamp(run, tips)]
    if np.isfinite(aims[:, 1]).any():
        marks.insert(0, Line(_target_line(run, aims), GREY, 1.5, dashed=True, legend="target"))
    values = np.concatenate([tips[:, 1], aims[:, 1]])
    positions = Axis.around(label, values[np.isfinite(values)].tolist(), least_span=2)
    return Chart(title, _hours(run), positions, marks, height)


def _target_line(run: Run, aims: Floats) -> Floats:
    stride = math.ceil(len(aims) / MOST_POINTS)
    ids = np.array([step.target_id for step in run.steps[::stride]])
    return np.insert(aims[::stride], np.flatnonzero(ids[1:] != ids[:-1]) + 1, NOWHERE, axis=0)


def _hours(run: Run) -> Axis:
    return Axis("time (h)", 0, max(run.minutes / 60, 1), most_ticks=9)
