"""Single pictures, as PNG, PDF or SVG."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from plant_controller.sequence import TargetSequence
from plant_core.geometry import Floats, Point
from plant_core.tasks import Task
from plant_report import paper, scene
from plant_report.chart import Axis, ColourScale, Dots, Mark, Picture
from plant_report.history import History
from plant_report.palette import PALE_TO_GREEN, VERMILLION, shade


def save_run_picture(run_folder: Path, out: Path) -> None:
    """Draw the tip's path and the targets on a run's last photo."""
    run = History(run_folder)
    paper.save(scene.last_photo_chart(run, scene.extent_of([run])), out)


def save_reach_map(
    x_cm: Floats, y_cm: Floats, chances: Floats, task: Task, suggested: Sequence[Point], out: Path
) -> None:
    """Draw `chances[y, x]`, given on an even and rising grid, under a task's targets."""
    (left, right), (bottom, top) = (_edges(centres) for centres in (x_cm, y_cm))
    marks: list[Mark] = [Picture(shade(chances, PALE_TO_GREEN), (left, right, bottom, top))]
    marks += [*scene.shape_marks(task), *scene.target_marks(TargetSequence(task.targets).attempts)]
    if suggested:
        marks.append(Dots(np.array(suggested), VERMILLION, 8, "suggested instead"))
    targets = np.reshape([target.point_cm for target in task.targets], (-1, 2))
    every = np.vstack([(left, bottom), (right, top), targets - 1.5, targets + 1.5])
    (left, bottom), (right, top) = every.min(axis=0).tolist(), every.max(axis=0).tolist()
    chart = scene.plane("Reach", (left, right, bottom, top), marks)
    scale = ColourScale(Axis("chance of reaching the point (%)", 0, 100), PALE_TO_GREEN)
    paper.save(replace(chart, scale=scale, note="Predicted by the model"), out, width_in=4.8)


def _edges(centres: Floats) -> tuple[float, float]:
    half = float(centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return float(centres[0]) - half, float(centres[-1]) + half
