"""The report: one HTML file that needs nothing else, on one run or comparing several."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from plant_controller.controller_file import Origin, read_controller_file
from plant_core.errors import GrowboxError
from plant_core.io.files import check_output, write_whole
from plant_model.model import load_model
from plant_report.charts import learning, scene, timelines
from plant_report.charts.chart import Chart, Extent
from plant_report.pages import page
from plant_report.pages.comparison import Comparison
from plant_report.run import Run

MOST_RUNS = 500
MOST_IN_FULL = 6


@dataclass(frozen=True)
class Section:
    """One run's part of the report."""

    run: Run
    path: Chart
    photo: Chart | None
    timelines: list[Chart]


@dataclass(frozen=True)
class LearningCurve:
    controller: str
    origin: Origin
    chart: Chart

    @property
    def fitness(self) -> str:
        return {"f1": "F1", "f2": "F2"}.get(self.origin.fitness, self.origin.fitness)


class Report:
    def __init__(self, run_folders: Sequence[Path], model: Path | None = None) -> None:
        if not 0 < len(run_folders) <= MOST_RUNS:
            raise GrowboxError(f"a report takes 1 to {MOST_RUNS} runs, not {len(run_folders)}")
        self.runs = _read_runs(run_folders)
        self.in_full = len(self.runs) <= MOST_IN_FULL
        self.comparison = Comparison(self.runs) if len(self.runs) > 1 else None
        self.damaged: list[str] = []
        extent = scene.extent_of(self.runs)
        self.sections = [self._section(run, extent) for run in self.runs]
        self.evolutions = self._evolutions()
        own = [run.folder.model_file for run in self.runs if run.folder.model_file.exists()]
        self.model = model or next(iter(own), None)
        self.maps: dict[str, list[Chart]] = {}
        try:
            tables = load_model(self.model).tables if self.model else None
            self.maps = learning.model_maps(tables) if tables else {}
        except GrowboxError as error:
            if model:
                raise
            self.damaged.append(str(error))

    def _section(self, run: Run, extent: Extent) -> Section:
        path = scene.path_chart(run, extent)
        if not self.in_full:
            return Section(run, path, None, [])
        charts = (timelines.sideways_chart, timelines.height_chart, timelines.lamp_chart)
        photo = scene.last_photo_chart(run, extent)
        return Section(run, path, photo if photo.on_photo else None, [f(run) for f in charts])

    def _evolutions(self) -> list[LearningCurve]:
        found: list[LearningCurve] = []
        for run in self.runs:
            if not run.folder.controller_file.exists():
                continue
            try:
                origin = read_controller_file(run.folder.controller_file).origin
            except GrowboxError as error:
                self.damaged.append(str(error))
                continue
            if origin.best and all(origin != earlier.origin for earlier in found):
                chart = learning.fitness_chart(origin)
                found.append(LearningCurve(run.settings.controller, origin, chart))
        return found


def write_report(run_folders: Sequence[Path], out: Path, model: Path | None = None) -> Report:
    """Write the page. The model's maps come from `model`, or else the first run that has one."""
    report = Report(run_folders, model)
    check_output(out, model)
    if out.suffix.lower() not in (".html", ".htm"):
        raise GrowboxError(f"{out} is no name for a web page; give --out a name ending in .html")
    write_whole(out, page.render("report.html", report=report), keep_earlier=True)
    return report


def _read_runs(folders: Sequence[Path]) -> list[Run]:
    """Read each run once, named by as much of its path as tells it from the others."""
    runs = {folder.resolve(): Run(folder) for folder in folders}
    if len({run.name for run in runs.values()}) < len(runs):
        shared = Path(os.path.commonpath(list(runs)))
        for path, run in runs.items():
            run.name = path.relative_to(shared).as_posix()
    return list(runs.values())
