"""What the live page shows and does, without HTTP."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from plant_controller.task.new_targets import objection_to
from plant_controller.task.sequence import Attempt
from plant_core.errors import GrowboxError
from plant_core.geometry import Point
from plant_core.runs import Event, NodeHealth
from plant_core.tasks import FARTHEST_CM
from plant_model.model import load_model
from plant_report.charts import scene, timelines
from plant_report.charts.chart import Mark
from plant_report.charts.palette import GREY, lamp_colours
from plant_report.live.outlook import NOT_OURS, BackgroundForecast
from plant_report.pages import page
from plant_report.run import Run

PULSE_PARTS: tuple[str, ...] = ("status", "health")
STEP_PARTS = ("scene", "decision", "targets", "timelines", "events")
ROOM_TO_AIM_CM = 18.0
LATE_STEPS = 1.5
SILENT_S = 30.0
SAVING_S = 3.0
NOTABLE_FALL = 0.1


class NewTarget(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    x_cm: float = Field(ge=-FARTHEST_CM, le=FARTHEST_CM)
    y_cm: float = Field(gt=0, le=FARTHEST_CM)
    name: str = Field("", max_length=100)

    @property
    def point_cm(self) -> Point:
        return self.x_cm, self.y_cm


@dataclass(frozen=True)
class Pulse:
    """Whether the run is alive. It changes with every second, unlike the rest of the page."""

    age_s: float
    stalled: bool
    nodes: dict[str, NodeHealth]


class Watch:
    """Safe to share between threads."""

    def __init__(self, run_folder: Path, model: Path | None = None) -> None:
        self.run = Run(run_folder)
        if model is not None:
            load_model(model)  # Refuses a wrong file now, and not on the page.
        self._model = model
        self._forecaster = BackgroundForecast(self.run, model)
        self._lock = threading.Lock()
        self._written = (0.0, 0.0)

    def state(self, frame: int | None = None, have: str = "") -> dict[str, object]:
        """Return the page's parts by id, at a frame or else the latest.

        If the caller would get the `version` that it has, only the pulse is drawn.
        """
        with self._lock:
            run = self._refresh()
            pulse, pending = self._pulse(), run.folder.pending()
            outlook = self._forecaster.latest()
            last = len(run.steps) - 1
            shown = self._latest(pulse) if frame is None else min(max(frame, 0), last)
            context = {"run": run, "pulse": pulse, "frame": shown, "live": frame is None}
            names = PULSE_PARTS
            changes = (frame, shown, last, len(run.events), len(pending), outlook.serial)
            well = [name for name, node in pulse.nodes.items() if node.level == "ok"]
            flags = (run.finished, pulse.stalled, len(well), run.folder.photo(shown).exists())
            if (version := "-".join(map(str, changes + flags))) != have:
                ahead = outlook.marks(run.minutes) if frame is None else []
                context |= {"pending": pending, "outlook": outlook}
                context |= self._drawings(shown, ahead, pending)
                names += STEP_PARTS
            parts = {name: page.render(f"live/{name}.html", **context) for name in names}
            return {"version": version, "last": last, "closed": self._closed(), "parts": parts}

    def chance(self, target: NewTarget) -> str:
        """Say how a point would fare as a target, and which others it would put at risk."""
        with self._lock:
            self._check(target)
            if self.run.settings.is_steered_by_users_code:
                return NOT_OURS
            forecaster, new_id, now_min = self._forecaster, len(self.run.attempts), self.run.minutes
            before, situation = forecaster.latest().targets, forecaster.situation(target.point_cm)
        after = forecaster.rate(situation)
        harm = {
            other + 1: (outlook.chance, after[other].chance)
            for other, outlook in before.items()
            if other in after and outlook.chance - after[other].chance >= NOTABLE_FALL
        }
        text = page.render("live/chance.html", prospect=after[new_id], now_min=now_min, harm=harm)
        return " ".join(text.split())

    def add(self, target: NewTarget) -> None:
        with self._lock:
            self._check(target)
            event = Event(kind="add_target", point_cm=target.point_cm, message=target.name)
            self.run.folder.request(event)

    def remove(self, target_id: int) -> None:
        with self._lock:
            self._check()
            if not any(attempt.open and attempt.id == target_id for attempt in self.run.attempts):
                raise GrowboxError("That target has ended, or there is none such.")
            self.run.folder.request(Event(kind="remove_target", target_id=target_id))

    def confirm_tip(self) -> None:
        with self._lock:
            if self._refresh().finished or not self.run.doubts_tip:
                raise GrowboxError("The run doubts no tip now.")
            self.run.folder.request(Event(kind="confirm_tip"))

    def _refresh(self) -> Run:
        if self.run.restarted:
            self.run = Run(self.run.folder.path)
            self._forecaster = BackgroundForecast(self.run, self._model)
        self.run.refresh()
        return self.run

    def _check(self, target: NewTarget | None = None) -> None:
        self._refresh()
        if reason := self._closed():
            raise GrowboxError(reason)
        pending = len(self.run.folder.pending())
        if target and (objection := objection_to(target.point_cm, self.run.progress, pending)):
            raise GrowboxError(objection)

    def _closed(self) -> str:
        """Return why targets cannot be changed, if so."""
        if self.run.finished:
            return "The run has finished, so its targets can no longer be changed."
        if self.run.settings.controller == "alternate":
            return "This run alternates the lamps to collect data, and steers to no target."
        return ""

    def _latest(self, pulse: Pulse) -> int:
        """Return the last frame, or the one before while the last one's photo is being saved."""
        last, photo = len(self.run.steps) - 1, self.run.folder.photo
        saving = pulse.age_s < SAVING_S and not photo(last).exists() and photo(last - 1).exists()
        return last - saving

    def _drawings(self, frame: int, ahead: list[Mark], pending: list[Event]) -> dict[str, object]:
        run = self.run
        asked = [scene.target_square(event.point_cm, GREY) for event in pending if event.point_cm]
        extent = scene.extent_of([run], ROOM_TO_AIM_CM)
        over_time = timelines.sideways_chart(run), timelines.lamp_chart(run)
        return {
            "scene": scene.photo_chart(run, frame, extent, [*ahead, *asked]),
            "timelines": [timelines.with_cursor(c, run.time_min(frame)) for c in over_time],
            "colours": lamp_colours(run.rig),
            "progress": self._progress,
        }

    def _progress(self, attempt: Attempt) -> float:
        """Return how much of the height up to the active target the tip has made."""
        series, tip = self.run.series, self.run.last_tip_cm
        if tip is None or attempt.began_min is None:
            return 0.0
        start = series.tip_cm[abs(series.hours - attempt.began_min / 60).argmin(), 1]
        return float(min(max((tip[1] - start) / max(attempt.point_cm[1] - start, 0.1), 0), 1))

    def _pulse(self) -> Pulse:
        run, now = self.run, time.time()
        # A Pi's wall clock jumps, so it is asked only once about each write.
        if (written := run.folder.steps_file.stat().st_mtime) != self._written[0]:
            self._written = written, time.monotonic() - max(0.0, now - written)
        age_s = time.monotonic() - self._written[1]
        speed = run.settings.speed or (1.0 if run.settings.mode == "real" else float("inf"))
        late = age_s > LATE_STEPS * run.rig.step_min * 60 / speed + SILENT_S
        nodes = run.folder.health()
        for node in nodes.values():
            if (silent_s := now - node.heard_at) > SILENT_S:
                node.level, node.message = "stale", f"silent for {page.duration(silent_s)}"
        return Pulse(age_s, late and not run.finished, {} if run.finished else nodes)
