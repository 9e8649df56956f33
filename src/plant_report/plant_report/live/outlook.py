"""What the run's model expects: the tip's next hours, and each target's chance and time."""

import copy
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from plant_controller.run_log import shared_prior, stored_controller
from plant_controller.task.sequence import Attempt
from plant_core.errors import GrowboxError
from plant_core.geometry import Point
from plant_core.tasks import Target, Task
from plant_core.tracks import Track
from plant_model.model import Model, load_model
from plant_report.charts.chart import Dots, Line, Mark
from plant_report.charts.palette import PURPLE
from plant_report.run import Run
from plant_sim import reachability
from plant_sim.forecast import Forecast, RunSoFar, forecast

UNFITTED = (
    "Chances rest on what this plant has shown so far; growbox watch --model FILE sharpens them."
)
NO_MEMORY = "This model has no memory, so its chances are rough."
BY_THE_MODEL = "Chances are the model's. Eight in ten arrivals fall within the times in brackets."
NOT_OURS = "Your own controller steers, and this page does not run it, so it gives no chances."
FORECAST_MIN = 360
REST = 3.0
"""Forecasts pause this many times as long as they take, however fast steps come."""


@dataclass(frozen=True)
class Situation:
    """A copy of what a forecast starts from, which later steps leave alone."""

    track: Track
    open_targets: Sequence[Attempt]


@dataclass(frozen=True)
class LiveOutlook:
    note: str = "Working out the chances…"
    targets: dict[int, reachability.Outlook] = field(default_factory=dict)
    """By target id."""
    tips: Forecast | None = None
    serial: int = 0

    def marks(self, now_min: float) -> list[Mark]:
        if self.tips is None or not (ahead := self.tips.time_min >= now_min).any():
            return []
        way = Line(self.tips.tip_cm[:, ahead].mean(axis=0), PURPLE, 2.2, True, "forecast")
        hours = (self.tips.time_min[-1] - now_min) / 60
        return [way, Dots(self.tips.tip_cm[:, -1], PURPLE, 3, f"possible tips in {hours:.0f} h")]


class BackgroundForecast:
    """Works only while someone asks, and in the background, so that the page never waits for it."""

    def __init__(self, run: Run, model: Path | None) -> None:
        self._run = run
        self._model_file = model or (
            run.folder.model_file if run.folder.model_file.exists() else None
        )
        self._outlook = LiveOutlook()
        self._begun_for: object = None
        self._worker = threading.Thread()
        self._one_at_a_time = threading.Lock()

    def latest(self) -> LiveOutlook:
        """Return the last outlook, and begin another if the run has moved on."""
        run = self._run
        if run.finished or run.settings.controller == "alternate":
            return LiveOutlook(note="")
        if run.settings.is_steered_by_users_code:
            return LiveOutlook(note=NOT_OURS)
        now = len(run.steps), [attempt.id for attempt in run.attempts if attempt.open]
        if now != self._begun_for and not self._worker.is_alive():
            self._begun_for = now
            self._worker = threading.Thread(
                target=self._renew, args=[self.situation()], daemon=True
            )
            self._worker.start()
        return self._outlook

    def situation(self, extra_cm: Point | None = None) -> Situation:
        sequence = copy.deepcopy(self._run.sequence)
        if extra_cm is not None:
            sequence.add(extra_cm)
        return Situation(self._run.track(), [a for a in sequence.attempts if a.open])

    def rate(self, situation: Situation) -> dict[int, reachability.Outlook]:
        """Return each open target's outlook by id. This may be slow."""
        with self._one_at_a_time:
            self._so_far.follow(situation.track)
            model = self._model or Model(None, self._so_far.forecaster.prior)
            outlooks = reachability.Planner.going_on(self._so_far, model).outlook(
                self._task(situation)
            )
        return {a.id: outlook for a, outlook in zip(situation.open_targets, outlooks, strict=True)}

    def tips(self, situation: Situation) -> Forecast | None:
        with self._one_at_a_time:
            self._so_far.follow(situation.track)
            if not self._so_far.forecaster.beliefs:
                return None
            return forecast(self._so_far, self._task(situation), FORECAST_MIN)

    @cached_property
    def _model(self) -> Model | None:
        return load_model(self._model_file, self._run.rig) if self._model_file else None

    @cached_property
    def _so_far(self) -> RunSoFar:
        controller = stored_controller(self._run.folder)
        return RunSoFar(shared_prior(controller, self._model), controller, self._run.rig)

    @property
    def _note(self) -> str:
        if self._model and self._model.prior is None:
            return NO_MEMORY
        return BY_THE_MODEL if self._so_far.forecaster.prior.plants else UNFITTED

    def _task(self, situation: Situation) -> Task:
        targets = tuple(Target(point_cm=attempt.point_cm) for attempt in situation.open_targets)
        return self._run.task.model_copy(update={"targets": targets})

    def _renew(self, situation: Situation) -> None:
        began = time.monotonic()
        try:
            # The forecast is shown first, since chances among obstacles take far longer.
            tips = self.tips(situation)
            self._show(replace(self._outlook, tips=tips))
            self._show(LiveOutlook(self._note, self.rate(situation), tips))
        except GrowboxError as error:
            self._show(LiveOutlook(f"No chances or forecast: {error}"))
        time.sleep(REST * (time.monotonic() - began))

    def _show(self, outlook: LiveOutlook) -> None:
        self._outlook = replace(outlook, serial=self._outlook.serial + 1)
