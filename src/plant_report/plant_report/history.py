"""A run as far as it has got: its steps, its events and how each target went."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plant_controller.base import Rule
from plant_controller.sequence import Attempt, Scores
from plant_controller.steering import Steering
from plant_core.geometry import Floats, Point
from plant_core.runs import Event, RunFolder, RunSettings, Step

NOWHERE = (math.nan, math.nan)


@dataclass(frozen=True)
class Subject:
    """What was steered. Runs on different subjects are never averaged together."""

    kind: str
    name: str
    explanation: str


@dataclass(frozen=True)
class Series:
    """A row for each step, with NaN where something is unknown."""

    hours: Floats
    tip_cm: Floats
    target_cm: Floats
    lit: Floats
    """Each lamp's share of the step that ended in the frame."""


class History:
    """Only reads the folder. `refresh` costs as much as the steps that are new."""

    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.name = path.resolve().name
        self.settings = self.folder.settings()
        self.rig, self.task = self.settings.rig, self.settings.task
        self.subject = subject_of(self.settings)
        self.steps: list[Step] = []
        self.events: list[Event] = []
        self.finished = False
        self._table = np.empty((0, 5 + len(self.rig.lamps)))
        self._offset = 0
        # How targets went depends on the tips alone, so the run's own controller is not needed.
        self._steering = Steering(Rule(self.rig), self.task, self.rig, self._generated_target)
        self.refresh()

    @property
    def series(self) -> Series:
        table = self._table
        return Series(table[:, 0], table[:, 1:3], table[:, 3:5], table[:, 5:])

    @property
    def attempts(self) -> list[Attempt]:
        return self._steering.sequence.attempts

    @property
    def scores(self) -> Scores:
        return self._steering.sequence.scores()

    @property
    def minutes(self) -> float:
        return self.time_min(len(self.steps) - 1)

    def time_min(self, frame: int) -> float:
        """Return when a frame was taken, or when the nearest one was."""
        if not self.steps:
            return 0.0
        return self.steps[max(0, min(frame, len(self.steps) - 1))].seen.time_min or 0.0

    def refresh(self) -> None:
        # A run writes events, then the step, then the summary; reading them the other way
        # round never finds one without those that came before it.
        finished = self.folder.finished
        steps = self.folder.steps(self.rig)[len(self.steps) :]
        self.events = self.folder.events()
        due: dict[int, list[Event]] = {}
        for event in self.events:
            due.setdefault(event.frame, []).append(event)
        for step in steps:
            self.steps.append(step)
            for event in due.get(step.seen.frame, ()):
                if event.kind == "add_target" and event.point_cm:
                    self._steering.sequence.add(event.point_cm, event.message)
                elif event.kind == "remove_target" and event.target_id is not None:
                    self._steering.sequence.remove(event.target_id)
            self._steering.step(step.seen.time_min or 0.0, step.seen.tip_cm, step.seen.stem_cm)
        if steps:
            self._table = np.vstack([self._table, [self._row(step) for step in steps]])
        self.finished = finished

    def _generated_target(self, tip_cm: Point) -> Point | None:
        step = self.steps[-1]
        return step.target_cm if step.target_id == len(self.attempts) else None

    def _row(self, step: Step) -> list[float]:
        seen, lamps = step.seen, self.rig.lamp_names
        lit = [math.nan if step.lit is None else step.lit.get(lamp, 0.0) for lamp in lamps]
        places = [*(seen.tip_cm or NOWHERE), *(step.target_cm or NOWHERE)]
        return [(seen.time_min or 0.0) / 60, *places, *lit]


def subject_of(settings: RunSettings) -> Subject:
    if settings.mode == "replay":
        text = "A recorded run was played again. No lamp was driven, so the plant did not respond."
        return Subject("replay", "Replay", text)
    if settings.mode == "real" and settings.rig.camera.source == "footage":
        text = "The photos came from a recording, so the plant did not respond to the lamps."
        return Subject("replay", "Recorded footage", text)
    if settings.mode == "real":
        return Subject("real", "Real plant", "A living plant, photographed in the grow box.")
    plant = "virtual bean" if settings.plant == "bean" else f"plant drawn from {settings.plant}"
    text = f"No living plant took part: this is a {plant}, with seed {settings.seed}."
    return Subject("sim", "Simulated plant", text)
