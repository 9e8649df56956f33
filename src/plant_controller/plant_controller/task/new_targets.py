"""Whether a point can be added to a running plant's targets."""

import math

from plant_controller.steering import Steering
from plant_core.geometry import Point
from plant_core.tasks import FARTHEST_CM, MOST_ROWS, REACH_CM


def objection_to(point_cm: Point | None, steering: Steering, pending: int = 0) -> str:
    """Return why not, as a sentence, or "" if it can. `pending` targets are on their way."""
    if point_cm is None or not (abs(point_cm[0]) <= FARTHEST_CM and 0 < point_cm[1] <= FARTHEST_CM):
        return "That point is outside the box."
    if steering.tip_cm is not None and steering.tip_cm[1] - point_cm[1] > REACH_CM:
        return "The tip has grown past that point; choose a higher one."
    if any(math.dist(point_cm, d.centre_cm) < d.radius_cm for d in steering.task.obstacles):
        return "That point lies inside an obstacle; choose one outside it."
    if len(steering.sequence.attempts) + pending >= MOST_ROWS:
        return f"A run takes at most {MOST_ROWS} targets."
    return ""
