"""One plant's way through its task: what is believed of it, its next goal and its scores."""

from collections.abc import Callable
from dataclasses import replace

from plant_controller.gate import Gate
from plant_controller.task.clearance import Clearance
from plant_controller.task.goal import PlantGoal
from plant_controller.task.path import PathGuide
from plant_controller.task.scores import in_line
from plant_controller.task.sequence import Scores, TargetSequence
from plant_core.geometry import Point, level_distance
from plant_core.observation import JUMPED, OUTAGE, SeenPlant
from plant_core.tasks import Task

HOLD_BLIND_STEPS = 3
NEAR_CM = 1.5
"""A target this little above the tip takes over from a path."""

NextTarget = Callable[[Point], Point | None]
"""Makes a target from the tip, or returns None when there is no room for another."""


class TaskProgress:
    def __init__(self, task: Task, base_cm: Point, next_target: NextTarget | None = None) -> None:
        self.task = task
        self.sequence = TargetSequence(task.targets)
        self.gate = Gate(base_cm)
        self.tip_cm: Point | None = None
        """The last one that was believed."""
        self.has_succeeded = False
        """Whether the task ended on a target that was reached, or a path that was followed."""
        self.base_cm, self._next_target = base_cm, next_target
        self._path = PathGuide(task.path_cm) if task.path_cm else None
        self._clearance = Clearance(task.obstacles) if task.obstacles else None
        self._blind_steps = 0
        self._height_cm = 0.0

    @property
    def is_lost(self) -> bool:
        return self._blind_steps > HOLD_BLIND_STEPS

    @property
    def has_goal(self) -> bool:
        return bool(self.sequence.open_cm) or self._is_on_path

    @property
    def is_over(self) -> bool:
        """Whether something has ended, however it went, and nothing is left."""
        return not self.has_goal and not (self.sequence.last_ended is None and self._path is None)

    @property
    def has_touched(self) -> bool:
        return self._clearance is not None and (self._clearance.least_cm or 0.0) < 0

    def screen(self, time_min: float, seen: SeenPlant) -> SeenPlant:
        """Return what of a sighting passes the gate."""
        if seen.tip_cm is None or self.gate.admits(time_min, seen.tip_cm):
            return seen
        return SeenPlant(JUMPED, refused_cm=seen.tip_cm)

    def confirm_tip(self) -> None:
        """Believe the next tip, wherever it is."""
        self.gate = Gate(self.base_cm)

    def observe(self, time_min: float, seen: SeenPlant) -> None:
        """Take in a sighting that has been screened."""
        if (tip_cm := seen.tip_cm) is None:
            self._blind_steps += 1
            if seen.refused_cm is not None:
                self.gate.refuse(time_min, seen.refused_cm)
            elif seen.status == OUTAGE:
                self.gate.allow_for_outage()
            return
        had_goal = self.has_goal
        self.gate.believe(time_min, tip_cm)
        self.tip_cm, self._height_cm, self._blind_steps = tip_cm, max(self._height_cm, tip_cm[1]), 0
        self.sequence.observe(time_min, tip_cm)
        while (
            self._next_target and not self.sequence.open_cm and (new := self._next_target(tip_cm))
        ):
            self.sequence.add(new)
            self.sequence.observe(time_min, tip_cm)
        if self._path:
            self._path.observe(tip_cm, self._height_cm)
        if self._clearance:
            self._clearance.observe(tip_cm, seen.stem_cm)
        if had_goal:
            self.has_succeeded = not self.has_goal and self._ended_well()

    def goal(self) -> PlantGoal:
        """Make for the current target, or for the path unless that target is near."""
        target = self.sequence.current
        path_cm: tuple[Point, ...] = ()
        point, number = (target.point_cm, target.id) if target else (None, None)
        if self._path and self._is_on_path:
            on_path, path_cm = self._path.ahead(self._height_cm)[0], self.task.path_cm
            if point is None or point[1] > max(on_path[1], self._height_cm + NEAR_CM):
                point, number = on_path, None
        open_cm, obstacles = self.sequence.open_cm, self.task.obstacles
        return PlantGoal(point, number, open_cm, path_cm, obstacles, self._height_cm)

    def unless_lost(self, goal: PlantGoal) -> PlantGoal:
        """Without a recent tip, there is nothing to steer by."""
        return goal._replace(target_cm=None) if self._blind_steps > HOLD_BLIND_STEPS else goal

    def alerts(self) -> list[str]:
        target_cm = self.goal().target_cm
        is_held = bool(
            target_cm and self.tip_cm and in_line(level_distance(self.tip_cm, target_cm))
        )
        alerts = self.gate.alerts(is_held)
        if self.is_lost:
            alerts.append(
                f"no tip in the last {self._blind_steps} photos; look at the plant and camera"
            )
        elif self._clearance and self._clearance.now_cm < 0:
            alerts.append("the stem is touching an obstacle")
        return alerts

    def why_waiting(self) -> list[str]:
        """Return an alert if the plant had a task, and it has not ended well."""
        if self.has_goal or self.has_succeeded or not (self.sequence.attempts or self._path):
            return []
        last = self.sequence.last_ended
        cause = (
            "the last target was missed" if last and last.state == "missed" else "no target is left"
        )
        return [f"{cause}, so the light is even; add a target, or finish the run"]

    def scores(self) -> Scores:
        clearance = self._clearance.least_cm if self._clearance else None
        return replace(
            self.sequence.scores(),
            path_error_cm=self._path.error_cm if self._path else None,
            clearance_cm=clearance,
            touched=None if clearance is None else self.has_touched,
        )

    @property
    def _is_on_path(self) -> bool:
        return self._path is not None and not self._path.is_passed(self._height_cm)

    def _ended_well(self) -> bool:
        last = self.sequence.last_ended
        followed_path = self._path is None or self._path.error_cm is not None
        return followed_path and (last is None or last.state == "reached")
