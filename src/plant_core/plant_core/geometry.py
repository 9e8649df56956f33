"""Points, and the step from pixels to centimetres."""

import math
import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Point = tuple[float, ...]
"""(x, y) or (x, y, z), with y up. The others are the level axes."""
Pixel = tuple[float, float]
Floats = NDArray[np.float64]
Shares = dict[str, float]
"""Each lamp's share of a step, by name. A lamp that is left out stays dark."""

PAPER_PX_PER_CM = 37.5
STEM_POINTS = 10


@dataclass(frozen=True)
class View:
    """Where the camera sees the stem base, and how large. In centimetres, y points up."""

    anchor_px: Point
    px_per_cm: float

    def to_cm(self, points_px: ArrayLike) -> Floats:
        return np.asarray((np.asarray(points_px, float) - self.anchor_px) / self._scale)

    def to_px(self, points_cm: ArrayLike) -> Floats:
        return np.asarray(np.asarray(points_cm, float) * self._scale + self.anchor_px)

    @property
    def _scale(self) -> Point:
        return self.px_per_cm, -self.px_per_cm


def as_point(coordinates: ArrayLike) -> Point:
    return tuple(np.asarray(coordinates, float).tolist())


def level(point: Point) -> tuple[float, ...]:
    """Return a point's place on each level axis."""
    return point[::2]


def level_distance(a: Point, b: Point) -> float:
    return math.dist(a[::2], b[::2])


def relative(point: Point, origin: Point) -> Point:
    return tuple(map(operator.sub, point, origin))


def from_ros(left_m: float, up_m: float) -> Point:
    # Rounding undoes the error of dividing by 100, so a tip arrives exactly as it was sent.
    return round(-100 * left_m, 12) + 0.0, round(100 * up_m, 12) + 0.0


def line_length(points: Floats) -> float:
    return float(_edge_lengths(points).sum())


def resample_line(points: Floats, count: int = STEM_POINTS) -> Floats:
    """Return `count` points spaced evenly along a polyline, with both of its ends."""
    along = np.concatenate([[0.0], np.cumsum(_edge_lengths(points))])
    wanted = np.linspace(0.0, along[-1], count)
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])


def distance_to_line(points: ArrayLike, line: Floats) -> Floats:
    """Return each point's distance to a polyline of two or more vertices."""
    offsets = np.asarray(points, float)[..., None, :] - line[:-1]
    edges = np.diff(line, axis=0)
    along = (offsets * edges).sum(-1) / np.maximum((edges * edges).sum(-1), 1e-12)
    gaps = offsets - np.clip(along, 0, 1)[..., None] * edges
    return np.asarray(np.sqrt((gaps * gaps).sum(-1).min(-1)))


def _edge_lengths(points: Floats) -> Floats:
    return np.asarray(np.hypot.reduce(np.diff(points, axis=0), axis=1))
