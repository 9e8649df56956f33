"""When to start a track, when to accept a hypothesis, and when to detect afresh."""

import numpy as np

from plant_core.geometry import Point, as_point, resample_line
from plant_core.io.images import Picture
from plant_core.observation import OK
from plant_detector.apex import candidates
from plant_detector.apex.camera_shift import EdgeMap, ShiftEstimator, edge_map_of
from plant_detector.apex.candidates import Candidate
from plant_detector.apex.centre_line import end_heading, length_of, resampled
from plant_detector.apex.tracker import ShootTracker
from plant_detector.backgrounds import Backgrounds, backgrounds_for
from plant_detector.detection import DARK, DOUBTFUL, NO_PLANT, OUT_OF_VIEW, Detection, Detector

# Accepting a hypothesis, whose evidence is out of 2.
SAME_SCENE_CORRELATION = 0.2
"""A frame less like the last than this shows another scene, or the same in quite another light."""
MIN_EVIDENCE, MIN_NEW_SCENE_EVIDENCE = 1.1, 1.6
DOUBTFUL_EVIDENCE = 0.7
BORDER_MARGIN_WIDTHS = 1.5
MAX_OUTGROWN_FRAMES = 1

# Detecting afresh.
REDETECT_EVERY_FRAMES = 4
NEW_SCENE_WAIT_FRAMES = 12
"""For this long, another scene is taken for a passing one, such as a hand or a title."""
MAX_BACKGROUND_CONTRAST_RATIO = 0.5
OUTGROWN_REDETECT_FRAMES = 2
SAME_STEM_DISTANCE_LENGTHS = 0.1
MIN_LONGER_STEM_LENGTHS = 1.1
TENTATIVE_REDETECT_EVERY_FRAMES = 16
BETTER_SCORE_RATIO = 2
CONFIRMING_MOVE_WIDTHS = 4

# Starting from a given tip. The shoot's length is here the distance from the base to that tip.
MIN_LENGTH_PX = 4.0
MIN_GROWN_LENGTHS, MAX_GROWN_LENGTHS = 0.9, 2.5
"""Anything else that is traced from the base is not the shoot."""
MIN_MOVED_LENGTHS = 0.7
MIN_GIVEN_CONTRAST_LEVELS = candidates.MIN_CONTRAST_LEVELS / 2


