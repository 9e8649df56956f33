"""The map of each point's chance, and the region that it covers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plant_controller.task.scores import in_line, outgrown
from plant_core.geometry import Floats, Point
from plant_core.rig import Rig
from plant_core.tasks import REACH_CM
from plant_model.model import Model
from plant_sim.plants.base import Plant
from plant_sim.simulation import alternating_track

ROOM_CM = 1.0


@dataclass(frozen=True)
class Region:
    """Where tips have been."""

    half_width_cm: float
    bottom_cm: float
    top_cm: float

    @classmethod
    def of_model(cls, model: Model) -> Self:
        coverage = model.coverage
        half_width = max(*map(abs, coverage.span_cm(coverage.top_cm)), ROOM_CM)
        return cls(
            half_width, coverage.bottom_cm, max(coverage.top_cm, coverage.bottom_cm + ROOM_CM)
        )

    @classmethod
    def of_plant(cls, plant: Plant, rig: Rig) -> Self:
        """Grow it under alternating light to find out."""
        x, y = alternating_track(plant, rig, 0).tip_cm.T
        return cls(max(np.nanmax(abs(x)), ROOM_CM), y[0], max(np.nanmax(y), y[0] + ROOM_CM))


@dataclass(frozen=True)
class ReachMap:
    """The chance of each point as a plant's only target, as `chances[y, x]`."""

    x_cm: Floats
    y_cm: Floats
    chances: Floats

    @property
    def points_cm(self) -> Floats:
        return np.stack(np.meshgrid(self.x_cm, self.y_cm), axis=-1).reshape(-1, 2)

    def at(self, point_cm: Point) -> float:
        """Return the nearest cell's chance, or 0 off the map."""
        across, up = np.abs(self.x_cm - point_cm[0]), np.abs(self.y_cm - point_cm[1])
        on_map = max(across.min(), up.min()) < self.x_cm[1] - self.x_cm[0]
        return float(self.chances[up.argmin(), across.argmin()]) if on_map else 0.0


def chances_by_height(target_x: float, heights: Floats, x: NDArray[Any], y: NDArray[Any]) -> Floats:
    """Return the share of plants that reach each height at this x. Tips are (steps, plants)."""
    steps, plants = np.nonzero(in_line(abs(x - target_x)))
    rise, highest = y[steps, plants] - heights[:, None], np.fmax.accumulate(y)[steps, plants]
    rows, hits = np.nonzero((abs(rise) <= REACH_CM) & ~outgrown(highest - heights[:, None]))
    reached = np.zeros((len(heights), x.shape[1]))
    reached[rows, plants[hits]] = 1
    return np.asarray(reached.mean(axis=1))
