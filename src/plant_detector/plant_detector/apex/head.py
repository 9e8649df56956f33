"""Template matching of the shoot's head: as it is now, on average, and at its most different."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plant_core.io.images import Image
from plant_detector.apex.centre_line import SEGMENTS, Points, end_heading, length_of
from plant_detector.apex.response_map import ResponseMap

RADIUS_CELLS = 8
RADIUS_LENGTHS = 0.1
MIN_RADIUS_WIDTHS, MAX_RADIUS_WIDTHS = 2.3, 4
MIN_CELL_RATIO = 0.7
"""A template's cell over the patch's."""
HEADING_WIDTHS = 7
MIN_HEADING_SEGMENTS, MAX_HEADING_SEGMENTS = 3, 8
WEIGHT_FALLOFF_RADII = 0.8
"""Leaves wave about, so what is nearest the tip counts most."""
VARIANCE_FLOOR = 0.05**2
"""Added to a variance of responses, so that a blank template matches nothing."""

SEARCH_AHEAD_CELLS, SEARCH_ASIDE_CELLS = 12, 6
TILTS_RAD = np.array([0, -1, 1]) * 0.25
"""A head may nod on its stem between frames."""
LAST_WEIGHT, MEAN_WEIGHT, FIRST_WEIGHT, BEST_KEPT_WEIGHT = 0.35, 0.3, 0.1, 0.25
DISTANCE_COST = 0.1

MAX_KEPT_TEMPLATES = 10
NEW_TEMPLATE_CORRELATION = 0.85
"""A head that matches no kept template this well is kept too."""
MEAN_GAIN = 0.05
MIN_SCALE_RATIO, MAX_SCALE_RATIO = 0.85, 1.15
"""Outside these, the templates are rescaled."""


def _grid(ahead: int, aside: int) -> Points:
    return np.arange(-ahead, ahead + 1)[:, None] + 1j * np.arange(-aside, aside + 1)


GRID = _grid(RADIUS_CELLS, RADIUS_CELLS)
WINDOW = _grid(RADIUS_CELLS + SEARCH_AHEAD_CELLS, RADIUS_CELLS + SEARCH_ASIDE_CELLS)
TILTED = GRID * np.exp(1j * TILTS_RAD)[:, None, None]
MOVES = _grid(SEARCH_AHEAD_CELLS, SEARCH_ASIDE_CELLS)
_FALLOFF = np.abs(GRID) / (WEIGHT_FALLOFF_RADII * RADIUS_CELLS)
WEIGHTS = np.exp(-(_FALLOFF**2)).ravel().astype(np.float32)
WEIGHTS /= WEIGHTS.sum()


class HeadMatcher:
    """Templates are turned to the stem's heading, so a shoot may bend any way and still match."""

    def __init__(self, response: ResponseMap, line: Points) -> None:
        self._cell = _cell_for(response, line)
        template = self._template(response, line)
        self._mean, self._kept = template, [template]
        self._filters = _filters([template] * 3)

    def match(self, response: ResponseMap, line: Points, slack: float) -> tuple[complex, float]:
        """Return the best match near a line's end, and its correlation.

        To win, a match `slack` pixels away must be better by `DISTANCE_COST`.
        """
        step = self._step(response, line)
        window = response.patch.read(response.shoot, line[-1] + step * WINDOW)
        crops = sliding_window_view(window, GRID.shape).reshape(MOVES.size, -1)
        variance = np.maximum((crops * crops) @ WEIGHTS - (crops @ WEIGHTS) ** 2, 0)
        # A row of moves at a time, as OpenBLAS would wake its threads for the whole product.
        rows = crops.reshape(*MOVES.shape, -1) @ self._filters.reshape(-1, GRID.size).T
        each = rows.reshape(MOVES.size, -1).T.reshape(-1, len(TILTS_RAD), MOVES.size)
        each = each.max(axis=1) / np.sqrt(variance + VARIANCE_FLOOR)
        last, mean, first, best = each[0], each[1], each[2], each[2:].max(axis=0)
        correlation = (
            LAST_WEIGHT * last + MEAN_WEIGHT * mean + FIRST_WEIGHT * first + BEST_KEPT_WEIGHT * best
        ).reshape(MOVES.shape)
        score = correlation - DISTANCE_COST * np.log2(1 + np.abs(MOVES * (self._cell / slack)) ** 2)
        row, column = np.unravel_index(score.argmax(), MOVES.shape)
        ahead, aside = _peak(correlation[:, column], int(row)), _peak(correlation[row], int(column))
        move = MOVES[row, column] + complex(ahead, aside)
        return complex(line[-1] + step * move), float(correlation[row, column])

    def update(self, response: ResponseMap, line: Points) -> None:
        cell = _cell_for(response, line)
        if not MIN_SCALE_RATIO < cell / self._cell < MAX_SCALE_RATIO:
            self._mean, *self._kept = (
                _zoomed(template, self._cell / cell) for template in (self._mean, *self._kept)
            )
            self._cell = cell
        last = self._template(response, line)
        self._mean = self._mean + MEAN_GAIN * (last - self._mean)
        self._filters = _filters([last, self._mean, *self._kept])
        if (self._filters[2:] @ (self._filters[0, 0] / WEIGHTS)).max() < NEW_TEMPLATE_CORRELATION:
            # The first template is the one that a user vouched for, so it stays.
            self._kept = [self._kept[0], *self._kept[1:][2 - MAX_KEPT_TEMPLATES :], last]

    def _template(self, response: ResponseMap, line: Points) -> Image:
        return response.patch.read(response.shoot, line[-1] + self._step(response, line) * TILTED)

    def _step(self, response: ResponseMap, line: Points) -> complex:
        segments = round(HEADING_WIDTHS * response.width / length_of(line) * SEGMENTS)
        segments = min(max(segments, MIN_HEADING_SEGMENTS), MAX_HEADING_SEGMENTS)
        return self._cell * end_heading(line, segments)


def _cell_for(response: ResponseMap, line: Points) -> float:
    """Return the pixels to a template's cell."""
    least, most = MIN_RADIUS_WIDTHS * response.width, MAX_RADIUS_WIDTHS * response.width
    radius = min(max(RADIUS_LENGTHS * length_of(line), least), most)
    return max(radius / RADIUS_CELLS, MIN_CELL_RATIO * response.patch.cell)


def _zoomed(template: Image, zoom: float) -> Image:
    matrix = cv2.getRotationMatrix2D((RADIUS_CELLS, RADIUS_CELLS), 0, zoom)
    edge = cv2.BORDER_REPLICATE
    return np.array(
        [cv2.warpAffine(tilt, matrix, GRID.shape, borderMode=edge) for tilt in template]
    )


def _filters(templates: list[Image]) -> Image:
    """Return rows that, times a crop and over its deviation, give a weighted correlation."""
    rows = np.array(templates).reshape(len(templates), len(TILTS_RAD), -1)
    rows -= (rows @ WEIGHTS)[..., None]
    return np.asarray(rows * WEIGHTS / np.sqrt((rows * rows) @ WEIGHTS + VARIANCE_FLOOR)[..., None])


def _peak(values: Image, index: int) -> float:
    """Return how far a parabola through three samples peaks from the middle one."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, middle, after = values[index - 1 : index + 2].tolist()
    offset = (after - before) / max(2 * (2 * middle - before - after), 1e-6)
    return float(min(max(offset, -0.5), 0.5))
