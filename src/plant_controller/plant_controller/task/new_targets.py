"""Whether a point can be added to a running plant's targets."""

import math

from plant_controller.task.progress import TaskProgress
from plant_core.geometry import Point
from plant_core.tasks import FARTHEST_CM, MOST_ROWS, REACH_CM


def objection_to(point_cm: Point | None, plant: TaskProgress, pending: int = 0) -> str:
    """Return why not, as a sentence, or "" if it can. `pending` targets are on their way."""
    if point_cm is None or not _is_in_the_box(point_cm):
        return "That point is outside the box."
    if len(point_cm) != len(plant.base_cm):
        return f"Points have {len(plant.base_cm)} coordinates in this run."
    if plant.tip_cm is not None and plant.tip_cm[1] - point_cm[1] > REACH_CM:
        return "The tip has grown past that point; choose a higher one."
    if any(math.dist(point_cm, d.centre_cm) < d.radius_cm for d in plant.task.obstacles):
        return "That point lies inside an obstacle; choose one outside it."
    if len(plant.sequence.attempts) + pending >= MOST_ROWS:
        return f"A run takes at most {MOST_ROWS} targets."
    return ""


def _is_in_the_box(point_cm: Point) -> bool:
    return len(point_cm) > 1 and point_cm[1] > 0 and all(abs(cm) <= FARTHEST_CM for cm in point_cm)
