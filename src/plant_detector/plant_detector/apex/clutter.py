"""What looks like a shoot but stays put: stakes, rulers, wires, a grid on the backdrop."""

import cv2
import numpy as np

from plant_core.io.images import Image
from plant_detector.apex.centre_line import Points, length_of
from plant_detector.apex.patch import Patch
from plant_detector.apex.response_map import ResponseMap

RISE_PER_FRAME_RESPONSE = 0.15
STEM_MASK_WIDTHS, STEM_MASK_LENGTHS = 4, 0.08
HEAD_MASK_RADIUS_WIDTHS, HEAD_MASK_RADIUS_LENGTHS = 4, 0.2


class ClutterMap:
    """Builds up wherever the shoot is not, and is forgotten as soon as the thing has gone."""

    def __init__(self, response: ResponseMap) -> None:
        self._layer: Image = np.zeros_like(response.shoot)
        self._patch = response.patch

    def on(self, patch: Patch, shift: complex) -> Image:
        return patch.warped(self._layer, self._patch, shift)

    def update(self, response: ResponseMap, line: Points) -> None:
        length, width, patch = length_of(line), response.width, response.patch
        cells = patch.cells(line)
        rise = np.full_like(response.shoot, RISE_PER_FRAME_RESPONSE)
        thickness = max(STEM_MASK_WIDTHS * width, STEM_MASK_LENGTHS * length)
        cv2.polylines(rise, [cells], False, (0.0,), round(thickness / patch.cell))
        radius = max(HEAD_MASK_RADIUS_WIDTHS * width, HEAD_MASK_RADIUS_LENGTHS * length)
        cv2.circle(rise, cells[-1].tolist(), round(radius / patch.cell), (0.0,), cv2.FILLED)
        self._layer, self._patch = cv2.min(response.clutter + rise, response.foreground), patch
