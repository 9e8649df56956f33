"""What a controller is asked to do in one step."""

from typing import NamedTuple, Self

from plant_core.geometry import Point
from plant_core.tasks import Obstacle


class PlantGoal(NamedTuple):
    target_cm: Point | None
    """The point to make for now: a target, or a point on the path. None if there is none, or if
    the tip has been lost for too long."""
    target_id: int | None = None
    targets_cm: tuple[Point, ...] = ()
    """Every target that is still open, in order."""
    path_cm: tuple[Point, ...] = ()
    """The whole path, until the tip has grown past it."""
    obstacles: tuple[Obstacle, ...] = ()
    height_cm: float = 0.0
    """The highest that the tip has been, which says how far along the path it is."""


class Goal(NamedTuple):
    """Its properties are the first plant's."""

    plants: tuple[PlantGoal, ...]

    @classmethod
    def of_target(cls, target_cm: Point | None) -> Self:
        """Return the goal of a rig with one plant."""
        return cls((PlantGoal(target_cm, None, () if target_cm is None else (target_cm,)),))

    @property
    def target_cm(self) -> Point | None:
        return self.plants[0].target_cm

    @property
    def targets_cm(self) -> tuple[Point, ...]:
        return self.plants[0].targets_cm

    @property
    def path_cm(self) -> tuple[Point, ...]:
        return self.plants[0].path_cm

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        return self.plants[0].obstacles
