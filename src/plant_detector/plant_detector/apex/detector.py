"""The default detector: when to start, when to believe a sighting, and when to look afresh."""

import numpy as np

from plant_core.geometry import Point, as_point, resample_line
from plant_core.io.images import Picture
from plant_core.tracks import OK
from plant_detector.apex import candidates
from plant_detector.apex.camera_shift import Glance, Scene, glance_at
from plant_detector.apex.candidates import Find
from plant_detector.apex.centre_line import end_heading, length_of, rod_along
from plant_detector.apex.tracker import Shoot
from plant_detector.backgrounds import Backgrounds, backgrounds_for
from plant_detector.detection import DARK, DOUBTFUL, NO_PLANT, OUT_OF_VIEW, Detection, Detector

SHORTEST_PX = 4.0
FAMILIAR = 0.2
"""A frame less like the last than this shows another scene, or the same in quite another light."""
BELIEVED, BELIEVED_IF_UNFAMILIAR = 1.1, 1.6
"""The evidence that a sighting needs, out of 2."""
LENGTH_AFTER_GROWTH = (0.9, 2.5)
"""As a share of the length before. Anything else that is traced from the base is not the shoot."""
SEEK_EVERY = 4
PATIENCE = 12
"""Frames for which an unfamiliar scene is taken for a passing one, such as a hand or a title."""


class ApexDetector(Detector):
    def __init__(self, anchor_px: Point, tip_px: Point | None, backgrounds: Backgrounds) -> None:
        self._base = complex(*anchor_px)
        self._given = None if tip_px is None else complex(*tip_px)
        self._vouched = self._has_grown = False
        self._backgrounds = backgrounds
        self._known: tuple[Shoot, Scene] | None = None
        self._unproven: Find | None = None
        """What was found without a tip, until it moves: it may be a twig or a crumb of soil."""
        self._frames = self._missed = 0

    def restart(self, tip_px: Point) -> None:
        self._given, self._vouched = complex(*tip_px), True

    def expect_growth(self) -> None:
        self._has_grown = True

    def _detect(self, picture: Picture, lamp: str) -> Detection:
        if self._known:  # Decode once, at the larger of the two sizes that are needed.
            picture.image(self._known[0].reduction)
        glance = glance_at(picture)
        if glance.dark:
            return Detection(DARK)
        self._frames += 1
        if self._given is not None:
            return self._start_at(self._given, picture, glance, lamp)
        if self._known is None:
            return self._start(self._seek(picture, lamp), picture, glance)
        if find := self._better_find(self._known[0], picture, lamp):
            return self._start(find, picture, glance)
        return self._follow(*self._known, picture, glance, lamp)

    def _follow(
        self, shoot: Shoot, scene: Scene, picture: Picture, glance: Glance, lamp: str
    ) -> Detection:
        shift, likeness = scene.compare(glance)
        familiar = likeness > FAMILIAR
        seen = shoot.sight(picture, shift, self._missed)
        if seen.evidence >= (BELIEVED if familiar else BELIEVED_IF_UNFAMILIAR):
            self._missed = 0
            self._base += shift
            shoot.follow(seen, self._base)
            scene.learn(glance, shoot.rod, shift, likeness)
            if (
                self._unproven
                and abs(shoot.rod[-1] - self._unproven.rod[-1]) > 4 * shoot.look.width
            ):
                self._unproven = None
            return self._report(shoot, picture)
        self._missed += 1
        if self._missed % SEEK_EVERY == 0 and (familiar or self._missed >= PATIENCE):
            find = self._seek(picture, lamp, shift)
            if find and (self._unproven or shoot.could_be(picture, find.rod, find.look, shift)):
                self._base += shift
                return self._start(find, picture, glance)
        return Detection(DOUBTFUL if familiar and seen.evidence > 0.7 else NO_PLANT)

    def _better_find(self, shoot: Shoot, picture: Picture, lamp: str) -> Find | None:
        """Now and then, check a shoot that may be no shoot, or only the lower part of one."""
        if shoot.outgrown_for % SEEK_EVERY == 2 and (find := self._seek(picture, lamp)):
            length = length_of(shoot.rod)
            same_stem = np.abs(rod_along(find.rod, length) - shoot.rod).max() < 0.1 * length
            return find if same_stem and length_of(find.rod) > 1.1 * length else None
        if self._unproven and self._frames % (4 * SEEK_EVERY) == 0:
            find = self._seek(picture, lamp)
            return find if find and find.merit > 2 * self._unproven.merit else None
        return None

    def _seek(self, picture: Picture, lamp: str, shift: complex = 0) -> Find | None:
        find = candidates.from_base(picture, self._base + shift)
        if find and self._backgrounds:
            empty = backgrounds_for(self._backgrounds, lamp, picture)[0]
            if candidates.contrast_in(empty, find) > 0.5 * candidates.contrast_in(picture, find):
                return None
        return find

    def _start_at(self, tip: complex, picture: Picture, glance: Glance, lamp: str) -> Detection:
        self._given = None
        if abs(tip - self._base) < SHORTEST_PX:
            return self._start(self._seek(picture, lamp), picture, glance)
        if self._has_grown and not self._vouched and (grown := self._seek(picture, lamp)):
            least, most = (share * abs(tip - self._base) for share in LENGTH_AFTER_GROWTH)
            if least < length_of(grown.rod) < most:
                return self._start(grown, picture, glance)
        find = candidates.between(picture, self._base, tip)
        if not candidates.reaches_its_end(picture, find):  # The plant may have moved on, or gone.
            traced = None if self._vouched else self._seek(picture, lamp)
            if traced and length_of(traced.rod) > 0.7 * abs(tip - self._base):
                return self._start(traced, picture, glance)
            if candidates.contrast_in(picture, find) < candidates.LEAST_CONTRAST / 2:
                self._given = tip
                return Detection(NO_PLANT)
        return self._start(find, picture, glance, traced=False)

    def _start(
        self, find: Find | None, picture: Picture, glance: Glance, *, traced: bool = True
    ) -> Detection:
        if find is None:
            return Detection(NO_PLANT)
        shoot = Shoot(picture, find.rod, find.look)
        self._known, self._missed = (shoot, Scene(glance, shoot.rod)), 0
        self._unproven = find if traced else None
        return self._report(shoot, picture)

    def _report(self, shoot: Shoot, picture: Picture) -> Detection:
        ahead = shoot.rod[-1] + 1.5 * shoot.look.width * end_heading(shoot.rod)
        if not (0 <= ahead.real < picture.size[0] and 0 <= ahead.imag < picture.size[1]):
            return Detection(OUT_OF_VIEW)
        if shoot.outgrown_for > 1:
            return Detection(DOUBTFUL)
        line = np.append(self._base, shoot.rod[1:])
        stem = resample_line(np.column_stack([line.real, line.imag])).round(2)
        return Detection(OK, as_point(stem[-1]), stem)
