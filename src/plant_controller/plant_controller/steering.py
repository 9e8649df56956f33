"""One plant's closed loop, a step at a time. The node and `evaluate` both drive this."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from plant_controller.controller import Alternate, Controller
from plant_controller.controllers.detour import MOST_GOALS, Detour
from plant_controller.controllers.predictive import Predictive
from plant_controller.monitor import RealityGapCheck
from plant_controller.task.clearance import Clearance
from plant_controller.task.path import PathGuide
from plant_controller.task.sequence import Scores, TargetSequence
from plant_core.geometry import Floats, Point, Shares
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.memory import MemoryModel

HOLD_BLIND_STEPS = 3
MOST_MISSED_STEPS = 2000
NEAR_CM = 1.5
"""A target this little above the tip takes over from a path."""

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
    """Deterministic, so feeding it a run's steps again restores its whole state.

    Given a `model`, it also checks the plant against that model's forecasts. Only a controller
    that carries a model steers round obstacles; for the others they are only scored.

    A run is over when no target is left. With `waits_after_miss` that takes a last target that
    was reached; otherwise the plant gets even light until the user adds one, or time is up.
    """

    def __init__(
        self,
        controller: Controller,
        task: Task,
        rig: Rig,
        next_target: NextTarget | None = None,
        model: MemoryModel | None = None,
        *,
        waits_after_miss: bool = False,
    ) -> None:
        controller.reset()
        self.controller = controller
        self.task = task
        self.rig = rig
        self.sequence = TargetSequence(task.targets)
        self.tip_cm: Point | None = None
        """The last one that was seen."""
        self._next_target = next_target
        self._waits_after_miss = waits_after_miss
        self._succeeded = False
        self._path = PathGuide(task.path_cm) if task.path_cm else None
        self._clearance = Clearance(task.obstacles) if task.obstacles else None
        self._detour = None
        if task.obstacles and isinstance(controller, Predictive):
            self._detour = Detour(controller.model, task.obstacles, rig.step_min)
        self._gap_check = RealityGapCheck(model, rig) if model else None
        self._even = dict.fromkeys(rig.sides, 0.5)
        self._command = self._even
        self._blind_steps = 0
        self._time_min: float | None = None
        self._height_cm = 0.0

    def step(
        self,
        time_min: float,
        tip_cm: Point | None,
        stem_cm: Floats | None = None,
        lit: Shares | None = None,
    ) -> Decision:
        """Decide on a frame taken `time_min` into the run; `tip_cm` is None if it shows no tip.

        `lit` is what shone since the last frame. Without it, the last command is assumed.
        """
        self._pass_time(time_min, lit)
        self._blind_steps = self._blind_steps + 1 if tip_cm is None else 0
        had_goal = self.sequence.current or (self._path and not self._path.ended)
        if tip_cm is not None:
            self._observe(time_min, tip_cm, stem_cm)
        target_id, goal = self._goal()
        if had_goal or goal is not None:
            self._succeeded = goal is None and self._ended_well()
        alerts = self._alerts()
        finished = time_min + self.rig.step_min / 2 >= self.rig.duration_h * 60
        if isinstance(self.controller, Alternate):
            self._command = self.controller.at(time_min)
        elif tip_cm is not None and goal is not None:
            self._command = self.controller.decide(tip_cm, self._aim(goal, stem_cm))
        elif goal is not None and self._blind_steps <= HOLD_BLIND_STEPS:
            self._command = self.controller.guess(self._command)
        else:
            # Even light keeps the plant growing without bending it either way.
            self._command = self._even
            self.controller.skip(self._command)
            if goal is None and self._waits_after_miss and not self._succeeded:
                alerts += (self._why_waiting(),) if self.sequence.attempts or self._path else ()
            elif goal is None:
                finished |= self.sequence.last_ended is not None or self._path is not None
        return Decision({} if finished else self._command, target_id, goal, finished, alerts)

    def scores(self) -> Scores:
        clearance = self._clearance.least_cm if self._clearance else None
        return replace(
            self.sequence.scores(),
            path_error_cm=self._path.error_cm if self._path else None,
            clearance_cm=clearance,
            touched=None if clearance is None else clearance < 0,
        )

    def _pass_time(self, time_min: float, lit: Shares | None) -> None:
        """Bring the controller and the gap check up to this frame, under the light that shone."""
        before, self._time_min = self._time_min, time_min
        if before is None:
            return
        if lit is not None and lit != self._command:
            self.controller.served(lit)
        if self._gap_check:
            self._gap_check.light(self._command if lit is None else lit)
        # After a gap the light is unknown, and most likely was even or off.
        for _ in range(min(round((time_min - before) / self.rig.step_min) - 1, MOST_MISSED_STEPS)):
            self.controller.skip(self._even)
            if self._gap_check:
                self._gap_check.light(self._even)

    def _ended_well(self) -> bool:
        last = self.sequence.last_ended
        followed_path = self._path is None or self._path.error_cm is not None
        return followed_path and (last is None or last.state == "reached")

    def _why_waiting(self) -> str:
        last = self.sequence.last_ended
        cause = (
            "the last target was missed" if last and last.state == "missed" else "no target is left"
        )
        return f"{cause}, so the light is even; add a target, or finish the run"

    def _observe(self, time_min: float, tip_cm: Point, stem_cm: Floats | None) -> None:
        self.tip_cm, self._height_cm = tip_cm, max(self._height_cm, tip_cm[1])
        self.sequence.observe(time_min, tip_cm)
        while self.sequence.current is None and self._next_target is not None:
            if (point := self._next_target(tip_cm)) is None:
                break
            self.sequence.add(point)
            self.sequence.observe(time_min, tip_cm)
        if self._path:
            self._path.observe(tip_cm)
        if self._clearance:
            self._clearance.observe(tip_cm, stem_cm)
        if self._gap_check:
            self._gap_check.see(tip_cm)

    def _goal(self) -> tuple[int | None, Point | None]:
        """Return the target or the point of the path to make for; a near target comes first."""
        target, path = self.sequence.current, self._path
        if path and not path.ended:
            point = path.ahead()[0]
            if target is None or target.point_cm[1] > max(point[1], self._height_cm + NEAR_CM):
                return None, point
        return (target.id, target.point_cm) if target else (None, None)

    def _aim(self, goal: Point, stem_cm: Floats | None) -> Point:
        controller = self.controller
        if not (self._detour and isinstance(controller, Predictive) and controller.mind):
            return goal
        later = [a.point_cm for a in self.sequence.attempts if a.open and a.point_cm != goal]
        if self._path and not self._path.ended:
            later = sorted(later + self._path.ahead(MOST_GOALS)[1:], key=lambda point: point[1])
        return self._detour.aim(controller.mind.belief.shoot, stem_cm, [goal, *later]), goal[1]

    def _alerts(self) -> tuple[str, ...]:
        if self._blind_steps > HOLD_BLIND_STEPS:
            return (f"no tip in the last {self._blind_steps} photos; look at the plant and camera",)
        alerts = self._gap_check.alerts() if self._gap_check else []
        if self._clearance and self._clearance.now_cm < 0:
            alerts.append("the stem is touching an obstacle")
        return tuple(alerts)
