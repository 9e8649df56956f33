"""Steering with a log: each step is on disk before it is answered, and a restart replays them."""

import contextlib
import dataclasses
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from plant_controller.controller import Controller
from plant_controller.registry import BUILT_IN, load_file
from plant_controller.steering import Steering
from plant_controller.task.goal import Goal
from plant_controller.task.new_targets import objection_to
from plant_core.errors import GrowboxError
from plant_core.geometry import Point, Shares, View, as_point
from plant_core.observation import OUTAGE, Observation, SeenPlant, Sighting
from plant_core.runs import EDITS, Event, EventQueue, RunFolder
from plant_core.steps import Step, refused_tip_cm
from plant_core.tracks import TrackRow
from plant_model.model import Model, load_model
from plant_model.prior import Prior, built_in_prior
from plant_model.targets import target_maker

GAP_STEPS = 1.5
RECENT_STEPS = 1000


def stored_controller(folder: RunFolder) -> Controller:
    """Return a run's controller. Its name in the settings is never taken for a file or for code."""
    settings = folder.settings()
    if settings.controller_source != "plug_in" and folder.controller_file.exists():
        return load_file(folder.controller_file, settings.rig)
    if settings.controller_source == "built_in" and settings.controller in BUILT_IN:
        return BUILT_IN[settings.controller](settings.rig)
    if settings.controller_source == "file":
        raise GrowboxError(f"{folder.controller_file} is missing; restore it")
    raise GrowboxError(f"{settings.controller} is your own code, which only the run itself may use")


def shared_prior(controller: Controller, model: Model | None) -> Prior:
    """Tell a controller of a fitted model, and return the best prior for forecasts."""
    if model and model.prior:
        controller.use_prior(model.prior)
    return (model and model.prior) or controller.prior or built_in_prior()


def steering_for(folder: RunFolder, controller: Controller) -> Steering:
    """Return a run's steering as it was before the first step."""
    settings, next_target = folder.settings(), None
    model = (
        load_model(folder.model_file)
        if folder.model_file.exists() or settings.generate_targets
        else None
    )
    if model and settings.generate_targets:
        next_target = target_maker(model, settings.seed, settings.rig.duration_h)
    prior = shared_prior(controller, model)
    is_alive = not settings.plant
    return Steering(
        controller, settings.task, settings.rig, next_target, prior, waits_after_miss=is_alive
    )


class OpenStep(NamedTuple):
    """A step that has been seen, and is yet to be decided."""

    row: TrackRow
    stamp_ns: int
    observation: Observation
    goal: Goal


