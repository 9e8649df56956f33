"""The stem's colour and width, and how they are measured."""

from dataclasses import dataclass

import numpy as np

from plant_detector.apex.centre_line import Points
from plant_detector.apex.patch import CENTRE, Patch, background_of

COLOURS = np.array([[1 / 3] * 3, [-1 / 3] * 3, [-0.7, 1.0, -0.3]])
"""Mixes of blue, green and red to try on a stem of unknown colour: paler, darker, greener."""

COLOUR_SKIPPED_BASE_SEGMENTS = 4
COLOUR_SECTION_RADIUS_WIDTHS = 1.5
DETAIL_STRIDE_CELLS = 4
COVARIANCE_SHRINKAGE = 0.05
"""Of the covariance's trace."""
NOISE_VARIANCE_SQUARE_LEVELS = 1

WIDTH_SKIPPED_END_SEGMENTS = 2
WIDTH_SECTION_RADIUS_WIDTHS = 2
CLEAR_HEIGHT_RATIO, REFERENCE_HEIGHT_RANK = 0.5, 5
"""A section is measured if it has this share of the height of the one so far from the highest."""
MIN_HEIGHT_LEVELS = 1e-3
HALF_HEIGHT_SLOPE = 2
"""Of the ramp that softens the threshold at half height."""
WIDTH_QUANTILE = 1 / 3
"""Below the median, as leaves only ever widen a section."""


@dataclass(frozen=True)
class Appearance:
    """How the stem stands out: in which mix of blue, green and red, and at what width."""

    colour: Points
    width: float
    relative_contrast: float = 0.0
    """Its contrast over that of the whole patch, which a change of exposure leaves alone."""


def best_colour(patch: Patch, line: Points, width: float) -> Points:
    """Return the mix that best tells the stem from other detail: Fisher's discriminant."""
    upper = line[COLOUR_SKIPPED_BASE_SEGMENTS:]
    sections = patch.cross_sections(patch.bgr, upper, COLOUR_SECTION_RADIUS_WIDTHS * width)
    contrast = (sections[:, CENTRE] - (sections[:, 0] + sections[:, -1]) / 2).mean(axis=0)
    sparse = patch.bgr[::DETAIL_STRIDE_CELLS, ::DETAIL_STRIDE_CELLS]
    detail = (sparse[1:, 1:] - sparse[:-1, :-1]).reshape(-1, 3)
    covariance = detail.T @ detail / max(len(detail), 1)
    regulariser = COVARIANCE_SHRINKAGE * covariance.trace() + NOISE_VARIANCE_SQUARE_LEVELS
    colour = np.linalg.solve(covariance + regulariser * np.eye(3), contrast)
    return np.asarray(colour / (np.abs(colour).sum() + 1e-9))


def stem_width(patch: Patch, colour: Points, line: Points, guess: float) -> float:
    """Return the width at half height, where the stem is bare."""
    inner = line[WIDTH_SKIPPED_END_SEGMENTS:-WIDTH_SKIPPED_END_SEGMENTS]
    radius = WIDTH_SECTION_RADIUS_WIDTHS * guess
    sections = patch.cross_sections(patch.channel(colour), inner, radius)
    profiles = sections - background_of(sections)[:, None]
    height = profiles[:, CENTRE - 1 : CENTRE + 2].max(axis=1)
    reference = np.sort(height)[-REFERENCE_HEIGHT_RANK]
    clear = height > max(CLEAR_HEIGHT_RATIO * reference, MIN_HEIGHT_LEVELS)
    if not clear.any():
        return guess
    ramp = profiles[clear] / height[clear, None] * HALF_HEIGHT_SLOPE - (HALF_HEIGHT_SLOPE - 1) / 2
    widths = np.sort(np.clip(ramp, 0, 1).sum(axis=1)) * radius / CENTRE
    return float(widths[int(len(widths) * WIDTH_QUANTILE)])
