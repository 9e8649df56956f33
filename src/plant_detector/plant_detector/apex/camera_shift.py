"""Whether the camera has moved, and whether it still shows the same scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from plant_core.io.images import Image, Picture
from plant_detector.apex.centre_line import Points, length_of

LONG_SIDE_CELLS = 200
MIN_SIDE_CELLS = 8
BLUR_KERNEL_CELLS = (3, 3)
LOCAL_MEAN_KERNEL_CELLS = (9, 9)
GRADIENT_OFFSET_LEVELS = 4
"""Keeps the square root from amplifying noise where the picture is flat."""
DARK_RANGE_LEVELS = 4
"""A frame whose grey levels span no more than this shows nothing."""

SEARCH_CORRELATION_DROP = 0.03
"""A shift is looked for only once the correlation has fallen by this much."""
MIN_SHIFT_CELLS = 0.4
MIN_CORRELATION_RISE = 0.04
MIN_SHIFTED_CORRELATION = 0.25
BASE_RADIUS_CELLS = 14

NEW_KEYFRAME_RATIO = 0.75
"""Of the best correlation with the keyframe so far."""
INITIAL_BEST_CORRELATION = 0.3
SHOOT_MASK_LENGTHS = 0.3
MIN_SHOOT_MASK_CELLS = 3
UNMASKED_BASE_SEGMENTS = 6


@dataclass(frozen=True)
class EdgeMap:
    """A small picture of a frame's edges, which outlast a change of light."""

    edges: Image
    cell: float
    dark: bool


def edge_map_of(picture: Picture) -> EdgeMap:
    grey = cv2.cvtColor(picture.image(picture.reduction_for(LONG_SIDE_CELLS)), cv2.COLOR_BGR2GRAY)
    cell = max(1.0, max(picture.size) / LONG_SIDE_CELLS)
    size = [max(MIN_SIDE_CELLS, round(side / cell)) for side in picture.size]
    small = cv2.GaussianBlur(cv2.resize(grey, size).astype(np.float32), BLUR_KERNEL_CELLS, 0)
    gradient = cv2.magnitude(*(cv2.Sobel(small, -1, dx, 1 - dx) for dx in (0, 1)))
    edges = cv2.sqrt(gradient + GRADIENT_OFFSET_LEVELS)
    least, most, _, _ = cv2.minMaxLoc(small)
    dark = most - least <= DARK_RANGE_LEVELS
    return EdgeMap(edges - cv2.blur(edges, LOCAL_MEAN_KERNEL_CELLS), cell, dark)


class ShiftEstimator:
    """Registers each frame to a keyframe, in which the shoot is masked out."""

    def __init__(self, edge_map: EdgeMap, line: Points) -> None:
        self._checked_at = 1.0
        """The correlation at which the last search for a shift found none."""
        self._best = 0.0
        self._set_keyframe(edge_map, line)

    def estimate(self, edge_map: EdgeMap) -> tuple[complex, float]:
        """Return how far the picture has moved, in pixels, and its correlation once moved back."""
        edges = edge_map.edges
        if edges.shape != self._keyframe.shape:
            return 0j, 0.0
        still = _correlation(self._keyframe, edges)
        if still > self._checked_at - SEARCH_CORRELATION_DROP:
            return 0j, still
        (x, y), _ = cv2.phaseCorrelate(self._keyframe.copy(), edges.copy())
        back = cv2.warpAffine(edges, np.array([[1, 0, -x], [0, 1, -y]]), edges.shape[::-1])
        moved = _correlation(self._keyframe, back)
        # Neighbours that sway together move much of the picture too, but not the pot.
        rise_at_base = np.vdot(self._keyframe[self._base], (back - edges)[self._base])
        if (
            np.hypot(x, y) > MIN_SHIFT_CELLS
            and moved > max(still + MIN_CORRELATION_RISE, MIN_SHIFTED_CORRELATION)
            and rise_at_base >= 0
        ):
            return complex(x, y) * edge_map.cell, moved
        return 0j, still

    def update(self, edge_map: EdgeMap, line: Points, shift: complex, correlation: float) -> None:
        """Keep one keyframe for as long as it serves, so that a slow creep adds up and is seen."""
        if shift or correlation < NEW_KEYFRAME_RATIO * self._best:
            self._set_keyframe(edge_map, line)
        else:
            self._best = max(self._best, correlation)
            if correlation <= self._checked_at - SEARCH_CORRELATION_DROP:
                self._checked_at = correlation

    def _set_keyframe(self, edge_map: EdgeMap, line: Points) -> None:
        cells = np.column_stack([line.real, line.imag]) / edge_map.cell
        self._keyframe = edge_map.edges.copy()
        masked = cells[UNMASKED_BASE_SEGMENTS:].astype(np.int32)
        thickness = round(SHOOT_MASK_LENGTHS * length_of(line) / edge_map.cell)
        cv2.polylines(self._keyframe, [masked], False, (0.0,), max(MIN_SHOOT_MASK_CELLS, thickness))
        radius = BASE_RADIUS_CELLS
        x, y = np.maximum(cells[0].astype(int), radius)
        self._base = np.s_[y - radius : y + radius, x - radius : x + radius]
        self._checked_at, self._best = 1.0, INITIAL_BEST_CORRELATION


def _correlation(keyframe: Image, edges: Image) -> float:
    seen = edges * (keyframe != 0)
    return float(np.vdot(keyframe, seen) / (cv2.norm(keyframe) * cv2.norm(seen) + 1e-6))
