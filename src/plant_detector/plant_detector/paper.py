"""The detector of Hofstadler et al. 2017, section 2.2.2."""

import math

import cv2
import numpy as np

from plant_core.geometry import Floats, Point, as_point
from plant_core.io.images import Image, Picture
from plant_core.observation import OK
from plant_detector.backgrounds import Backgrounds, backgrounds_for
from plant_detector.detection import NO_PLANT, UNREADABLE, Detection, Detector

GREEN_THRESHOLD_LEVELS = 0.2 * 255
WIDTH_SAMPLES = 2592 // 8
BACKGROUND_MEDIAN_SAMPLES = 21
"""A median this many samples wide wipes out a shoot and keeps the light on the backdrop."""
WINDOW_MARGIN_LENGTHS = 0.4
"""Of the shoot's length."""
MIN_WINDOW_MARGIN_SAMPLES = 8.0
COLUMN_HALF_WIDTH_SAMPLES = 16.0
COLUMN_MAX_GAP_SAMPLES = 16.0
"""With no last tip, the window is a column above the base, up to the first wider gap."""


class PaperDetector(Detector):
    """Plant is whatever leaves the background's range of green, inside a window.

    The paper's window was cropped by eye. Here it spans the base and the last tip.
    """

    def __init__(self, anchor_px: Point, tip_px: Point | None, backgrounds: Backgrounds) -> None:
        self._anchor = np.array(anchor_px)
        self._tip = None if tip_px is None else np.array(tip_px)
        self._backgrounds = backgrounds
        self._size: tuple[int, int] | None = None
        self._ranges: dict[str, tuple[Image, Image]] = {}

    def restart(self, tip_px: Point) -> None:
        self._tip = np.array(tip_px)

    def _detect(self, picture: Picture, lamp: str) -> Detection:
        self._size = self._size or picture.size
        if picture.size != self._size:
            return Detection(UNREADABLE)
        reduction = picture.reduction_for(WIDTH_SAMPLES)
        green = picture.image(reduction)[..., 1]
        low, high = self._range(picture, reduction, lamp)
        rows, columns = np.nonzero(
            (green < low - GREEN_THRESHOLD_LEVELS) | (green > high + GREEN_THRESHOLD_LEVELS)
        )
        plant = (np.column_stack([columns, rows]) + 0.5) * reduction - 0.5
        plant = plant[self._in_window(plant, reduction)]
        if not len(plant):
            return Detection(NO_PLANT)
        across, height = np.abs(plant[:, 0] - self._anchor[0]), self._anchor[1] - plant[:, 1]
        corner = plant[np.argmax(across + height)]
        top = plant[height == height.max()]
        high_point, last = top[len(top) // 2], self._tip
        nearer = last is None or math.dist(last, high_point) < math.dist(last, corner)
        self._tip = high_point if nearer else corner
        return Detection(OK, as_point(self._tip))

    def _range(self, picture: Picture, reduction: int, lamp: str) -> tuple[Image, Image]:
        """Return each pixel's least and greatest green under a lamp (eq. 1)."""
        if not self._backgrounds:
            green = cv2.extractChannel(picture.image(reduction), 1)
            greens = [cv2.medianBlur(green, BACKGROUND_MEDIAN_SAMPLES), *self._ranges.get(lamp, ())]
        elif lamp not in self._ranges:
            photos = backgrounds_for(self._backgrounds, lamp, picture)
            greens = [photo.image(reduction)[..., 1] for photo in photos]
        else:
            return self._ranges[lamp]
        self._ranges[lamp] = np.min(greens, axis=0), np.max(greens, axis=0)
        return self._ranges[lamp]

    def _in_window(self, points: Floats, reduction: int) -> Image:
        if self._tip is None:  # A column above the base.
            offset = points - self._anchor
            inside = (np.abs(offset[:, 0]) <= COLUMN_HALF_WIDTH_SAMPLES * reduction) & (
                offset[:, 1] < 0
            )
            rows = np.unique(-offset[inside, 1])
            gaps = np.diff(rows, prepend=0) > COLUMN_MAX_GAP_SAMPLES * reduction
            return np.asarray(inside & (-offset[:, 1] < rows[gaps].min(initial=math.inf)))
        margin = max(
            WINDOW_MARGIN_LENGTHS * math.dist(self._tip, self._anchor),
            MIN_WINDOW_MARGIN_SAMPLES * reduction,
        )
        low = np.minimum(self._anchor, self._tip) - margin
        high = max(self._anchor[0], self._tip[0]) + margin, max(self._anchor[1], self._tip[1])
        return np.asarray(((points >= low) & (points <= high)).all(axis=1))
