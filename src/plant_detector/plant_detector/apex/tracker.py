"""One shoot, carried from frame to frame as a centre line with a head."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from plant_core.io.images import Picture
from plant_detector.apex.appearance import COLOURS, Appearance, best_colour, stem_width
from plant_detector.apex.candidates import Candidate
from plant_detector.apex.centre_line import (
    ALONG,
    TIP_HEADING_SEGMENTS,
    Points,
    bent,
    end_heading,
    ending_at,
    headings,
    length_of,
)
from plant_detector.apex.clutter import ClutterMap
from plant_detector.apex.drift import drift_correction
from plant_detector.apex.ends import end_of, ends_mid_stem
from plant_detector.apex.head import HeadMatcher
from plant_detector.apex.patch import TIP_SWING_LENGTHS, patch_round
from plant_detector.apex.proposals import BENDS, LARGE_BENDS, retraced
from plant_detector.apex.response_map import PINNED_WEIGHT, ResponseMap

# How far the search goes.
EARLY_STOP_SCORE = 1.8
RETRACE_BELOW_SCORE = 1.7
WIDE_SEARCH_BELOW_SCORE = 1.3
"""Below this, other colours of light and far larger bends are tried."""
WIDE_SEARCH_SCORE_MARGIN = 0.1
WIDE_SEARCH_SWING_LENGTHS = 1
MOTION_SCALE_PER_MISS, MAX_COUNTED_MISSES = 0.3, 10
MAX_HYPOTHESES = 4
HYPOTHESIS_SCORE_MARGIN = 0.25
SUPPRESSION_RADIUS_LENGTHS, MAX_SUPPRESSION_RADIUS_WIDTHS = 0.1, 3
ROUGH_TIP_WEIGHT = 0.1
HEAD_SLACK_LENGTHS = 0.15

# Evidence: how well a line lies on the stem (support), and how little of it is in gaps (cover).
SUPPORT_WEIGHTS = ALONG / ALONG.sum()
"""Leaves and pots hide the base, so the upper stem says most about a line."""
SUPPORT_BLUR_KERNEL_CELLS = (3, 3)
SUPPORT_FLOOR_RESPONSE = 0.1
MAX_SUPPORT_RATIO = 1.05
COVER_OFFSETS_WIDTHS = np.array([[-0.5], [0], [0.5]])
FULL_COVER_RESPONSE = 0.8
GAP_COVER_RATIO = 1.5
"""A point is in a gap once its cover has fallen by this factor."""
GAP_COST = 2
JUMP_COST_PER_LENGTH, JUMP_FREE_GAP_SHARE, MAX_JUMP_LENGTHS = 30, 0.05, 0.5
"""A far jump across a gap has most likely landed on a neighbour."""
MIN_SAME_LIGHT_RATIO, MAX_SAME_LIGHT_RATIO = 0.75, 1.33
FADED_CONTRAST_RATIO, FADED_COST = 0.35, 0.7
SHRUNK_BELOW_LENGTHS, SHRINK_COST_PER_LENGTH = 0.8, 4

# The prior on motion.
MOTION_COST, MOTION_KNEE_LENGTHS = 0.1, 0.12
MOTION_STRIDE_SEGMENTS = 6
CURL_COST_PER_RAD = 0.2
CURL_BASELINE_SEGMENTS = 10

# Updating the model.
COVER_GAIN, SUPPORT_GAIN, WIDTH_GAIN = 0.2, 0.1, 0.1
MIN_WIDTH_PX = 1.0
MIN_SHOOT_LENGTH_WIDTHS = 6

# Re-identifying a lost shoot.
MIN_SAME_LENGTHS, MAX_SAME_LENGTHS = 0.7, 3
MIN_SAME_WIDTHS, MAX_SAME_WIDTHS = 0.6, 1.7
MAX_SAME_CLUTTER_RESPONSE = 0.2


@dataclass(frozen=True)
class Hypothesis:
    response: ResponseMap
    line: Points
    evidence: float
    """Up to 1 for lying on a stem and 1 for a like head, less a cost for gaps in the stem."""
    score: float
    """The evidence, less a cost for having moved or curled far."""


class ShootTracker:
    def __init__(self, picture: Picture, line: Points, appearance: Appearance) -> None:
        response = ResponseMap(patch_round(picture, line, appearance.width), appearance, line)
        self.line = line
        self.appearance = replace(appearance, relative_contrast=response.relative_contrast_on(line))
        self.reduction = response.patch.reduction
        self._last_light = response.contrast_on(line), response.patch.brightness
        self._first_colour, self._first_end = appearance.colour, end_of(response, line)
        self._head, self._clutter = HeadMatcher(response, line), ClutterMap(response)
        self._usual_support = max(_support(response, line), SUPPORT_FLOOR_RESPONSE)
        self._usual_cover = _cover(response, line)
        self._has_end = self._first_end.beyond is not None and not ends_mid_stem(response, line)
        self.outgrown_for = 0
        """Frames in a row in which bare stem has gone on past the tip."""

    def search(self, picture: Picture, shift: complex, missed: int) -> Hypothesis:
        """Return the likeliest place of the shoot, however unlikely it is."""
        line = self.line + shift
        motion_scale = 1 + MOTION_SCALE_PER_MISS * min(missed, MAX_COUNTED_MISSES)

        def search_in(
            colour: Points, bends: Points = BENDS, swing: float = TIP_SWING_LENGTHS
        ) -> Hypothesis:
            patch = patch_round(picture, line, self.appearance.width, swing)
            clutter = self._clutter.on(patch, shift)
            response = ResponseMap(patch, replace(self.appearance, colour=colour), line, clutter)
            return self._best_of(response, bent(line, bends), motion_scale)

        best = search_in(self.appearance.colour)
        if best.score < RETRACE_BELOW_SCORE:
            best = self._with_retracing(best, motion_scale)
        if best.score >= WIDE_SEARCH_BELOW_SCORE:
            return best
        others = [search_in(colour) for colour in (self._first_colour, *COLOURS)]
        others.append(search_in(self.appearance.colour, LARGE_BENDS, WIDE_SEARCH_SWING_LENGTHS))
        other = max(others, key=lambda each: each.score)
        if other.score > best.score + WIDE_SEARCH_SCORE_MARGIN:
            return self._with_retracing(other, motion_scale)
        return best

    def update(self, accepted: Hypothesis, base: complex) -> None:
        response, patch, width = accepted.response, accepted.response.patch, self.appearance.width
        line = response.centred(accepted.line, base, PINNED_WEIGHT)
        tip = line[-1] + drift_correction(response, line, self._first_end)
        self.line = line = ending_at(line, tip)
        outgrown = self._has_end and ends_mid_stem(response, line)
        self.outgrown_for = self.outgrown_for + 1 if outgrown else 0
        self.reduction = patch.reduction
        self._last_light = response.contrast_on(line), patch.brightness
        self._head.update(response, line)
        self._clutter.update(response, line)
        self._usual_cover += COVER_GAIN * (_cover(response, line) - self._usual_cover)
        support = max(_support(response, line), SUPPORT_FLOOR_RESPONSE)
        self._usual_support += SUPPORT_GAIN * (support - self._usual_support)
        colour = best_colour(patch, line, width)
        widest = length_of(line) / MIN_SHOOT_LENGTH_WIDTHS
        measured = max(min(stem_width(patch, colour, line, width), widest), MIN_WIDTH_PX)
        width = width + WIDTH_GAIN * (measured - width)
        self.appearance = Appearance(colour, width, response.relative_contrast_on(line))

    def could_be(self, picture: Picture, candidate: Candidate, shift: complex) -> bool:
        """Tell whether a stem that was traced afresh is this shoot, and not something behind it."""
        line, width = candidate.line, candidate.appearance.width
        patch = patch_round(picture, line, width)
        return bool(
            MIN_SAME_LENGTHS < length_of(line) / length_of(self.line) < MAX_SAME_LENGTHS
            and MIN_SAME_WIDTHS < width / self.appearance.width < MAX_SAME_WIDTHS
            and patch.read(self._clutter.on(patch, shift), line).mean() < MAX_SAME_CLUTTER_RESPONSE
        )

    def _with_retracing(self, best: Hypothesis, motion_scale: float) -> Hypothesis:
        """Bending the old line misses sharp changes of shape, which tracing the stem follows."""
        lines = retraced(best.response, best.line[0], length_of(self.line))
        others = (self._best_of(best.response, line[None], motion_scale) for line in lines)
        return max((best, *others), key=lambda each: each.score)

    def _best_of(self, response: ResponseMap, lines: Points, motion_scale: float) -> Hypothesis:
        """Ask of the few lines that lie best on a stem whether the head is at their end."""
        length = length_of(self.line)
        shapes = lines[:, ::MOTION_STRIDE_SEGMENTS] - lines[:, :1]
        last_shape = self.line[::MOTION_STRIDE_SEGMENTS] - self.line[0]
        moves = np.abs(shapes - last_shape).max(axis=1) / length
        costs = MOTION_COST / motion_scale * np.log1p(moves / MOTION_KNEE_LENGTHS)
        stem = cv2.blur(response.stem, SUPPORT_BLUR_KERNEL_CELLS)
        scores = response.patch.read(stem, lines) @ SUPPORT_WEIGHTS / self._usual_support - costs
        floor = scores.max() - HYPOTHESIS_SCORE_MARGIN
        radius = min(
            SUPPRESSION_RADIUS_LENGTHS * length, MAX_SUPPRESSION_RADIUS_WIDTHS * response.width
        )
        slack = HEAD_SLACK_LENGTHS * length * motion_scale
        hypotheses: list[Hypothesis] = []
        while len(hypotheses) < MAX_HYPOTHESES and scores.max() > floor:
            index = scores.argmax()
            # Non-maximum suppression, by where the tip is.
            scores[np.abs(lines[:, -1] - lines[index, -1]) <= radius] = -np.inf
            rough = response.centred(lines[index].astype(complex), lines[0, 0], ROUGH_TIP_WEIGHT)
            tip, correlation = self._head.match(response, rough, slack)
            line = ending_at(rough, tip)
            support = min(_support(response, line) / self._usual_support, MAX_SUPPORT_RATIO)
            evidence = support + correlation
            evidence -= self._gap_cost(response, line, moves[index])
            evidence -= self._change_cost(response, line)
            score = (
                evidence - costs[index] - CURL_COST_PER_RAD * abs(_curl(line) - _curl(self.line))
            )
            hypotheses.append(Hypothesis(response, line, evidence, score))
            if score > EARLY_STOP_SCORE:
                break
        return max(hypotheses, key=lambda each: each.score)

    def _gap_cost(self, response: ResponseMap, line: Points, move: float) -> float:
        lacking = np.maximum(self._usual_cover - GAP_COVER_RATIO * _cover(response, line), 0)
        gap = float(lacking.sum() / (self._usual_cover.sum() + 1e-6))
        jumped_gap = max(gap - JUMP_FREE_GAP_SHARE, 0)
        return GAP_COST * gap + JUMP_COST_PER_LENGTH * jumped_gap * min(move, MAX_JUMP_LENGTHS)

    def _change_cost(self, response: ResponseMap, line: Points) -> float:
        """A shoot does not suddenly shrink, nor fade while the light stays as it was."""
        contrast, brightness = self._last_light
        light_ratio = response.patch.brightness / brightness
        same_light = MIN_SAME_LIGHT_RATIO < light_ratio < MAX_SAME_LIGHT_RATIO
        faded = same_light and response.contrast_on(line) < FADED_CONTRAST_RATIO * contrast
        shrunk = max(SHRUNK_BELOW_LENGTHS - length_of(line) / length_of(self.line), 0)
        return FADED_COST * faded + SHRINK_COST_PER_LENGTH * shrunk


def _curl(line: Points) -> complex:
    return end_heading(line, TIP_HEADING_SEGMENTS) / end_heading(line, CURL_BASELINE_SEGMENTS)


def _support(response: ResponseMap, line: Points) -> float:
    return float(response.patch.read(response.stem, line) @ SUPPORT_WEIGHTS)


def _cover(response: ResponseMap, line: Points) -> Points:
    """Return how surely each point of a line has some part of a shoot at it."""
    places = line + 1j * headings(line) * response.width * COVER_OFFSETS_WIDTHS
    cover = response.patch.read(response.shoot, places).max(axis=0)
    return np.asarray(np.minimum(cover, FULL_COVER_RESPONSE))
