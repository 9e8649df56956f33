"""Noticing that a target is out of reach: a lamp is at its limit, and little rise is left."""

from operator import mul

from plant_controller.task.sequence import Attempt
from plant_core.geometry import Point, Shares, level, level_distance, relative
from plant_core.light import Pull
from plant_core.tasks import REACH_CM
from plant_model.arithmetic import lagged

RECENT_MIN = 60.0
AT_LIMIT = 0.9
"""Of the recent light. It takes over two hours of full light to get there."""
LAST_RISE_CM = 1.0
"""A shoot leans out by no more than it rises in this last stretch below a target."""


class LampLimits:
    def __init__(self, pulls: dict[str, Pull], step_min: float) -> None:
        self._pulls, self._step_min = pulls, step_min
        self._recent = dict.fromkeys(pulls, 0.0)

    def observe(self, lit: Shares | None, tip_cm: Point | None, attempt: Attempt | None) -> None:
        """Mark the attempt with the lamp that cannot pull the tip far enough, if there is one."""
        recent, lit = self._recent, lit or {}
        for lamp, share in recent.items():
            recent[lamp] = lagged(share, lit.get(lamp, 0.0), RECENT_MIN, self._step_min)
        if tip_cm is None or attempt is None or attempt.lamp_at_limit:
            return
        rise_cm = attempt.point_cm[1] - tip_cm[1]
        if (
            rise_cm > LAST_RISE_CM
            or level_distance(tip_cm, attempt.point_cm) < 2 * REACH_CM + rise_cm
        ):
            return
        lamp, way = max(recent, key=recent.__getitem__), level(relative(attempt.point_cm, tip_cm))
        if recent[lamp] > AT_LIMIT and sum(map(mul, way, self._pulls[lamp])) > 0:
            attempt.lamp_at_limit = lamp
