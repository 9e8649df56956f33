"""What looks like a shoot but stays put: stakes, rulers, wires, a grid on the backdrop."""

import cv2
import numpy as np

from plant_core.io.images import Image
from plant_detector.apex.centre_line import Points, length_of
from plant_detector.apex.response_map import Patch, ShootMap

GAIN_PER_FRAME = 0.15


class Clutter:
    """Builds up wherever the shoot is not, and is forgotten as soon as the thing has gone."""

    def __init__(self, shoot: ShootMap) -> None:
        self._layer: Image = np.zeros_like(shoot.solid)
        self._patch = shoot.patch

    def on(self, patch: Patch, shift: complex) -> Image:
        return patch.carried(self._layer, self._patch, shift)

    def learn(self, shoot: ShootMap, rod: Points) -> None:
        length, width, cell = length_of(rod), shoot.look.width, shoot.patch.cell
        cells = shoot.patch.cells(rod)
        gain = np.full_like(shoot.solid, GAIN_PER_FRAME)
        cv2.polylines(gain, [cells], False, (0.0,), round(max(4 * width, 0.08 * length) / cell))
        head = round(max(4 * width, 0.2 * length) / cell)
        cv2.circle(gain, cells[-1].tolist(), head, (0.0,), cv2.FILLED)
        self._layer, self._patch = cv2.min(shoot.clutter + gain, shoot.everything), shoot.patch
