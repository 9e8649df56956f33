"""A patch, filtered to show how much each place looks like the shoot."""

import cv2
import numpy as np

from plant_core.io.images import Image
from plant_detector.apex.appearance import Appearance
from plant_detector.apex.centre_line import (
    SEGMENTS,
    Points,
    headings,
    length_of,
    resampled,
    smooth_through,
)
from plant_detector.apex.patch import ACROSS, Patch, background_of

SHOOT_RESPONSE = 0.5
"""Divides the shoot from the background."""
BLUR_KERNEL_CELLS, BLUR_SIGMA_CELLS = (3, 3), 0.7
STEM_TOP_HAT_WIDTHS, SHOOT_TOP_HAT_WIDTHS = 2.2, 9.0
"""The widest thing that counts as stem, and as part of a shoot at all."""
MIN_TOP_HAT_RADIUS_CELLS = 2
HALF_SATURATION_RATIO = 0.2
"""The squared contrast, over the stem's, at which the response is half its greatest."""
CLUTTER_SUPPRESSION = 0.7
CONTRAST_SKIPPED_BASE_SEGMENTS = 2
CONTRAST_QUANTILE = 2 / 3
CONTRAST_FLOOR_LEVELS = 1e-3

CENTRING_RADIUS_WIDTHS, CENTRING_RADIUS_LENGTHS = 1.5, 0.04
OFF_CENTRE_PENALTY = 0.5
CENTROID_EXPONENT = 4
"""Draws a cross-section's centroid to its peak."""
RIDGE_FLOOR_RESPONSE = 0.1
BASE_WEIGHT = 0.3
PINNED_WEIGHT = 300.0
"""Holds a point in place, beside a weight of about 1 for a point on clear stem."""
STIFFNESS_WIDTHS = 1
MIN_STIFFNESS_SEGMENTS = 1.0


class ResponseMap:
    """`foreground` is about 1 on whatever could be part of a shoot. `shoot` is that with the
    clutter dimmed, and `stem` also halves what is as broad as a leaf."""

    def __init__(
        self, patch: Patch, appearance: Appearance, line: Points, clutter: Image | None = None
    ) -> None:
        self.patch, self.width = patch, appearance.width
        cells = appearance.width / patch.cell
        channel = patch.channel(appearance.colour)
        channel = cv2.GaussianBlur(channel, BLUR_KERNEL_CELLS, BLUR_SIGMA_CELLS)
        self._thin = _top_hat(channel, STEM_TOP_HAT_WIDTHS * cells)
        heights = _top_hat(channel, SHOOT_TOP_HAT_WIDTHS * cells)
        self._rms_contrast = float(cv2.norm(heights) / heights.size**0.5) + CONTRAST_FLOOR_LEVELS
        contrast = appearance.relative_contrast * self._rms_contrast or self.contrast_on(line)
        self.foreground = _saturated(heights, contrast)
        self.clutter = np.zeros_like(heights) if clutter is None else clutter
        kept = 1 - CLUTTER_SUPPRESSION * self.clutter
        self.shoot = self.foreground * kept
        self.stem = (self.foreground + _saturated(self._thin, contrast)) * (kept / 2)

    def contrast_on(self, line: Points) -> float:
        heights = np.sort(self.patch.read(self._thin, line[CONTRAST_SKIPPED_BASE_SEGMENTS:]))
        return max(float(heights[int(len(heights) * CONTRAST_QUANTILE)]), CONTRAST_FLOOR_LEVELS)

    def relative_contrast_on(self, line: Points) -> float:
        return self.contrast_on(line) / self._rms_contrast

    def centred(self, line: Points, base: complex, tip_weight: float) -> Points:
        """Return a line moved sideways on to the middle of the stem, and smoothed."""
        length = length_of(line)
        radius = max(CENTRING_RADIUS_WIDTHS * self.width, CENTRING_RADIUS_LENGTHS * length)
        sections = self.patch.cross_sections(self.stem, line, radius)
        profiles = sections - sections.min(axis=1, keepdims=True)
        mass = (profiles * (1 - OFF_CENTRE_PENALTY * ACROSS**2)) ** CENTROID_EXPONENT + 1e-6
        middles = line + 1j * headings(line) * radius * (mass @ ACROSS) / mass.sum(axis=1)
        ridge = sections.max(axis=1) - background_of(sections)
        weights = np.maximum(ridge, RIDGE_FLOOR_RESPONSE) ** 2
        for index, point, weight in ((0, base, BASE_WEIGHT), (-1, line[-1], tip_weight)):
            total = weights[index] + weight
            middles[index] += (point - middles[index]) * weight / total
            weights[index] = total
        stiffness = STIFFNESS_WIDTHS * SEGMENTS * self.width / length
        return resampled(smooth_through(middles, weights, max(MIN_STIFFNESS_SEGMENTS, stiffness)))


def _top_hat(channel: Image, cells: float) -> Image:
    side = max(MIN_TOP_HAT_RADIUS_CELLS, round(cells / 2)) * 2 + 1
    return cv2.morphologyEx(channel, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))


def _saturated(heights: Image, contrast: float) -> Image:
    """Let nothing bright outweigh the stem, yet keep some of the detail in it."""
    squares = heights * heights
    half = HALF_SATURATION_RATIO * contrast**2
    return cv2.divide(squares, squares + half, scale=1 + HALF_SATURATION_RATIO)
