"""The targets of one plant, taken in turn, and how each went."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from plant_controller.task.scores import TargetState, advance, totals
from plant_core.geometry import Point, level_distance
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
    lamp_at_limit: str = ""
    """The lamp that shone all it could while the target seemed out of reach."""
    record: TargetState = field(default_factory=TargetState)

    @property
    def open(self) -> bool:
        return self.state in ("waiting", "active")

    @property
    def why_unreached(self) -> str:
        if not self.lamp_at_limit or self.state in ("reached", "removed"):
            return ""
        return f"out of reach, with the {self.lamp_at_limit} lamp at its limit"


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
        self._first_tip_cm: Point | None = None
        self._set_out_cm: Point = ()
        """Where the tip was when the last target ended."""
        self._list_open()

    @property
    def current(self) -> Attempt | None:
        return self._open[0] if self._open else None

    def observe(self, time_min: float, tip_cm: Point) -> None:
        """Take in a tip. It may end the current target, and the next begins at once."""
        if self._first_tip_cm is None:
            self._first_tip_cm = self._set_out_cm = tip_cm
        ended_before = self.last_ended
        records = advance(self._offsets(time_min, tip_cm), time_min)
        for attempt, record in zip(self._open, records, strict=False):
            attempt.record, distance = record, math.dist(tip_cm, attempt.point_cm)
            if attempt.closest_cm is None or distance < attempt.closest_cm:
                attempt.closest_cm = distance
            if not record.has_ended:
                break
            attempt.state = "reached" if record.is_reached else "missed"
            attempt.ended_min, self.last_ended, self._set_out_cm = time_min, attempt, tip_cm
        if self.last_ended is not ended_before:
            self._list_open()

    def add(self, point_cm: Point, name: str = "") -> Attempt:
        """Put a new target before the first open one that is higher, as plants only grow up."""
        added = Attempt(len(self.attempts), point_cm, name)
        higher = (i for i, a in enumerate(self.attempts) if a.open and a.point_cm[1] > point_cm[1])
        self.attempts.insert(next(higher, len(self.attempts)), added)
        self._list_open()
        return added

    def remove(self, target_id: int) -> None:
        """Drop a target that has not ended. It counts in no score."""
        for attempt in self._open:
            if attempt.id == target_id:
                attempt.state = "removed"
        self._list_open()

    def scores(self) -> Scores:
        counted = [attempt for attempt in self.attempts if attempt.state != "removed"]
        if not counted:
            return Scores(None, None, 0, 0, None)
        points, records = [a.point_cm for a in counted], [a.record for a in counted]
        origin = self._first_tip_cm or (0.0,) * len(points[0])
        f1, f2, hold_cm = totals(records, [level_distance(*p) for p in pairwise([origin, *points])])
        has_held = any(record.held_steps for record in records)
        reached = sum(attempt.state == "reached" for attempt in counted)
        return Scores(float(f1), f2, reached, len(counted), float(hold_cm) if has_held else None)

    def _list_open(self) -> None:
        self._open = [attempt for attempt in self.attempts if attempt.open]
        self.open_cm = tuple(attempt.point_cm for attempt in self._open)

    def _offsets(
        self, time_min: float, tip_cm: Point
    ) -> Iterator[tuple[TargetState, float, float]]:
        """Each is asked for only once its target's turn has come."""
        for attempt in self._open:
            if attempt.state == "waiting":
                self._begin(attempt, time_min)
            point = attempt.point_cm
            yield attempt.record, level_distance(tip_cm, point), tip_cm[1] - point[1]

    def _begin(self, attempt: Attempt, time_min: float) -> None:
        """The way to a target counts from where the last one ended, whenever it was added."""
        for displaced in self._open:
            if displaced.state == "active":
                displaced.state = "waiting"
                displaced.record = displaced.record._replace(has_begun=0.0, has_lined_up=0.0)
        attempt.state, attempt.began_min = "active", time_min
        start_off_cm = level_distance(self._set_out_cm, attempt.point_cm)
        attempt.record = attempt.record._replace(has_begun=1.0, start_off_cm=start_off_cm)
