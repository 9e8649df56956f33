"""Figures as files of their own: PNG, PDF or SVG."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from plant_controller.task.sequence import TargetSequence
from plant_core.geometry import Floats, Point
from plant_core.tasks import Task
from plant_model.prior import Coverage
from plant_report.charts import publication, scene
from plant_report.charts.chart import Area, Axis, Bitmap, Chart, ColourScale, Dots, Line, Mark
from plant_report.charts.palette import INK, PALE_GREY, PALE_TO_GREEN, VERMILLION, shade
from plant_report.pages.report import Report


def save_figures(report: Report, folder: Path, on_progress: Callable[[int], None]) -> None:
    """Save each of a report's figures as PDF and SVG, one column or one page wide."""
    taken: set[str] = set()
    for title, chart, width_in in figures_of(report):
        name = re.sub(r"\W+", "-", title.replace("Δ", "d").lower())[-60:].strip("-")
        name += f"-{len(taken)}" if name in taken else ""
        taken.add(name)
        publication.save(chart, folder / f"{name}.pdf", folder / f"{name}.svg", width_in=width_in)
        on_progress(len(taken))


def save_reach_map(
    x_cm: Floats,
    y_cm: Floats,
    chances: Floats,
    task: Task,
    suggested: Sequence[Point],
    out: Path,
    coverage: Coverage | None = None,
) -> None:
    """Draw `chances[y, x]`, given on an even and rising grid, under a task's targets."""
    (left, right), (bottom, top) = (_edges(centres) for centres in (x_cm, y_cm))
    marks: list[Mark] = [Bitmap(shade(chances, PALE_TO_GREEN), (left, right, bottom, top))]
    if coverage:
        # The line goes round the map and back round the data, which leaves the data uncovered.
        frame = np.array(
            [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
        )
        beyond = np.vstack([frame, coverage.outline_cm(), frame[:1]])
        marks.append(Area(beyond, PALE_GREY, 0.72))
        marks.append(Line(coverage.outline_cm(), INK, 1.0, dashed=True, legend="end of the data"))
    marks += [*scene.shape_marks(task), *scene.target_marks(TargetSequence(task.targets).attempts)]
    if suggested:
        marks.append(Dots(np.array(suggested), VERMILLION, 8, "suggested instead"))
    targets = np.reshape([target.point_cm for target in task.targets], (-1, 2))
    every = np.vstack([(left, bottom), (right, top), targets - 1.5, targets + 1.5])
    (left, bottom), (right, top) = every.min(axis=0).tolist(), every.max(axis=0).tolist()
    chart = scene.plane("Reach", (left, right, bottom, top), marks)
    scale = ColourScale(Axis("chance of reaching the point (%)", 0, 100), PALE_TO_GREEN)
    publication.save(
        replace(
            chart, scale=scale, note="Predicted by the model" + "; grey is a guess" * bool(coverage)
        ),
        out,
        width_in=4.8,
    )


def figures_of(report: Report) -> Iterator[tuple[str, Chart, float]]:
    for section in report.sections:
        prefix = f"{section.run.name} " if report.comparison else ""
        yield f"{prefix}path", section.path, publication.COLUMN_IN
        if section.photo:
            yield f"{prefix}photo", section.photo, publication.COLUMN_IN
        for chart in section.timelines:
            yield prefix + chart.title, replace(chart, note=section.path.note), publication.PAGE_IN
    if report.comparison:
        subjects = ", ".join(sorted({run.subject.name for run in report.runs}))
        for measure in report.comparison.measures:
            chart = replace(report.comparison.chart(measure), note=subjects)
            yield f"compare {measure.title}", chart, publication.COLUMN_IN
    for evolution in report.evolutions:
        note = f"Simulated; {evolution.fitness}"
        yield "fitness", replace(evolution.chart, note=note), publication.COLUMN_IN
    for charts in report.maps.values():
        yield from (
            (f"model {c.title}", replace(c, note=c.title), publication.COLUMN_IN) for c in charts
        )


def _edges(centres: Floats) -> tuple[float, float]:
    half = float(centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return float(centres[0]) - half, float(centres[-1]) + half
