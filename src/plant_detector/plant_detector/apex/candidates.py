"""Finding a shoot with no history: its colour, width and course are all unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from plant_core.io.images import Image, Picture
from plant_detector.apex.appearance import COLOURS, Appearance, best_colour, stem_width
from plant_detector.apex.centre_line import ALONG, MIDDLES, TIP_CURL, Points, bent, resampled
from plant_detector.apex.ends import extended_to_end
from plant_detector.apex.patch import STEM_WIDTH_CELLS, Patch, patch_round
from plant_detector.apex.response_map import PINNED_WEIGHT, SHOOT_RESPONSE, ResponseMap
from plant_detector.apex.ridges import MAX_PATH_POINTS, ridge_height, trace_ridge

MIN_CONTRAST_LEVELS = 6.0
BLUR_KERNEL_CELLS, BLUR_SIGMA_CELLS = (5, 5), 0.9
LOCAL_MEAN_KERNEL_CELLS = (9, 9)
TEXTURE_FLOOR_LEVELS = 0.5

# Arcs between a base and a tip.
ARC_COUNT, ARC_SEED = 900, 0
ARC_SIGMAS_RAD = (1.3, 1.1, 0.25)
"""Of an even bend, a curl at the tip, and a wave."""
MAX_ARC_SIGMA_SCALE = 1.4
MIN_ARC_CHORD_LENGTHS = 0.3
ARC_CHORDS_WIDTHS = (7, 12, 20, 36, 64)
MIN_ARC_WIDTH_PX = 1.5
ARC_MARGIN_WIDTHS = 3
ARC_WIDTH_PENALTY_EXPONENT = 0.2
"""Or a whole rosette would pass for one broad stem."""

# Traces from a base alone.
FRAME_SIDES_WIDTHS = (50, 100, 200, 400)
MIN_TRACE_WIDTH_PX = 2.0
CLEAR_TEXTURE_RATIO = 4
MIN_TRACE_SCORE = 2.5
TRACE_WIDTH_BONUS_EXPONENT = 0.4
"""A broad stem takes fewer steps, and so gathers less score."""

REFINEMENT_PASSES = 3
MIN_REFINED_WIDTH_RATIO, MAX_REFINED_WIDTH_RATIO = 0.6, 1.3
END_POINTS = 6
END_SECTION_RADIUS_WIDTHS = 0.5


@dataclass(frozen=True)
class Candidate:
    line: Points
    appearance: Appearance
    score: float


def _arcs() -> Points:
    """Return curves from 0 to 1 of every likely shape, from straight to nearly a full curl."""
    modes = np.array([MIDDLES, TIP_CURL, np.cos(2 * np.pi * MIDDLES)])
    amounts = np.random.default_rng(ARC_SEED).normal(size=(ARC_COUNT, len(modes))) * ARC_SIGMAS_RAD
    amounts *= np.linspace(0, MAX_ARC_SIGMA_SCALE, len(amounts))[:, None]
    curves = bent(ALONG, np.exp(1j * amounts @ modes))
    curves = curves[np.abs(curves[:, -1]) > MIN_ARC_CHORD_LENGTHS]
    return np.asarray(curves / curves[:, -1:])


ARCS = _arcs()
ARC_LENGTHS = np.abs(np.diff(ARCS)).sum(axis=1)


def between(picture: Picture, base: complex, tip: complex) -> Candidate:
    """Return the likeliest stem that joins two points."""
    chord = abs(tip - base)
    lines = base + (tip - base) * ARCS
    aside = 1j * np.gradient(lines, axis=1)
    aside /= np.abs(aside)
    found = []
    for width in sorted({max(MIN_ARC_WIDTH_PX, chord / n) for n in ARC_CHORDS_WIDTHS}):
        margin = chord + ARC_MARGIN_WIDTHS * width
        patch = Patch(picture, np.array([base, tip]), margin, width / STEM_WIDTH_CELLS)
        for colour, channel, texture in _channels(patch):
            ridge = ridge_height(patch, channel, lines, aside * width)
            scores = np.sqrt(np.maximum(ridge, 0) / texture).mean(axis=1) / ARC_LENGTHS
            scores /= width**ARC_WIDTH_PENALTY_EXPONENT
            line = lines[scores.argmax()]
            found.append(Candidate(line, Appearance(colour, width), float(scores.max())))
    return _refined(picture, max(found, key=lambda each: each.score), base, PINNED_WEIGHT)


def from_base(picture: Picture, base: complex) -> Candidate | None:
    """Return the clearest stem that starts at a point, up to where it stops being one."""
    found, side = [], max(picture.size)
    for width in sorted({max(MIN_TRACE_WIDTH_PX, side / n) for n in FRAME_SIDES_WIDTHS}):
        patch = Patch(picture, np.array([base]), MAX_PATH_POINTS * width, width / STEM_WIDTH_CELLS)
        for colour, channel, texture in _channels(patch):
            clear_contrast = max(CLEAR_TEXTURE_RATIO * texture, MIN_CONTRAST_LEVELS)
            path, score = trace_ridge(patch, channel, base, width, clear_contrast)
            if score >= MIN_TRACE_SCORE:
                score *= width**TRACE_WIDTH_BONUS_EXPONENT
                found.append(Candidate(resampled(path), Appearance(colour, width), score))
    if not found:
        return None
    best = _refined(picture, max(found, key=lambda each: each.score), base, tip_weight=0)
    response = _response_to(picture, best)
    clear = response.contrast_on(best.line) >= MIN_CONTRAST_LEVELS
    return replace(best, line=extended_to_end(response, best.line)) if clear else None


def contrast_in(picture: Picture, candidate: Candidate) -> float:
    return _response_to(picture, candidate).contrast_on(candidate.line)


def reaches_its_end(picture: Picture, candidate: Candidate) -> bool:
    """Tell whether there is a shoot along most of a candidate's last quarter."""
    response, line = _response_to(picture, candidate), candidate.line
    radius = END_SECTION_RADIUS_WIDTHS * response.width
    sections = response.patch.cross_sections(response.shoot, line[-END_POINTS:], radius)
    on_shoot = sections.max(axis=1).mean() > SHOOT_RESPONSE
    return on_shoot and response.contrast_on(line) >= MIN_CONTRAST_LEVELS


