"""Ridge tracing: a beam search out from the base, one stem's width at each step."""

import cv2
import numpy as np

from plant_core.io.images import Image
from plant_detector.apex.centre_line import Points, turn_angles
from plant_detector.apex.patch import Patch

BEAM_SIZE = 40
MIN_PATH_POINTS, MAX_PATH_POINTS = 4, 150
START_LEANS_RAD = np.linspace(-2, 2, 21)
START_ASIDE_WIDTHS = 0.7
TURNS_RAD = np.linspace(-0.24, 0.24, 5)

# In score, which a path gathers step by step.
MAX_RIDGE_SCORE = 2
HALF_SCORE_CONTRASTS = 2
"""A ridge of so many times the clear contrast scores half the most."""
STEP_COST = 0.6
LEAN_COST_PER_SQUARE_RAD = 0.8
"""A shoot more likely leaves the soil upward than sideways."""
TURN_COST_PER_SQUARE_RAD = 6
START_ASIDE_COST = 0.3
OUTSIDE_COST = 2
WIDE_RIDGE_RADIUS_WIDTHS, MAX_WIDE_RIDGE_SCORE = 3, 0.15
"""A bud, or a leaf in front of the stem, is a wider ridge, and worth less."""
STOP_SCORE_DROP = 4
MAX_GAP_COST = 0.1
"""For one step, in a finished path's score."""
ROOT_STEPS = 5
"""Most of these must be on a ridge, or else it is the pot's rim, reached across bare soil."""

KINK_RAD = 0.5
KINK_CHORD_STEPS = 3


def ridge_height(patch: Patch, channel: Image, points: Points, aside: Points) -> Image:
    """Return how far points stand above both sides, which an edge does not."""
    places = np.array([points, points + aside, points - aside])
    middle, left, right = patch.read(channel, places, cv2.BORDER_REPLICATE)
    return np.asarray(middle - np.maximum(left, right))


def trace_ridge(
    patch: Patch, channel: Image, base: complex, width: float, clear_contrast: float
) -> tuple[Points, float]:
    """Return the best path from the base, and its score."""

    def step_scores(points: Points, aside: Points) -> Image:
        ridge = np.maximum(ridge_height(patch, channel, points, aside), 0)
        half = HALF_SCORE_CONTRASTS * clear_contrast
        return np.asarray(MAX_RIDGE_SCORE * ridge / (ridge + half) - STEP_COST)

    leans, sides = (grid.ravel() for grid in np.meshgrid(START_LEANS_RAD, (-1, 0, 1)))
    heading = -1j * np.exp(1j * leans)
    paths = (base + 1j * START_ASIDE_WIDTHS * width * sides * heading)[:, None]
    scores = -LEAN_COST_PER_SQUARE_RAD * leans**2 - START_ASIDE_COST * sides**2
    path, best = paths[0], 0.0
    while paths.shape[1] < MAX_PATH_POINTS and scores.max() > best - STOP_SCORE_DROP:
        turned = heading[:, None] * np.exp(1j * TURNS_RAD)
        ahead = paths[:, -1:] + width * turned
        asides = np.array([turned, WIDE_RIDGE_RADIUS_WIDTHS * turned]) * 1j * width
        thin, wide = step_scores(np.array([ahead, ahead]), asides)
        ridges = np.maximum(thin, np.minimum(wide, MAX_WIDE_RIDGE_SCORE))
        steps = ridges - TURN_COST_PER_SQUARE_RAD * TURNS_RAD**2
        totals = (scores[:, None] + np.where(patch.contains(ahead), steps, -OUTSIDE_COST)).ravel()
        kept = np.argsort(-totals)[:BEAM_SIZE]
        paths = np.column_stack([paths[kept // len(TURNS_RAD)], ahead.ravel()[kept]])
        heading, scores = turned.ravel()[kept], totals[kept]
        if scores[0] > best:
            path, best = paths[0], float(scores[0])
    path = _before_kink(path)
    if len(path) < MIN_PATH_POINTS:
        return path, 0.0
    steps = step_scores(path[1:], 1j * np.diff(path))
    rooted = np.median(steps[:ROOT_STEPS]) > 0
    lean = np.angle(1j * (path[MIN_PATH_POINTS - 1] - path[0]))
    score = np.maximum(steps, -MAX_GAP_COST).sum() - LEAN_COST_PER_SQUARE_RAD * lean**2
    return path, float(score) if rooted else 0.0


def _before_kink(path: Points) -> Points:
    """A stem bends gradually, so a sharp turn is the start of a leaf or the top of a hook."""
    turns = turn_angles(path, KINK_CHORD_STEPS, KINK_CHORD_STEPS)
    sharp = np.flatnonzero(turns > KINK_RAD)
    if not len(sharp):
        return path
    kink = KINK_CHORD_STEPS + sharp[0] + turns[sharp[0] :][:KINK_CHORD_STEPS].argmax()
    return path[: kink + 1]
