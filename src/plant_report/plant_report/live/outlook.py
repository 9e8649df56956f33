"""What the run's model expects: the tip's next hours, and each target's chance and time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from plant_core.geometry import Point
from plant_report.chart import Mark
from plant_report.run import Run

NO_MODEL = "Chances and forecasts need a model; start growbox watch with --model FILE."


@dataclass(frozen=True)
class Outlook:
    serial: int = 0
    note: str = ""
    prospects: dict[int, str] = field(default_factory=dict)

    def marks(self, now_min: float) -> list[Mark]:
        return []


class Forecaster:
    def __init__(self, run: Run, model: Path | None) -> None:
        self._run = run

    def latest(self) -> Outlook:
        return Outlook(note=NO_MODEL)

    def question(self, point_cm: Point) -> Callable[[], str]:
        return lambda: NO_MODEL
