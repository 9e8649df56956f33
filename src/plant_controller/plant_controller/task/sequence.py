"""The targets of one plant, taken in turn, and how each went."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from plant_controller.task import scores
from plant_core.geometry import Point
from plant_core.tasks import Target

State = Literal["waiting", "active", "reached", "missed", "removed"]


@dataclass
class Attempt:
    """One target. Its id is its place in the order of being given, from 0."""

    id: int
    point_cm: Point
    name: str = ""
    state: State = "waiting"
    began_min: float | None = None
    ended_min: float | None = None
    closest_cm: float | None = None
    start_x: float = 0.0
    end_x: float = 0.0
    has_lined_up: bool = False
    held_steps: int = 0
    held_square_cm2: float = 0.0

    @property
    def open(self) -> bool:
        return self.state in ("waiting", "active")

    def begin(self, time_min: float, start_x: float) -> None:
        self.state, self.began_min, self.start_x = "active", time_min, start_x
        self.has_lined_up = False

    def follow(self, time_min: float, tip_cm: Point) -> None:
        self.end_x = tip_cm[0]
        distance = math.dist(tip_cm, self.point_cm)
        self.closest_cm = distance if self.closest_cm is None else min(distance, self.closest_cm)
        self.has_lined_up |= bool(scores.in_line(tip_cm[0], self.point_cm[0]))
        if self.has_lined_up:
            self.held_steps += 1
            self.held_square_cm2 += (tip_cm[0] - self.point_cm[0]) ** 2
        if scores.reached(*tip_cm, *self.point_cm):
            self.state, self.ended_min = "reached", time_min
        elif scores.outgrown(tip_cm[1], self.point_cm[1]):
            self.state, self.ended_min = "missed", time_min


@dataclass(frozen=True)
class Scores:
    """One plant's scores; None where there was nothing to measure."""

    f1: float | None
    f2: float | None
    reached: int
    targets: int
    hold_error_cm: float | None
    path_error_cm: float | None = None
    clearance_cm: float | None = None
    """The least gap between the stem and any obstacle."""
    touched: bool | None = None


class TargetSequence:
    def __init__(self, targets: Iterable[Target] = ()) -> None:
        self.attempts = [Attempt(i, t.point_cm, t.name) for i, t in enumerate(targets)]
        self.last_ended: Attempt | None = None
        self._origin_x: float | None = None

    @property
    def current(self) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.open), None)

    def observe(self, time_min: float, tip_cm: Point) -> None:
        """Take in a tip. It may end the current target, and the next begins at once."""
        if self._origin_x is None:
            self._origin_x = tip_cm[0]
        while attempt := self.current:
            if attempt.state == "waiting":
                self._begin(attempt, time_min, self._origin_x)
            attempt.follow(time_min, tip_cm)
            if attempt.open:
                return
            self.last_ended = attempt

    def add(self, point_cm: Point, name: str = "") -> Attempt:
        """Put a new target before the first open one that is higher, as plants only grow up."""
        added = Attempt(len(self.attempts), point_cm, name)
        higher = (i for i, a in enumerate(self.attempts) if a.open and a.point_cm[1] > point_cm[1])
        self.attempts.insert(next(higher, len(self.attempts)), added)
        return added

    def remove(self, target_id: int) -> None:
        """Drop a target that has not ended. It counts in no score."""
        for attempt in self.attempts:
            if attempt.id == target_id and attempt.open:
                attempt.state = "removed"

    def scores(self) -> Scores:
        counted = [attempt for attempt in self.attempts if attempt.state != "removed"]
        if not counted:
            return Scores(None, None, 0, 0, None)
        progress = span = 0.0
        previous_x = self._origin_x or 0.0
        for attempt in counted:
            target_x = attempt.point_cm[0]
            if attempt.state != "waiting":
                progress += scores.progress(target_x, previous_x, attempt.start_x, attempt.end_x)
            span += abs(target_x - previous_x)
            previous_x = target_x
        reached = sum(attempt.state == "reached" for attempt in counted)
        held_steps = sum(attempt.held_steps for attempt in counted)
        held_square = sum(attempt.held_square_cm2 for attempt in counted)
        hold = math.sqrt(held_square / held_steps) if held_steps else None
        return Scores(
            scores.f1(progress, span), reached / len(counted), reached, len(counted), hold
        )

    def _begin(self, attempt: Attempt, time_min: float, origin_x: float) -> None:
        """The way to a target counts from where the last one ended, whenever it was added."""
        for displaced in self.attempts:
            if displaced.state == "active":
                displaced.state = "waiting"
        attempt.begin(time_min, self.last_ended.end_x if self.last_ended else origin_x)
