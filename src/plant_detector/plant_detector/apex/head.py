"""The look of the shoot's head: now, on average, and at its most different moments."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plant_core.io.images import Image
from plant_detector.apex.centre_line import SEGMENTS, Points, end_heading, length_of
from plant_detector.apex.response_map import ShootMap

RADIUS = 8
"""Of a view of the head, in its own cells."""
AHEAD, ASIDE = 12, 6
"""How many cells from a rod's end the head is looked for."""
TILTS = np.array([0, -1, 1]) * 0.25
"""Radians by which a head may nod on its stem between frames."""
MOST_VIEWS = 10
NEW_VIEW_BELOW = 0.85
AVERAGING = 0.05


def _grid(ahead: int, aside: int) -> Points:
    return np.arange(-ahead, ahead + 1)[:, None] + 1j * np.arange(-aside, aside + 1)


VIEW, WINDOW = _grid(RADIUS, RADIUS), _grid(RADIUS + AHEAD, RADIUS + ASIDE)
TILTED = VIEW * np.exp(1j * TILTS)[:, None, None]
MOVES = _grid(AHEAD, ASIDE)
# Leaves wave about, so what is nearest the tip counts most.
WEIGHTS = np.exp(-((np.abs(VIEW) / (0.8 * RADIUS)) ** 2)).ravel().astype(np.float32)
WEIGHTS /= WEIGHTS.sum()
FLAT = 0.05**2
"""Added to a variance, so that a blank view matches nothing."""


class Head:
    """Views are turned to the stem's heading, so a shoot may bend any way and still match."""

    def __init__(self, shoot: ShootMap, rod: Points) -> None:
        self._pitch = _pitch_for(shoot, rod)
        view = self._view(shoot, rod)
        self._mean, self._kept = view, [view]
        self._templates = _templates([view] * 3)

    def find(self, shoot: ShootMap, rod: Points, slack: float) -> tuple[complex, float]:
        """Return the best match near a rod's end, and its correlation.

        To win, a match `slack` pixels away must be better by a tenth.
        """
        step = self._step(shoot, rod)
        window = shoot.patch.read(shoot.solid, rod[-1] + step * WINDOW)
        views = sliding_window_view(window, VIEW.shape).reshape(MOVES.size, -1)
        spread = np.maximum((views * views) @ WEIGHTS - (views @ WEIGHTS) ** 2, 0)
        # A row of moves at a time, as OpenBLAS would wake its threads for the whole product.
        rows = views.reshape(*MOVES.shape, -1) @ self._templates.reshape(-1, VIEW.size).T
        each = rows.reshape(MOVES.size, -1).T
        each = each.reshape(-1, len(TILTS), MOVES.size).max(axis=1) / np.sqrt(spread + FLAT)
        last, mean, first, likest = each[0], each[1], each[2], each[2:].max(axis=0)
        likeness = (0.35 * last + 0.3 * mean + 0.1 * first + 0.25 * likest).reshape(MOVES.shape)
        merit = likeness - 0.1 * np.log2(1 + np.abs(MOVES * (self._pitch / slack)) ** 2)
        row, column = np.unravel_index(merit.argmax(), MOVES.shape)
        part = complex(_peak(likeness[:, column], int(row)), _peak(likeness[row], int(column)))
        return complex(rod[-1] + step * (MOVES[row, column] + part)), float(likeness[row, column])

    def learn(self, shoot: ShootMap, rod: Points) -> None:
        pitch = _pitch_for(shoot, rod)
        if not 0.85 < pitch / self._pitch < 1.15:
            self._mean, *self._kept = (
                _zoomed(view, self._pitch / pitch) for view in (self._mean, *self._kept)
            )
            self._pitch = pitch
        last = self._view(shoot, rod)
        self._mean = self._mean + AVERAGING * (last - self._mean)
        self._templates = _templates([last, self._mean, *self._kept])
        if (self._templates[2:] @ (self._templates[0, 0] / WEIGHTS)).max() < NEW_VIEW_BELOW:
            # The first view is the one that a user vouched for, so it stays.
            self._kept = [self._kept[0], *self._kept[1:][2 - MOST_VIEWS :], last]

    def _view(self, shoot: ShootMap, rod: Points) -> Image:
        return shoot.patch.read(shoot.solid, rod[-1] + self._step(shoot, rod) * TILTED)

    def _step(self, shoot: ShootMap, rod: Points) -> complex:
        segments = round(7 * shoot.look.width / length_of(rod) * SEGMENTS)
        return self._pitch * end_heading(rod, min(max(segments, 3), 8))


def _pitch_for(shoot: ShootMap, rod: Points) -> float:
    width = shoot.look.width
    radius = min(max(0.1 * length_of(rod), 2.3 * width), 4 * width)
    return max(radius / RADIUS, 0.7 * shoot.patch.cell)


def _zoomed(view: Image, zoom: float) -> Image:
    matrix = cv2.getRotationMatrix2D((RADIUS, RADIUS), 0, zoom)
    edge = cv2.BORDER_REPLICATE
    return np.array([cv2.warpAffine(tilt, matrix, VIEW.shape, borderMode=edge) for tilt in view])


def _templates(views: list[Image]) -> Image:
    """Return rows that, times a view and over its spread, give a weighted correlation."""
    rows = np.array(views).reshape(len(views), len(TILTS), -1)
    rows -= (rows @ WEIGHTS)[..., None]
    return np.asarray(rows * WEIGHTS / np.sqrt((rows * rows) @ WEIGHTS + FLAT)[..., None])


def _peak(values: Image, index: int) -> float:
    """Return how far a parabola through three samples peaks from the middle one."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, middle, after = values[index - 1 : index + 2].tolist()
    offset = (after - before) / max(2 * (2 * middle - before - after), 1e-6)
    return float(min(max(offset, -0.5), 0.5))
