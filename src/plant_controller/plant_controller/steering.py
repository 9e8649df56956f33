"""From what a step showed to its light. Every closed loop, simulated or real, goes through this."""

from collections.abc import Sequence
from itertools import repeat
from operator import attrgetter, is_
from typing import NamedTuple

from plant_controller.controller import Controller, ControllerError
from plant_controller.monitor import RealityGapCheck
from plant_controller.task.goal import Goal
from plant_controller.task.limits import LampLimits
from plant_controller.task.progress import NextTarget, TaskProgress
from plant_controller.task.sequence import Scores, TargetSequence
from plant_core.geometry import Point, Shares, relative
from plant_core.light import LightField
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.tasks import Task
from plant_model.prior import Prior


class Decision(NamedTuple):
    command: Shares
    goal: Goal
    finished: bool
    fault: str = ""
    """Why the light is even, if the controller failed."""

    @property
    def target_id(self) -> int | None:
        """The first plant's, as is `target_cm`."""
        return self.goal.plants[0].target_id

    @property
    def target_cm(self) -> Point | None:
        return self.goal.target_cm


class Steering:
    """Deterministic, so feeding it a run's steps again restores its whole state.

    A run is over when no target is left. With `waits_after_miss` that takes a last target that
    was reached; otherwise the plant gets even light until the user adds one, or time is up.
    """

    def __init__(
        self,
        controller: Controller,
        tasks: Task | Sequence[Task],
        rig: Rig,
        next_target: NextTarget | None = None,
        prior: Prior | None = None,
        *,
        waits_after_miss: bool = False,
        is_under_way: bool = False,
    ) -> None:
        """`tasks` has one for each plant. Given a `prior`, each is checked against its forecasts.

        The controller is reset, unless it has caught up with a plant that `is_under_way`.
        """
        if not is_under_way:
            controller.reset()
        self.controller, self.rig = controller, rig
        tasks = [tasks] if isinstance(tasks, Task) else tasks
        self.plants = [
            TaskProgress(task, base_cm, next_target)
            for task, base_cm in zip(tasks, rig.bases_cm, strict=True)
        ]
        self.needs_stems = controller.uses_stems or any(task.obstacles for task in tasks)
        self._monitors = [RealityGapCheck(prior, rig.centred_on(p)) for p in rig.plants if prior]
        self._limits = [LampLimits(pulls, rig.step_min) for pulls in LightField(rig).pulls]
        self._waits_after_miss = waits_after_miss
        self._last_min = rig.duration_h * 60 - rig.step_min / 2
        self._even = LightField(rig).even
        self._fault = ""

    @property
    def sequence(self) -> TargetSequence:
        """The first plant's, as are `scores`."""
        return self.plants[0].sequence

    def scores(self) -> Scores:
        return self.plants[0].scores()

    def step(self, observation: Observation) -> Decision:
        observation = self.screen(observation)
        return self.decide(observation, self.observe(observation))

    def screen(self, observation: Observation) -> Observation:
        """Return the observation without the tips that the gate refuses. This changes nothing."""
        time_min, seen, lit = observation
        screened = tuple(map(TaskProgress.screen, self.plants, repeat(time_min), seen))
        return (
            observation if all(map(is_, screened, seen)) else Observation(time_min, screened, lit)
        )

    def observe(self, observation: Observation) -> Goal:
        """Take in a screened observation, and return what is to be done next."""
        time_min, seen, lit = observation
        for number, plant in enumerate(self.plants):
            tip_cm = seen[number].tip_cm
            if self.controller.steers_to_targets:
                self._limits[number].observe(lit, tip_cm, plant.sequence.current)
            plant.observe(time_min, seen[number])
            if self._monitors:
                self._monitors[number].step(
                    time_min, tip_cm and relative(tip_cm, plant.base_cm), lit
                )
        return Goal(tuple(map(TaskProgress.goal, self.plants)))

    def decide(
        self, observation: Observation, goal: Goal, logged: Shares | None = None
    ) -> Decision:
        """Ask the controller. On going through a log again, the `logged` command stands."""
        aims = tuple(map(TaskProgress.unless_lost, self.plants, goal.plants))
        try:
            command, self._fault = self.controller.step(observation, Goal(aims)), ""
        except ControllerError as error:
            command = self._even
            self._fault = f"the controller {error}, so the light is even" * (logged is None)
        finished = self.is_out_of_time(observation)
        if self.controller.steers_to_targets and not any(map(attrgetter("target_cm"), aims)):
            command = self._even
            finished |= all(map(self._is_done, self.plants))
        return Decision({} if finished else command, goal, finished, self._fault)

    def is_out_of_time(self, observation: Observation) -> bool:
        return observation.time_min >= self._last_min

    def alerts(self) -> list[str]:
        """Return what is wrong now, for the diagnostics."""
        alerts = [self._fault] if self._fault else []
        for number, (plant, pot) in enumerate(zip(self.plants, self.rig.plants, strict=True)):
            its_own = plant.alerts()
            if self._monitors and not plant.is_lost:
                its_own += self._monitors[number].alerts()
            if self._waits_after_miss and self.controller.steers_to_targets:
                its_own += plant.why_waiting()
            alerts += [f"{pot.name}: {alert}" for alert in its_own] if self.plants[1:] else its_own
        return alerts

    def _is_done(self, plant: TaskProgress) -> bool:
        return plant.is_over and (plant.has_succeeded or not self._waits_after_miss)
