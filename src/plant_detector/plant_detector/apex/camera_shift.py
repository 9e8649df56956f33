"""The set-up round the plant: whether it is still in view, and whether the camera has moved."""

from dataclasses import dataclass

import cv2
import numpy as np

from plant_core.io.images import Image, Picture
from plant_detector.apex.centre_line import Points, length_of

SIDE = 200
DARK_RANGE = 4
"""A frame whose grey levels span no more than this shows nothing."""
BASE_RADIUS = 14


@dataclass(frozen=True)
class Glance:
    """A small picture of a frame's edges, which outlast a change of light."""

    edges: Image
    cell: float
    dark: bool


def glance_at(picture: Picture) -> Glance:
    grey = cv2.cvtColor(picture.image(picture.reduction_for(SIDE)), cv2.COLOR_BGR2GRAY)
    cell = max(1.0, max(picture.size) / SIDE)
    size = [max(8, round(side / cell)) for side in picture.size]
    small = cv2.GaussianBlur(cv2.resize(grey, size).astype(np.float32), (3, 3), 0)
    slope = cv2.magnitude(*(cv2.Sobel(small, -1, dx, 1 - dx) for dx in (0, 1)))
    edges = cv2.sqrt(slope + 4)
    least, most, _, _ = cv2.minMaxLoc(small)
    return Glance(edges - cv2.blur(edges, (9, 9)), cell, most - least <= DARK_RANGE)


class Scene:
    def __init__(self, glance: Glance, rod: Points) -> None:
        self._checked_at = 1.0
        """The likeness at which the last search for a shift found none."""
        self._best = 0.0
        self._remember(glance, rod)

    def compare(self, glance: Glance) -> tuple[complex, float]:
        """Return how far the picture has moved, in pixels, and how alike it is once moved back."""
        edges = glance.edges
        if edges.shape != self._edges.shape:
            return 0j, 0.0
        still = _likeness(self._edges, edges)
        if still > self._checked_at - 0.03:
            return 0j, still
        (x, y), _ = cv2.phaseCorrelate(self._edges.copy(), edges.copy())
        back = cv2.warpAffine(edges, np.array([[1, 0, -x], [0, 1, -y]]), edges.shape[::-1])
        moved = _likeness(self._edges, back)
        # Neighbours that sway together move much of the picture too, but not the pot.
        gain_at_base = np.vdot(self._edges[self._base], (back - edges)[self._base])
        if np.hypot(x, y) > 0.4 and moved > max(still + 0.04, 0.25) and gain_at_base >= 0:
            return complex(x, y) * glance.cell, moved
        return 0j, still

    def learn(self, glance: Glance, rod: Points, shift: complex, likeness: float) -> None:
        """Keep one picture for as long as it serves, so that a slow creep adds up and is seen."""
        if shift or likeness < 0.75 * self._best:
            self._remember(glance, rod)
        else:
            self._best = max(self._best, likeness)
            if likeness <= self._checked_at - 0.03:
                self._checked_at = likeness

    def _remember(self, glance: Glance, rod: Points) -> None:
        cells = np.column_stack([rod.real, rod.imag]) / glance.cell
        self._edges = glance.edges.copy()
        thickness = max(3, round(0.3 * length_of(rod) / glance.cell))
        cv2.polylines(self._edges, [cells[6:].astype(np.int32)], False, (0.0,), thickness)
        x, y = np.maximum(cells[0].astype(int), BASE_RADIUS)
        self._base = np.s_[y - BASE_RADIUS : y + BASE_RADIUS, x - BASE_RADIUS : x + BASE_RADIUS]
        self._checked_at, self._best = 1.0, 0.3


def _likeness(remembered: Image, edges: Image) -> float:
    seen = edges * (remembered != 0)
    return float(np.vdot(remembered, seen) / (cv2.norm(remembered) * cv2.norm(seen) + 1e-6))
