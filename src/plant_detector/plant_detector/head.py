"""The look of the shoot's head: now, on average, and at its most different moments."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plant_core.frames import Image
from plant_detector.rod import Points, end_heading, length_of
from plant_detector.shoot_map import ShootMap

RADIUS = 9
"""Of a view of the head, in its own cells."""
AHEAD, ASIDE = 10, 5
"""How many cells from a rod's end the head is looked for."""
MOST_VIEWS = 12
NEW_VIEW_BELOW = 0.85
AVERAGING = 0.05


def _grid(ahead: int, aside: int) -> Points:
    return np.arange(-ahead, ahead + 1)[:, None] + 1j * np.arange(-aside, aside + 1)


VIEW, WINDOW = _grid(RADIUS, RADIUS), _grid(RADIUS + AHEAD, RADIUS + ASIDE)
MOVES = _grid(AHEAD, ASIDE)
# Leaves wave about, so what is nearest the tip counts most.
WEIGHTS = np.exp(-((np.abs(VIEW) / (0.75 * RADIUS)) ** 2)).ravel().astype(np.float32)
WEIGHTS /= WEIGHTS.sum()
FLAT = 0.05**2


@dataclass(frozen=True)
class Match:
    tip: complex
    likeness: float
    """A correlation, so 1 at best."""


class Head:
    """Views are turned to the stem's heading, so a shoot may bend any way and still match."""

    def __init__(self, shoot: ShootMap, rod: Points) -> None:
        self._pitch = _pitch_for(shoot, rod)
        view = self._view(shoot, rod)
        self._last, self._mean, self._kept = view, view, [view]
        self._templates = _templates([view] * 3)

    def find(self, shoot: ShootMap, rod: Points, slack: float) -> Match:
        """Return the best match near a rod's end; one `slack` pixels away must be a tenth better."""
        step = self._pitch * end_heading(rod)
        window = shoot.patch.read(shoot.solid, rod[-1] + step * WINDOW)
        views = sliding_window_view(window, VIEW.shape).reshape(MOVES.size, -1)
        spread = np.maximum((views * views) @ WEIGHTS - (views @ WEIGHTS) ** 2, 0)
        each = (self._templates @ views.T) / np.sqrt(spread + FLAT)
        likeness = (0.4 * each[0] + 0.3 * each[1] + 0.3 * each[2:].max(axis=0)).reshape(MOVES.shape)
        merit = likeness - 0.1 * np.log1p(np.abs(MOVES * (self._pitch / slack)) ** 2) / np.log(2)
        row, column = np.unravel_index(merit.argmax(), MOVES.shape)
        move = (
            MOVES[row, column] + _peak(likeness[:, column], row) + 1j * _peak(likeness[row], column)
        )
        return Match(complex(rod[-1] + step * move), float(likeness[row, column]))

    def learn(self, shoot: ShootMap, rod: Points) -> None:
        pitch = _pitch_for(shoot, rod)
        if not 0.85 < pitch / self._pitch < 1.15:
            zoom = cv2.getRotationMatrix2D((RADIUS, RADIUS), 0, self._pitch / pitch)
            self._mean, *self._kept = (
                cv2.warpAffine(view, zoom, VIEW.shape, borderMode=cv2.BORDER_REPLICATE)
                for view in (self._mean, *self._kept)
            )
            self._pitch = pitch
        self._last = self._view(shoot, rod)
        self._mean = self._mean + AVERAGING * (self._last - self._mean)
        self._templates = _templates([self._last, self._mean, *self._kept])
        if (self._templates[2:] @ (self._templates[0] / WEIGHTS)).max() < NEW_VIEW_BELOW:
            # The first view is the one that a user vouched for, so it stays.
            self._kept = [self._kept[0], *self._kept[1:][2 - MOST_VIEWS :], self._last]

    def _view(self, shoot: ShootMap, rod: Points) -> Image:
        return shoot.patch.read(shoot.solid, rod[-1] + self._pitch * end_heading(rod) * VIEW)


def _pitch_for(shoot: ShootMap, rod: Points) -> float:
    return max(0.18 * length_of(rod), 3 * shoot.look.width) / RADIUS


def _templates(views: list[Image]) -> Image:
    rows = np.array(views).reshape(len(views), -1)
    rows -= (rows @ WEIGHTS)[:, None]
    return np.asarray(rows * WEIGHTS / np.sqrt((rows * rows) @ WEIGHTS + FLAT)[:, None])


def _peak(values: Image, index: int) -> float:
    """Return how far a parabola through three samples peaks from the middle one."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, middle, after = values[index - 1 : index + 2].tolist()
    return float(
        min(0.5, max(-0.5, (after - before) / max(2 * (2 * middle - before - after), 1e-6)))
    )
