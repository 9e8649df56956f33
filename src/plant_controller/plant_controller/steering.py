"""One plant's closed loop, a step at a time. The node and `evaluate` both drive this."""

from collections.abc import Callable
from dataclasses import dataclass

from plant_controller.base import Alternate, Controller
from plant_controller.sequence import TargetSequence
from plant_core.geometry import Floats, Point, Shares
from plant_core.rig import Rig
from plant_core.tasks import Task

HOLD_BLIND_STEPS = 3

NextTarget = Callable[[Point], Point | None]
"""Makes a target from the tip, or returns None when there is no room for another."""


@dataclass(frozen=True)
class Decision:
    command: Shares
    target_id: int | None
    target_cm: Point | None
    finished: bool
    alerts: tuple[str, ...] = ()
    """What is wrong now, for the diagnostics."""


class Steering:
    """Deterministic, so feeding it a run's steps again restores its whole state."""

    def __init__(
        self, controller: Controller, task: Task, rig: Rig, next_target: NextTarget | None = None
    ) -> None:
        controller.reset()
        self.controller = controller
        self.task = task
        self.rig = rig
        self.sequence = TargetSequence(task.targets)
        self._next_target = next_target
        self._even = dict.fromkeys(rig.sides, 0.5)
        self._command = self._even
        self._blind_steps = 0

    def step(
        self, time_min: float, tip_cm: Point | None, stem_cm: Floats | None = None
    ) -> Decision:
        """Decide on a frame taken `time_min` into the run; `tip_cm` is None if it shows no tip."""
        self._blind_steps = self._blind_steps + 1 if tip_cm is None else 0
        if tip_cm is not None:
            self._observe(time_min, tip_cm)
        target = self.sequence.current
        finished = time_min + self.rig.step_min / 2 >= self.rig.duration_h * 60
        if isinstance(self.controller, Alternate):
            self._command = self.controller.at(time_min)
        elif tip_cm is not None and target is not None:
            self._command = self.controller.decide(tip_cm, target.point_cm)
        else:
            # Even light keeps the plant growing without bending it either way.
            if target is None or self._blind_steps > HOLD_BLIND_STEPS:
                self._command = self._even
            self.controller.skip(self._command)
            ended = any(attempt.ended_min is not None for attempt in self.sequence.attempts)
            finished |= target is None and ended
        return Decision(
            command={} if finished else self._command,
            target_id=target.id if target else None,
            target_cm=target.point_cm if target else None,
            finished=finished,
            alerts=self._alerts(),
        )

    def _observe(self, time_min: float, tip_cm: Point) -> None:
        self.sequence.observe(time_min, tip_cm)
        while self.sequence.current is None and self._next_target is not None:
            if (point := self._next_target(tip_cm)) is None:
                break
            self.sequence.add(point)
            self.sequence.observe(time_min, tip_cm)

    def _alerts(self) -> tuple[str, ...]:
        if self._blind_steps > HOLD_BLIND_STEPS:
            return (f"no tip in the last {self._blind_steps} photos; look at the plant and camera",)
        return ()