class LoggedLoop:
    """Without a folder it keeps no log."""

    def __init__(
        self,
        steering: Steering,
        folder: RunFolder | None = None,
        sync: bool = True,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        self.steering, self.plant = steering, steering.plants[0]
        self.last: Step | None = None
        self.open: OpenStep | None = None
        self.finished = False
        self.edits: list[Event] = []
        """Every change to the run that has been asked for, carried out or about to be."""
        self.unsaved: deque[Step] = deque()
        """Steps that the disk has had no room for."""
        self.trail: list[Point] = []
        """The tip's way so far, thinned as it gets long."""
        self._rig, self._folder, self._sync = steering.rig, folder, sync
        self._events = EventQueue(folder)
        self._recent: deque[int] = deque(maxlen=RECENT_STEPS)
        self._applied = 0
        self._held_edits: list[Event] = []
        self._trail_every = 1
        if folder is not None:
            self.edits = folder.edits()
            for step in folder.each_step(self._rig):
                self.follow([step])
                on_progress()
            self._apply_edits()

    @classmethod
    def of(cls, folder: RunFolder, sync: bool = True) -> Self:
        """Return a run's loop as it is after the last logged step. This writes nothing."""
        return cls(steering_for(folder, stored_controller(folder)), folder, sync)

    @property
    def frame(self) -> int:
        """The number of the next step."""
        return 0 if self.last is None else self.last.seen.frame + 1

    def follow(self, steps: Iterable[Step], *, scores_only: bool = False) -> None:
        """Go through logged steps again, believing the tips that were believed then."""
        for step in steps:
            self._apply_edits()
            observation = self._observation(step.seen, step.lit)
            goal = self.steering.observe(observation)
            if not scores_only:
                self.finished |= self.steering.decide(observation, goal, step.command).finished
            self._remember(step)
        self._apply_edits()

    def knows(self, stamp_ns: int) -> bool:
        return stamp_ns in self._recent or (
            self.open is not None and self.open.stamp_ns == stamp_ns
        )

    def step(self, sighting: Sighting, lit: Shares | None) -> Step:
        """Decide and log a step. `lit` is what shone since the last one, if that is known."""
        self.begin_step(sighting, lit)
        return self.end_step()

    def begin_step(self, sighting: Sighting, lit: Shares | None) -> OpenStep:
        self.take_requests()
        self._apply_edits()
        time_min, gap_min = self._time_of(sighting.stamp_ns)
        if gap_min or sighting.status == OUTAGE:
            lit, message = None, f"no step for {gap_min:g} min"
            if sighting.status == OUTAGE:
                message = "the power failed, and the clock cannot tell yet for how long"
            self._events.add("gap", message, self.frame)
        row = self._row(sighting, time_min, lit)
        (seen,) = self.steering.screen(self._observation(row, lit)).plants
        row = dataclasses.replace(row, status=seen.status, tip_cm=seen.tip_cm, stem_cm=seen.stem_cm)
        observation = self._observation(row, lit)
        attempt = self.steering.sequence.current
        was_limited = attempt and attempt.lamp_at_limit
        self.open = OpenStep(
            row, sighting.stamp_ns, observation, self.steering.observe(observation)
        )
        if attempt and attempt.why_unreached and not was_limited:
            self._events.add(
                "warning", f"target {attempt.id + 1} is {attempt.why_unreached}", self.frame
            )
        return self.open

    def end_step(self) -> Step:
        assert self.open is not None
        (row, stamp_ns, observation, goal), self.open = self.open, None
        decision = self.steering.decide(observation, goal)
        self.finished |= decision.finished
        target = decision.target_id, decision.target_cm
        step = Step(row, stamp_ns, observation.lit, *target, decision.command)
        self._remember(step)
        self.unsaved.append(step)
        self.save()
        while self._held_edits:
            self.ask(self._held_edits.pop(0))
        return step

    def save(self) -> None:
        """Write what the disk will take; steering goes on either way."""
        self._events.flush()
        with contextlib.suppress(OSError):
            while self.unsaved:
                if self._folder is not None:
                    self._folder.add_step(self.unsaved[0], self._rig, sync=self._sync)
                self.unsaved.popleft()

    def ask(self, event: Event) -> None:
        """Carry out an edit before the next step, unless it makes no sense or cannot be logged."""
        if self.open is not None:
            self._held_edits.append(event)
            return
        stamp_ns = self.last.stamp_ns if self.last else None
        event = event.model_copy(update={"frame": self.frame, "stamp_ns": stamp_ns})
        objection = "" if event.kind in EDITS else "There is no such request."
        if event.kind == "add_target":
            objection = objection_to(event.point_cm, self.plant)
        if objection:
            problem = f"{event.kind} {event.point_cm or ''} is not possible. {objection}"
            self._log(
                Event(kind="refused", frame=self.frame, message=problem, request=event.request)
            )
        elif self._log(event):
            self.edits.insert(self._applied, event)
            self._apply_edits()

    def take_requests(self) -> None:
        for event in (
            self._folder.pending() if self._folder and not (self.finished or self.open) else ()
        ):
            self.ask(event)

    def result(self) -> dict[str, Any]:
        """Return the scores, and how each target went."""
        fields = (
            "id",
            "name",
            "point_cm",
            "state",
            "began_min",
            "ended_min",
            "closest_cm",
            "why_unreached",
        )
        attempts = self.steering.sequence.attempts
        return {
            **dataclasses.asdict(self.steering.scores()),
            "steps": self.frame,
            "duration_min": self.last.seen.time_min if self.last else 0.0,
            "attempts": [{name: getattr(a, name) for name in fields} for a in attempts],
        }

    def _time_of(self, stamp_ns: int) -> tuple[float, float]:
        """Return a stamp's time in the run, and the length of the gap before it, if any."""
        if self.last is None:
            return 0.0, 0.0
        # Another program's stamps may stand still or go back, but the plant's time does not.
        passed = max(0.0, (stamp_ns - self.last.stamp_ns) / 60e9) or self._rig.step_min
        gap_min = passed if passed > GAP_STEPS * self._rig.step_min else 0.0
        return round((self.last.seen.time_min or 0.0) + passed, 6), gap_min

    def _row(self, sighting: Sighting, time_min: float, lit: Shares | None) -> TrackRow:
        camera, tip, stem = self._rig.camera, sighting.tip_cm, sighting.stem_cm
        view = View(sighting.base_px or camera.anchor_px, camera.px_per_cm)
        return TrackRow(
            frame=self.frame,
            time_min=time_min,
            lamp="" if lit is None else max(lit, key=lit.__getitem__, default="off"),
            status=sighting.status,
            tip_px=None if tip is None else as_point(view.to_px(tip).round(2)),
            tip_cm=tip,
            stem_px=None if stem is None else view.to_px(stem),
            stem_cm=stem,
        )

    def _observation(self, row: TrackRow, lit: Shares | None) -> Observation:
        seen = SeenPlant(row.status, row.tip_cm, row.stem_cm, refused_tip_cm(row, self._rig))
        return Observation(row.time_min or 0.0, (seen,), lit)

    def _remember(self, step: Step) -> None:
        self.last = step
        self._recent.append(step.stamp_ns)
        if step.seen.tip_cm is not None and step.seen.frame % self._trail_every == 0:
            self.trail.append(step.seen.tip_cm)
            if len(self.trail) > RECENT_STEPS:
                self.trail, self._trail_every = self.trail[::2], self._trail_every * 2

    def _apply_edits(self) -> None:
        while self._applied < len(self.edits) and self.edits[self._applied].frame <= self.frame:
            event = self.edits[self._applied]
            self._applied += 1
            if event.kind == "add_target" and event.point_cm is not None:
                self.steering.sequence.add(event.point_cm, event.message)
            elif event.kind == "remove_target" and event.target_id is not None:
                self.steering.sequence.remove(event.target_id)
            elif event.kind == "confirm_tip":
                self.plant.confirm_tip()
            self.finished |= event.kind == "finish"

    def _log(self, event: Event) -> bool:
        try:
            if self._folder is not None:
                self._folder.take_up(event)
        except OSError:
            return False
        return True
