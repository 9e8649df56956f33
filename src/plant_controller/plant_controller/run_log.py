"""Steering with a log: each step is on disk before it is answered, and a restart replays them."""

import contextlib
import dataclasses
from collections import deque
from collections.abc import Iterable
from typing import Any, Self

from plant_controller.controllers.predictive import memory_of
from plant_controller.gate import Gate
from plant_controller.registry import BUILT_IN, load
from plant_controller.steering import Decision, Steering
from plant_controller.task.new_targets import objection_to
from plant_core.geometry import Point, Shares, View, as_point
from plant_core.observation import JUMPED, OUTAGE, Sighting
from plant_core.runs import EDITS, Event, EventQueue, RunFolder
from plant_core.steps import Step, refused_tip_cm
from plant_core.tracks import TrackRow

GAP_STEPS = 1.5
RECENT_STEPS = 1000


def steering_for(folder: RunFolder) -> Steering:
    """Return a run's steering as it was before the first step."""
    settings = folder.settings()
    # The name in the settings is never a path to open: another file may have it by now.
    built_in = settings.controller in BUILT_IN and not folder.controller_file.exists()
    controller = load(settings.controller if built_in else folder.controller_file, settings.rig)
    next_target = None
    if settings.generate_targets:
        from plant_model.model_file import read_tables
        from plant_model.paper.target_generation import target_maker

        next_target = target_maker(read_tables(folder.model_file), settings.seed)
    model = memory_of(controller, folder.model_file if folder.model_file.exists() else None)
    is_alive = not settings.plant
    return Steering(
        controller, settings.task, settings.rig, next_target, model, waits_after_miss=is_alive
    )


class LoggedLoop:
    """Without a folder it keeps no log."""

    def __init__(self, steering: Steering, folder: RunFolder | None = None, sync: bool = True):
        self.steering = steering
        self.gate = Gate()
        self.last: Step | None = None
        self.decision: Decision | None = None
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
        self._trail_every = 1
        if folder is not None:
            self.edits = folder.edits()
            self.follow(folder.each_step(self._rig))

    @classmethod
    def of(cls, folder: RunFolder, sync: bool = True) -> Self:
        """Return a run's pilot as it is after the last logged step. This writes nothing."""
        return cls(steering_for(folder), folder, sync)

    @property
    def frame(self) -> int:
        """The number of the next step."""
        return 0 if self.last is None else self.last.seen.frame + 1

    @property
    def alerts(self) -> list[str]:
        """What is wrong now, for the diagnostics."""
        return [*self.gate.alerts(), *(self.decision.alerts if self.decision else ())]

    def follow(self, steps: Iterable[Step]) -> None:
        """Go through logged steps again, believing the tips that were believed then."""
        for step in steps:
            self._apply_edits()
            self._decide(step.seen, step.lit)
            self._remember(step)
        self._apply_edits()

    def knows(self, stamp_ns: int) -> bool:
        return stamp_ns in self._recent

    def step(self, sighting: Sighting, lit: Shares | None) -> Step:
        """Decide and log a step. `lit` is what shone since the last one, if that is known."""
        self.take_requests()
        time_min, gap_min = self._time_of(sighting.stamp_ns)
        if gap_min or sighting.status == OUTAGE:
            lit, message = None, f"no step for {gap_min:g} min"
            if sighting.status == OUTAGE:
                message = "the power failed, and the clock cannot tell yet for how long"
            self._events.add("gap", message, self.frame)
        self._apply_edits()
        seen = self._row(sighting, time_min, lit)
        if seen.tip_cm is not None and not self.gate.admits(time_min, seen.tip_cm):
            seen = dataclasses.replace(seen, status=JUMPED, tip_cm=None, stem_cm=None)
        decision = self._decide(seen, lit)
        target = decision.target_id, decision.target_cm
        step = Step(seen, sighting.stamp_ns, lit, *target, decision.command)
        self._remember(step)
        self.unsaved.append(step)
        self.save()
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
        stamp_ns = self.last.stamp_ns if self.last else None
        event = event.model_copy(update={"frame": self.frame, "stamp_ns": stamp_ns})
        objection = "" if event.kind in EDITS else "There is no such request."
        if event.kind == "add_target":
            objection = objection_to(event.point_cm, self.steering)
        if objection:
            problem = f"{event.kind} {event.point_cm or ''} is not possible. {objection}"
            self._log(
                Event(kind="refused", frame=self.frame, message=problem, request=event.request)
            )
        elif self._log(event):
            self.edits.insert(self._applied, event)
            self._apply_edits()

    def take_requests(self) -> None:
        for event in self._folder.pending() if self._folder and not self.finished else ():
            self.ask(event)

    def result(self) -> dict[str, Any]:
        """Return the scores, and how each target went."""
        fields = ("id", "name", "point_cm", "state", "began_min", "ended_min", "closest_cm")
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

    def _decide(self, seen: TrackRow, lit: Shares | None) -> Decision:
        time_min = seen.time_min or 0.0
        if seen.tip_cm is not None:
            self.gate.believe(time_min, seen.tip_cm)
        elif refused_cm := refused_tip_cm(seen, self._rig):
            self.gate.refuse(time_min, refused_cm)
        elif seen.status == OUTAGE:
            self.gate.allow_for_outage()
        self.decision = self.steering.step(time_min, seen.tip_cm, seen.stem_cm, lit)
        self.finished |= self.decision.finished
        return self.decision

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
                self.gate = Gate()
            self.finished |= event.kind == "finish"

    def _log(self, event: Event) -> bool:
        try:
            if self._folder is not None:
                self._folder.take_up(event)
        except OSError:
            return False
        return True
