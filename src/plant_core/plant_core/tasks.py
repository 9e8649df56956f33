"""The targets file: points to reach, a path to follow and obstacles to keep clear of."""

import math
from itertools import accumulate
from operator import sub
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from plant_core.errors import GrowboxError
from plant_core.geometry import PAPER_PX_PER_CM, Point
from plant_core.io.tables import column_key, has_columns, read_table

REACH_CM = 12 / PAPER_PX_PER_CM
"""A target is reached within this distance, both level and in height."""
GIVE_UP_CM = 40 / PAPER_PX_PER_CM
"""A target is missed once the tip is this far above it."""
LIMIT_MB = 20
MOST_ROWS = 2000
FARTHEST_CM = 120.0
MOST_SINKING_CM = 1.0


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Target(Frozen):
    point_cm: Point
    name: str = ""


class Obstacle(Frozen):
    """A disc that no part of the stem may touch."""

    centre_cm: Point
    radius_cm: float
    name: str = ""


class Task(Frozen):
    targets: tuple[Target, ...] = ()
    path_cm: tuple[Point, ...] = ()
    """A line for the tip to follow, from its lowest point up."""
    obstacles: tuple[Obstacle, ...] = ()

    @classmethod
    def through(cls, *points_cm: Point) -> "Task":
        return cls(targets=tuple(Target(point_cm=point) for point in points_cm))


PAPER_TASK = Task.through((3.0, 6.0), (-5.0, 9.0), (-1.0, 13.5))


def read_task(path: Path) -> Task:
    columns = has_columns("x_cm", "y_cm")
    table = read_table(path, columns, "columns x_cm,y_cm", limit_mb=LIMIT_MB, most_rows=MOST_ROWS)
    count = len(table.rows)
    if "time_min" in table and "lamp" in table:
        raise GrowboxError(f"{path} is a track; give a file of targets, with columns x_cm,y_cm")
    xs, ys = (table.numbers(column, required=True).tolist() for column in ("x_cm", "y_cm"))
    kinds = table.texts("kind") if "kind" in table else [""] * count
    names = table.texts("name") if "name" in table else [""] * count
    radii = table.numbers("radius_cm").tolist() if "radius_cm" in table else [0.0] * count
    targets: list[Target] = []
    line: list[Point] = []
    obstacles: list[Obstacle] = []
    for row, point in enumerate(zip(xs, ys, strict=True)):
        if point[1] <= 0 or max(map(abs, point)) > FARTHEST_CM:
            problem = f"({point[0]:g}, {point[1]:g}) is outside the box"
            raise table.error(row, f"{problem}; give centimetres from the stem base, with y up")
        match column_key(kinds[row]):
            case "" if radii[row] > 0:
                raise table.error(row, "this row has a radius; set its kind to obstacle or target")
            case "" | "target":
                targets.append(Target(point_cm=point, name=names[row]))
            case "path":
                line.append(point)
            case "obstacle" if radii[row] > 0:
                obstacles.append(Obstacle(centre_cm=point, radius_cm=radii[row], name=names[row]))
            case "obstacle":
                raise table.error(row, "an obstacle needs a radius_cm above 0")
            case _:
                raise table.error(row, f"kind {kinds[row][:40]!r} is not target, path or obstacle")
    if len(line) == 1 or not (targets or line):
        raise GrowboxError(f"{path} needs a target, or a path of two or more points; add rows")
    if line and line[0][1] > line[-1][1]:
        line.reverse()
    task = Task(targets=tuple(targets), path_cm=tuple(line), obstacles=tuple(obstacles))
    if problem := _impossibility(task):
        raise GrowboxError(f"{path}: {problem}")
    return task


def _impossibility(task: Task) -> str:
    heights = [y for _, y in task.path_cm]
    sinking = max(map(sub, accumulate(heights, max), heights), default=0)
    if heights and (heights[0] == heights[-1] or sinking > MOST_SINKING_CM):
        return "a growing tip cannot follow a path that is level or turns down; redraw it rising"
    for obstacle in task.obstacles:
        for x, y in ((0, 0), *(target.point_cm for target in task.targets)):
            if math.dist((x, y), obstacle.centre_cm) < obstacle.radius_cm:
                what = f"the target ({x:g}, {y:g})" if y else "the stem base"
                return f"{what} lies inside an obstacle; move that obstacle or make it smaller"
    return ""
