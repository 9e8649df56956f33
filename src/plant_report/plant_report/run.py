"""A run as far as it has got: its steps, its events and how each target went."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plant_controller.controllers.rule import Rule
from plant_controller.run_log import LoggedLoop
from plant_controller.steering import Steering
from plant_controller.task.progress import TaskProgress
from plant_controller.task.sequence import Attempt, Scores, TargetSequence
from plant_core.errors import GrowboxError
from plant_core.geometry import Floats, Point
from plant_core.runs import Event, RunFolder, RunSettings
from plant_core.steps import Step
from plant_core.tracks import Track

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


class Run:
    """Only reads the folder. `refresh` costs as much as the steps that are new."""

    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.name = path.resolve().name
        self.settings = self.folder.settings()
        self._settings_written = self.folder.settings_file.stat().st_mtime_ns
        if not size_of(self.folder.steps_file):
            raise GrowboxError(f"{self.folder.steps_file} is missing or empty; restore it")
        self.rig, self.task = self.settings.rig, self.settings.task
        self.subject = subject_of(self.settings)
        self.steps: list[Step] = []
        self.events: list[Event] = []
        self.finished = False
        self._table = np.empty((0, 5 + len(self.rig.lamps)))
        self._offset = 0
        self._events_size = -1
        # How targets went depends on the tips alone, so the run's own controller is not needed.
        self._loop = LoggedLoop(
            Steering(Rule(self.rig), self.task, self.rig, self._generated_target)
        )
        self.refresh()
        if self.finished and len(self.steps) < self.folder.summary().get("steps", 0):
            raise GrowboxError(f"{self.folder.steps_file} is cut off; copy the run again")

    @property
    def restarted(self) -> bool:
        """Whether the folder has been resumed, perhaps with new settings, or holds another run."""
        return self.folder.settings_file.stat().st_mtime_ns != self._settings_written

    @property
    def series(self) -> Series:
        table = self._table
        return Series(table[:, 0], table[:, 1:3], table[:, 3:5], table[:, 5:])

    @property
    def progress(self) -> TaskProgress:
        return self._loop.plant

    @property
    def doubts_tip(self) -> bool:
        """Whether the gate refuses the tip that the detector gives."""
        return self.progress.gate.refusing

    @property
    def sequence(self) -> TargetSequence:
        return self._loop.steering.sequence

    @property
    def attempts(self) -> list[Attempt]:
        return self.sequence.attempts

    @property
    def scores(self) -> Scores:
        return self._loop.steering.scores()

    @property
    def minutes(self) -> float:
        return self.time_min(len(self.steps) - 1)

    @property
    def last_tip_cm(self) -> Point | None:
        return self.progress.tip_cm

    def time_min(self, frame: int) -> float:
        """Return when a frame was taken, or when the nearest one was."""
        if not self.steps:
            return 0.0
        return self.steps[max(0, min(frame, len(self.steps) - 1))].seen.time_min or 0.0

    def track(self) -> Track:
        series = self.series
        return Track(self.name, series.hours * 60, series.lit, series.tip_cm)

    def refresh(self) -> None:
        # A run writes events, then the step, then the summary; reading them the other way
        # round never finds one without those that came before it.
        finished = self.folder.finished
        steps, offset = self.folder.steps_after(self._offset, self.rig)
        events_size = size_of(self.folder.events_file)
        if events_size != self._events_size:
            self.events = self.folder.events()
            self._loop.edits = self.folder.edits()
        for step in steps:
            self.steps.append(step)
            self._loop.follow([step], scores_only=True)
        self._loop.follow([])  # Carries out the edits that came after the last step.
        if steps:
            self._table = np.vstack([self._table, [self._row(step) for step in steps]])
        self.finished, self._offset, self._events_size = finished, offset, events_size

    def _generated_target(self, tip_cm: Point) -> Point | None:
        step = self.steps[-1]
        return step.target_cm if step.target_id == len(self.attempts) else None

    def _row(self, step: Step) -> list[float]:
        seen, lamps = step.seen, self.rig.lamp_names
        lit = [math.nan if step.lit is None else step.lit.get(lamp, 0.0) for lamp in lamps]
        places = [*(seen.tip_cm or NOWHERE), *(step.target_cm or NOWHERE)]
        return [(seen.time_min or 0.0) / 60, *places, *lit]


def size_of(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def subject_of(settings: RunSettings) -> Subject:
    if settings.mode == "replay":
        text = "A recorded run was played again. No lamp was driven, so the plant did not respond."
        return Subject("replay", "Replay of a simulation" if settings.plant else "Replay", text)
    if settings.mode == "real" and settings.rig.camera.source == "footage":
        text = "The photos came from a recording, so the plant did not respond to the lamps."
        return Subject("replay", "Recorded footage", text)
    if settings.mode == "real" and settings.speed not in (None, 1):
        text = f"The box ran at {settings.speed:g} times the clock, so no time here is a plant's."
        return Subject("replay", "Sped-up test", text)
    if settings.mode == "real":
        return Subject("real", "Real plant", "A living plant, photographed in the grow box.")
    kinds = {"built_in": "virtual", "file": "plant drawn from", "plug_in": "plant simulated by"}
    plant = f"{kinds[settings.plant_source]} {settings.plant}"
    text = f"No living plant took part: this is a {plant}, with seed {settings.seed}."
    return Subject("sim", "Simulated plant", text)
