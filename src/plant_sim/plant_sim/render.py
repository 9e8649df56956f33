"""The camera's view of a virtual bean: backdrop, pot, leaves, lamp glow, noise and JPEG loss."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from plant_core.geometry import Floats, Shares, line_length, resample_line
from plant_core.random_streams import Stream
from plant_core.rig import Rig
from plant_sim.plants.base import Plant
from plant_sim.plants.rod import RADIUS_CM

Image = NDArray[np.uint8]

JPEG_QUALITY = 85
NOISE_LEVELS = 3.0
NOISE_SHIFTS = 64
SUBPIXEL_BITS = 4
UNLIT = 0.3
LAMP_TINT = np.array([1.0, 0.62, 0.68])
# Half a leaf, from stalk to point: distance along it and half-width, in leaf lengths.
LEAF_HALF = np.array([(0, 0.02), (0.2, 0.02), (0.3, 0.2), (0.45, 0.26), (0.7, 0.18), (1, 0)])
LEAF = np.vstack([LEAF_HALF, LEAF_HALF[::-1] * (1, -1)])


class Renderer:
    """Every seed is another backdrop, pot and set of leaves."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self._rig = rig
        self._view = rig.view
        self._size = (rig.camera.width, rig.camera.height)
        rng = self._rng = Stream.BACKDROP.rng(seed)
        self._stem_colour = np.array([95, 200, 170]) * rng.uniform(0.85, 1.1, 3)
        self._leaf_colour = np.array([55, 165, 95]) * rng.uniform(0.85, 1.15, 3)
        self._leaf_cm = rng.uniform(1.6, 3.0, 2)
        self._leaf_spread = rng.uniform(0.9, 1.6, 2)
        self._hook_side = rng.choice((-1, 1))
        self._cotyledons_cm = rng.uniform(6, 9)
        self._set = self._draw_set()
        shape = (self._size[1] + NOISE_SHIFTS, self._size[0] + NOISE_SHIFTS, 3)
        self._noise = (rng.standard_normal(shape, np.float32) * NOISE_LEVELS).round().astype("i1")
        self._lit_set = lru_cache(maxsize=4)(self._light_set)

    def frame(self, plant: Plant | None, lit: Shares, flash: bool = True) -> Image:
        """Return a BGR photo. Of lamps that share a step, the longest lit is the one seen."""
        lamp = max(lit, key=lit.__getitem__) if any(lit.values()) else ""
        image = self._lit_set(lamp, flash).copy()
        if plant is not None:
            brightness = (0.9 if flash else 0.0) + (UNLIT if lamp else 0.0) * LAMP_TINT
            self._draw_bean(image, _centre_line(plant), brightness)
        row, column = self._rng.integers(NOISE_SHIFTS, size=2)
        noise = self._noise[row : row + self._size[1], column : column + self._size[0]]
        return np.asarray(cv2.add(image, noise, dst=image, dtype=cv2.CV_8U), np.uint8)

    def jpeg(self, plant: Plant | None, lit: Shares, flash: bool = True) -> bytes:
        quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        return cv2.imencode(".jpg", self.frame(plant, lit, flash), quality)[1].tobytes()

    def _draw_set(self) -> Image:
        folds = self._rng.uniform(14, 36, (4, 14, 1)) * self._rng.uniform(0.9, 1.1, 3)
        image = cv2.resize(folds.astype("f4"), self._size, interpolation=cv2.INTER_CUBIC)
        pot = np.array([45, 70, 125]) * self._rng.uniform(0.8, 1.2)
        turn = np.linspace(0, 2 * math.pi, 60)
        ring = np.column_stack([np.cos(turn), np.sin(turn)])
        image = image.astype(np.uint8)
        self._fill(image, np.array([(-7.5, 0), (7.5, 0), (5.6, -12), (-5.6, -12)]), pot)
        self._fill(image, ring * (7.7, 1.3), pot * 1.25)
        self._fill(image, ring * (7.1, 1.0), np.array([26, 34, 46]))
        for crumb in self._rng.uniform(-1, 1, (70, 2)) * (5.5, 0.55):
            colour = np.array([30, 42, 56]) * self._rng.uniform(0.5, 1.7)
            self._fill(image, crumb + ring[::10] * (0.16, 0.07), colour)
        return image

    def _light_set(self, lamp_name: str, flash: bool) -> Image:
        # Light varies slowly across the picture, so it is worked out small.
        columns, rows = (np.linspace(0, extent, 64) for extent in self._size)
        points_cm = self._view.to_cm(np.stack(np.meshgrid(columns, rows), axis=-1))
        glow = np.zeros((64, 64, 3))
        for lamp in self._rig.lamps:
            if lamp.name == lamp_name:
                distance = np.linalg.norm(points_cm - (lamp.x_cm, lamp.y_cm), axis=-1)
                glow = (1 / (1 + (distance / 14) ** 2))[..., None] * LAMP_TINT
        wide = cv2.resize(glow.astype("f4"), self._size)
        return np.asarray(cv2.convertScaleAbs(self._set * (flash + 2 * wide) + 150 * wide), "u1")

    def _draw_bean(self, image: Image, outline: Floats, brightness: Floats) -> None:
        length = line_length(outline)
        stem = resample_line(outline, 60)
        heading = np.gradient(stem, axis=0)
        heading /= np.linalg.norm(heading, axis=1, keepdims=True)

        def organ(along_cm: float, angle: float, size: tuple[float, float], colour: Floats) -> None:
            at = round(59 * np.clip(along_cm / length, 0, 1))
            facing = math.atan2(*heading[at]) + angle
            ahead = np.array([math.sin(facing), math.cos(facing)])
            axes = np.array([ahead * size[0], ahead[::-1] * (1, -1) * size[1]])
            self._fill(image, stem[at] + LEAF @ axes, colour * brightness)

        # A seedling's leaves hang from its hook; they lift and widen as it grows.
        opened = float(np.clip((length - 5) / 9, 0, 1))
        for side, leaf_cm, spread in zip((-1, 1), self._leaf_cm, self._leaf_spread, strict=True):
            folded = 2.6 if side == self._hook_side else 2.9
            angle = side * (folded + (spread - folded) * opened)
            size = 0.7 + (leaf_cm - 0.7) * min(1.0, length / 20) ** 2
            organ(length - 0.15 - 0.7 * opened, angle, (size, size), self._leaf_colour)
            below_tip = min(self._cotyledons_cm, length - 0.25)
            organ(below_tip, side * (2.7 - opened), (1.0, 0.8), self._stem_colour * 0.9)
        across = heading[:, ::-1] * (1, -1) * np.linspace(RADIUS_CM, 0.09, len(stem))[:, None]
        edges = np.vstack([stem + across, (stem - across)[::-1]])
        self._fill(image, edges, self._stem_colour * brightness)

    def _fill(self, image: Image, corners_cm: Floats, colour: Floats) -> None:
        corners = np.round(self._view.to_px(corners_cm) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(image, [corners], colour.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)


def _centre_line(plant: Plant) -> Floats:
    """A bean knows its own in full detail, and a plant that is only a tip is drawn straight."""
    line = getattr(plant, "outline_cm", None)
    line = plant.stem_cm if line is None else line
    return np.array([(0, 0), plant.tip_cm]) if line is None else line