def _response_to(picture: Picture, candidate: Candidate) -> ResponseMap:
    line, appearance = candidate.line, candidate.appearance
    return ResponseMap(patch_round(picture, line, appearance.width), appearance, line)


def _channels(patch: Patch) -> Iterator[tuple[Points, Image, float]]:
    """Yield each colour worth trying, its channel, and the usual contrast of texture in it."""
    for colour in COLOURS:
        channel = cv2.GaussianBlur(patch.channel(colour), BLUR_KERNEL_CELLS, BLUR_SIGMA_CELLS)
        texture = float(np.abs(channel - cv2.blur(channel, LOCAL_MEAN_KERNEL_CELLS)).mean())
        yield colour, channel, texture + TEXTURE_FLOOR_LEVELS


def _refined(picture: Picture, rough: Candidate, base: complex, tip_weight: float) -> Candidate:
    """Settle a rough candidate on the stem, and measure the stem's own colour and width."""
    line, appearance = rough.line, rough.appearance
    for _ in range(REFINEMENT_PASSES):
        patch = patch_round(picture, line, appearance.width)
        line = ResponseMap(patch, appearance, line).centred(line, base, tip_weight)
        colour = best_colour(patch, line, appearance.width)
        ratio = stem_width(patch, colour, line, appearance.width) / rough.appearance.width
        ratio = min(max(ratio, MIN_REFINED_WIDTH_RATIO), MAX_REFINED_WIDTH_RATIO)
        appearance = Appearance(colour, rough.appearance.width * ratio)
    return Candidate(line, appearance, rough.score)