class ApexDetector(Detector):
    def __init__(self, anchor_px: Point, tip_px: Point | None, backgrounds: Backgrounds) -> None:
        self._base = complex(*anchor_px)
        self._given = None if tip_px is None else complex(*tip_px)
        self._given_is_certain = self._has_grown = False
        self._backgrounds = backgrounds
        self._track: tuple[ShootTracker, ShiftEstimator] | None = None
        self._tentative: Candidate | None = None
        """What was found without a tip, until it moves: it may be a twig or a crumb of soil."""
        self._frames = self._missed = 0

    def restart(self, tip_px: Point) -> None:
        self._given, self._given_is_certain = complex(*tip_px), True

    def expect_growth(self) -> None:
        self._has_grown = True

    def _detect(self, picture: Picture, lamp: str) -> Detection:
        if self._track:  # Decode once, at the larger of the two sizes that are needed.
            picture.image(self._track[0].reduction)
        edges = edge_map_of(picture)
        if edges.dark:
            return Detection(DARK)
        self._frames += 1
        if self._given is not None:
            return self._start_at(self._given, picture, edges, lamp)
        if self._track is None:
            return self._start(self._trace(picture, lamp), picture, edges)
        if better := self._better_candidate(self._track[0], picture, lamp):
            return self._start(better, picture, edges)
        return self._follow(*self._track, picture, edges, lamp)

    def _follow(
        self,
        tracker: ShootTracker,
        camera: ShiftEstimator,
        picture: Picture,
        edges: EdgeMap,
        lamp: str,
    ) -> Detection:
        shift, correlation = camera.estimate(edges)
        same_scene = correlation > SAME_SCENE_CORRELATION
        best = tracker.search(picture, shift, self._missed)
        if best.evidence >= (MIN_EVIDENCE if same_scene else MIN_NEW_SCENE_EVIDENCE):
            self._missed = 0
            self._base += shift
            tracker.update(best, self._base)
            camera.update(edges, tracker.line, shift, correlation)
            if self._tentative:
                moved = abs(tracker.line[-1] - self._tentative.line[-1])
                if moved > CONFIRMING_MOVE_WIDTHS * tracker.appearance.width:
                    self._tentative = None
            return self._report(tracker, picture)
        self._missed += 1
        is_due = self._missed % REDETECT_EVERY_FRAMES == 0
        if is_due and (same_scene or self._missed >= NEW_SCENE_WAIT_FRAMES):
            traced = self._trace(picture, lamp, shift)
            if traced and (self._tentative or tracker.could_be(picture, traced, shift)):
                self._base += shift
                return self._start(traced, picture, edges)
        return Detection(DOUBTFUL if same_scene and best.evidence > DOUBTFUL_EVIDENCE else NO_PLANT)

    def _better_candidate(
        self, tracker: ShootTracker, picture: Picture, lamp: str
    ) -> Candidate | None:
        """Now and then, check a shoot that may be no shoot, or only the lower part of one."""
        is_due = tracker.outgrown_for % REDETECT_EVERY_FRAMES == OUTGROWN_REDETECT_FRAMES
        if is_due and (traced := self._trace(picture, lamp)):
            length = length_of(tracker.line)
            distance = np.abs(resampled(traced.line, length) - tracker.line).max()
            same_stem = distance < SAME_STEM_DISTANCE_LENGTHS * length
            longer = length_of(traced.line) > MIN_LONGER_STEM_LENGTHS * length
            return traced if same_stem and longer else None
        if self._tentative and self._frames % TENTATIVE_REDETECT_EVERY_FRAMES == 0:
            traced = self._trace(picture, lamp)
            if traced and traced.score > BETTER_SCORE_RATIO * self._tentative.score:
                return traced
        return None

    def _trace(self, picture: Picture, lamp: str, shift: complex = 0) -> Candidate | None:
        """Return the stem that starts at the base, unless the backgrounds show it too."""
        traced = candidates.from_base(picture, self._base + shift)
        if traced and self._backgrounds:
            empty = backgrounds_for(self._backgrounds, lamp, picture)[0]
            limit = MAX_BACKGROUND_CONTRAST_RATIO * candidates.contrast_in(picture, traced)
            if candidates.contrast_in(empty, traced) > limit:
                return None
        return traced

    def _start_at(self, tip: complex, picture: Picture, edges: EdgeMap, lamp: str) -> Detection:
        self._given = None
        length = abs(tip - self._base)
        if length < MIN_LENGTH_PX:
            return self._start(self._trace(picture, lamp), picture, edges)
        if self._has_grown and not self._given_is_certain:
            grown = self._trace(picture, lamp)
            least, most = MIN_GROWN_LENGTHS * length, MAX_GROWN_LENGTHS * length
            if grown and least < length_of(grown.line) < most:
                return self._start(grown, picture, edges)
        arc = candidates.between(picture, self._base, tip)
        if not candidates.reaches_its_end(picture, arc):  # The plant may have moved on, or gone.
            traced = None if self._given_is_certain else self._trace(picture, lamp)
            if traced and length_of(traced.line) > MIN_MOVED_LENGTHS * length:
                return self._start(traced, picture, edges)
            if candidates.contrast_in(picture, arc) < MIN_GIVEN_CONTRAST_LEVELS:
                self._given = tip
                return Detection(NO_PLANT)
        return self._start(arc, picture, edges, tentative=False)

    def _start(
        self, found: Candidate | None, picture: Picture, edges: EdgeMap, *, tentative: bool = True
    ) -> Detection:
        if found is None:
            return Detection(NO_PLANT)
        tracker = ShootTracker(picture, found.line, found.appearance)
        self._track, self._missed = (tracker, ShiftEstimator(edges, tracker.line)), 0
        self._tentative = found if tentative else None
        return self._report(tracker, picture)

    def _report(self, tracker: ShootTracker, picture: Picture) -> Detection:
        margin = BORDER_MARGIN_WIDTHS * tracker.appearance.width
        ahead = tracker.line[-1] + margin * end_heading(tracker.line)
        if not (0 <= ahead.real < picture.size[0] and 0 <= ahead.imag < picture.size[1]):
            return Detection(OUT_OF_VIEW)
        if tracker.outgrown_for > MAX_OUTGROWN_FRAMES:
            return Detection(DOUBTFUL)
        line = np.append(self._base, tracker.line[1:])
        stem = resample_line(np.column_stack([line.real, line.imag])).round(2)
        return Detection(OK, as_point(stem[-1]), stem)
