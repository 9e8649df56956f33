"""Runs grouped by controller and kind of plant, with each group's means and 95% intervals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plant_core.intervals import Estimate, estimate, share
from plant_report.charts.chart import Axis, Chart, Dots, Line, Mark
from plant_report.charts.palette import BLUE, INK
from plant_report.run import Run

LONGEST_NAME = 18


@dataclass(frozen=True)
class Measure:
    field: str
    title: str
    scale: float = 1.0
    digits: int = 2
    least: float = -np.inf
    most: float = np.inf


MEASURES = (
    Measure("f1", "F1", most=1),
    Measure("f2", "F2", least=0, most=1),
    Measure("hold_error_cm", "Hold error (mm)", 10, 1, least=0),
    Measure("path_error_cm", "Path error (mm)", 10, 1, least=0),
    Measure("clearance_cm", "Clearance (mm)", 10, 1),
)


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Run]

    def values(self, measure: Measure) -> list[float]:
        scores = (getattr(run.scores, measure.field) for run in self.runs)
        return [score for score in scores if score is not None]

    def estimate(self, measure: Measure) -> Estimate | None:
        return estimate(self.values(measure), measure.least, measure.most)

    @property
    def flawless(self) -> Estimate | None:
        """The share of plants that reached every target."""
        aimed = [run.scores for run in self.runs if run.scores.targets]
        return share(sum(scores.reached == scores.targets for scores in aimed), len(aimed))


class Comparison:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.left_out: dict[Run, str] = {}
        members: dict[tuple[object, ...], dict[bytes, Run]] = {}
        for run in runs:
            if not run.finished:
                self.left_out[run] = "unfinished"
                continue
            # A copy, or a simulation repeated with its seed, would make an interval too narrow.
            plants = members.setdefault(_condition(run), {})
            if (first := plants.setdefault(run.series.tip_cm.tobytes(), run)) is not run:
                self.left_out[run] = f"repeats {first.name}"
        self.groups = _named([list(plants.values()) for plants in members.values()])
        self.measures = [m for m in MEASURES if any(group.values(m) for group in self.groups)]
        self.repeated = any(len(group.runs) > 1 for group in self.groups)
        self.same_plant = len({(run.settings.plant, run.settings.seed) for run in runs}) == 1
        self.same_task = len({run.task for run in runs}) == 1

    def chart(self, measure: Measure) -> Chart:
        marks: list[Mark] = []
        shown: list[float] = []
        for row, group in enumerate(reversed(self.groups)):
            if (mean := group.estimate(measure)) is None:
                continue
            values = np.array(group.values(measure)) * measure.scale
            heights = row - np.linspace(0.2, 0.32, len(values))
            marks.append(Dots(np.column_stack([values, heights]), BLUE, 5, "one plant"))
            shown += values.tolist()
            if mean.low is not None and mean.high is not None:
                ends = [mean.low * measure.scale, mean.high * measure.scale]
                marks.append(Line(np.array([ends, [row] * 2]).T, INK, 2, legend="95% interval"))
                shown += ends
            marks.append(Dots(np.array([(mean.mean * measure.scale, row)]), INK, 9, "mean"))
        names = [_short(group.name) for group in reversed(self.groups)]
        rows = Axis("", -0.6, len(names) - 0.5, names)
        scores = Axis.around(measure.title, shown, most_ticks=5)
        return Chart(measure.title, scores, rows, marks, height=48 * len(names) + 20)


def _condition(run: Run) -> tuple[object, ...]:
    # Files are told apart by content, since most are called controller.json.
    file = run.folder.controller_file
    controller = file.read_bytes() if file.exists() else run.settings.controller
    return run.subject.name, run.settings.plant, controller


def _named(members: list[list[Run]]) -> list[Group]:
    mixed = len({_condition(runs[0])[:2] for runs in members}) > 1
    groups = []
    uses: Counter[str] = Counter()
    for runs in members:
        settings = runs[0].settings
        name = settings.controller.removesuffix(".json")
        if mixed:
            name += f" ({runs[0].subject.kind} {settings.plant}".rstrip() + ")"
        uses[name] += 1
        groups.append(Group(name if uses[name] == 1 else f"{name} #{uses[name]}", runs))
    return groups


def _short(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
