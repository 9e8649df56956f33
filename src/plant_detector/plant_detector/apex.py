"""The default detector: follows the stem from its base, and the head at its end."""

import numpy as np

from plant_core.frames import Picture
from plant_core.geometry import Point, as_point, resample_line
from plant_core.tracks import OK
from plant_detector import seeking
from plant_detector.backgrounds import Backgrounds
from plant_detector.detection import DARK, DOUBTFUL, NO_PLANT, Detection, Detector
from plant_detector.rod import ALONG
from plant_detector.scene import Glance, Scene, glance_at
from plant_detector.shoot import Shoot

SHORTEST_PX = 4.0


class ApexDetector(Detector):
    def __init__(self, anchor_px: Point, tip_px: Point | None, backgrounds: Backgrounds) -> None:
        self._base = complex(*anchor_px)
        self._given = None if tip_px is None else complex(*tip_px)
        self._known: tuple[Shoot, Scene] | None = None
        self._missed = 0

    def restart(self, tip_px: Point) -> None:
        self._given = complex(*tip_px)

    def _detect(self, picture: Picture, lamp: str) -> Detection:
        glance = glance_at(picture)
        if glance.dark:
            return Detection(DARK)
        if self._known is None or self._given is not None:
            return self._start(picture, glance)
        shoot, scene = self._known
        shift, familiar = scene.compare(glance)
        seen = shoot.sight(picture, shift, self._missed)
        self.debug = (seen.support, seen.likeness, familiar, abs(shift), shoot.look.width)
        evidence = min(seen.support, 1) + seen.likeness
        if evidence < (1.1 if familiar > 0.2 else 1.6):
            self._missed += 1
            return Detection(DOUBTFUL if familiar > 0.2 and seen.support > 0.4 else NO_PLANT)
        self._missed = 0
        self._base += shift
        shoot.follow(seen, self._base)
        scene.learn(glance, shoot.rod, shift, familiar)
        return self._found(shoot)

    def _start(self, picture: Picture, glance: Glance) -> Detection:
        tip, self._given = self._given, None
        if tip is not None and abs(tip - self._base) >= SHORTEST_PX:
            find = seeking.between(picture, self._base, tip)
            shoot = Shoot(picture, find.rod + (tip - find.rod[-1]) * ALONG, find.look, at_tip=True)
        elif found := seeking.from_base(picture, self._base):
            shoot = Shoot(picture, found.rod, found.look, at_tip=False)
        else:
            return Detection(NO_PLANT)
        self._known, self._missed = (shoot, Scene(glance, shoot.rod)), 0
        return self._found(shoot)

    def _found(self, shoot: Shoot) -> Detection:
        line = np.append(self._base, shoot.rod[1:])
        stem = resample_line(np.column_stack([line.real, line.imag])).round(2)
        return Detection(OK, as_point(stem[-1]), stem)
