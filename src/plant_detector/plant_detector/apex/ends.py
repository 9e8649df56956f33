"""Where a shoot ends, judged from its outline alone, so that the answer cannot drift."""

from dataclasses import dataclass

import numpy as np

from plant_detector.apex.centre_line import (
    SEGMENTS,
    TIP_HEADING_SEGMENTS,
    Points,
    end_heading,
    ending_at,
    headings,
    length_of,
    points_at,
)
from plant_detector.apex.response_map import SHOOT_RESPONSE, ResponseMap

SEARCH_RADIUS_LENGTHS, MIN_SEARCH_RADIUS_WIDTHS = 0.15, 2
PROFILE_BEHIND_RADII = 2
PROFILE_SAMPLES = 64
PROFILE_OFFSETS_WIDTHS = np.array([[-0.3], [0], [0.3], [-1.2], [1.2]])
"""From the middle: three profiles on the stem, and two beside it."""
ON_STEM, BESIDE_STEM = np.s_[:3], np.s_[3:]
THRESHOLD_RATIO, PEAK_SAMPLES = 0.55, 8
"""The outline is at this share of the mean of so many of the stem's highest samples."""
TIP_DEPTH_WIDTHS = 0.5
BARE_BEHIND_WIDTHS = 1.5
MAX_BARE_LEAF_SHARE = 0.1
FORK_SEARCH_RADII, MIN_FORK_SEARCH_WIDTHS = 1.5, 3
LEAF_PAIR_SEARCH_WIDTHS = 3

BARE_STEM_STEPS_WIDTHS = np.arange(-2, 4)
BARE_STEM_CLEARANCE_WIDTHS = 1.5

CAP_HEADING_WIDTHS = 8
MIN_CAP_HEADING_SEGMENTS, MAX_CAP_HEADING_SEGMENTS = 3, 12
CAP_RESPONSE = 0.6
MAX_CAP_DISTANCE_RADII = 0.9
NEAR_CAP_RADIUS_WIDTHS, FAR_CAP_RADIUS_WIDTHS = 3.5, 6
MAX_CAP_ASIDE_WIDTHS = 2.5
DISC = np.linspace(-1, 1, 21)[:, None] + 1j * np.linspace(-1, 1, 21)


@dataclass(frozen=True)
class ShootEnd:
    """Distances are in pixels from a centre line's end, straight on. None is out of range."""

    beyond: float | None
    """To where the shoot ends."""
    bare: bool
    """Whether the way there is stem with nothing on either side, and so no leaf."""
    fork: float | None
    """To where the bare stem meets leaves."""
    paired: bool
    """Whether there are leaves on both sides."""


def end_of(response: ResponseMap, line: Points) -> ShootEnd:
    width, radius = response.width, search_radius(response, line)
    offsets = np.linspace(-PROFILE_BEHIND_RADII * radius, radius + width, PROFILE_SAMPLES)
    path = points_at(line, length_of(line) + offsets)
    places = path + 1j * headings(path) * width * PROFILE_OFFSETS_WIDTHS
    profiles = response.patch.read(response.foreground, places)
    middle, sides = profiles[ON_STEM].max(axis=0), profiles[BESIDE_STEM].max(axis=0)
    threshold = THRESHOLD_RATIO * float(np.sort(middle[offsets <= 0])[-PEAK_SAMPLES:].mean())
    # The hollow of a hook is not the shoot's end, if there is more shoot at the tip.
    at_tip = (middle > threshold) & (offsets > -TIP_DEPTH_WIDTHS * width) & (offsets <= 0)
    start = int(at_tip.argmax())
    last = start + int((middle - threshold)[start:].cumsum().argmax())
    leafy = sides > threshold
    way = (offsets > -BARE_BEHIND_WIDTHS * width) & (offsets <= offsets[last])
    bare = bool(way.any() and leafy[way].mean() < MAX_BARE_LEAF_SHARE)
    near = np.abs(offsets[1:]) < max(FORK_SEARCH_RADII * radius, MIN_FORK_SEARCH_WIDTHS * width)
    forks = offsets[1:][leafy[1:] & ~leafy[:-1] & near]
    fork = float(forks[0]) if len(forks) else None
    beside_tip = profiles[BESIDE_STEM, np.abs(offsets) < LEAF_PAIR_SEARCH_WIDTHS * width]
    paired = bool((beside_tip > threshold).any(axis=1).all())
    if abs(offsets[last]) > radius:
        return ShootEnd(None, bare, fork, paired)
    part = (middle[last] - threshold) / max(middle[last] - middle[last + 1], 1e-6)
    return ShootEnd(float(offsets[last] + part * (offsets[1] - offsets[0])), bare, fork, paired)


def search_radius(response: ResponseMap, line: Points) -> float:
    """Return how many pixels from a line's end the shoot's end is looked for."""
    return max(SEARCH_RADIUS_LENGTHS * length_of(line), MIN_SEARCH_RADIUS_WIDTHS * response.width)


def ends_mid_stem(response: ResponseMap, line: Points) -> bool:
    """Tell whether a line ends in the middle of a stretch of bare stem."""
    steps = BARE_STEM_STEPS_WIDTHS + 1j * BARE_STEM_CLEARANCE_WIDTHS * np.array([[0], [-1], [1]])
    places = line[-1] + response.width * end_heading(line, TIP_HEADING_SEGMENTS) * steps
    profiles = response.patch.read(response.shoot, places)
    return bool(profiles[0].min() > SHOOT_RESPONSE > profiles[1:].max())


def extended_to_end(response: ResponseMap, line: Points) -> Points:
    """Carry a traced stem on to its very end, unless that would be along a leaf."""
    width = response.width
    cap = cap_of(response, line, NEAR_CAP_RADIUS_WIDTHS * width)
    cap = cap or cap_of(response, line, FAR_CAP_RADIUS_WIDTHS * width)
    heading = end_heading(line, MAX_CAP_HEADING_SEGMENTS)
    if cap and abs(((cap - line[-1]) / heading).imag) < MAX_CAP_ASIDE_WIDTHS * width:
        line = ending_at(line, cap)
    ahead = min(end_of(response, line).beyond or 0.0, width if cap else 0.0)
    return ending_at(line, line[-1] + ahead * end_heading(line))


def cap_of(response: ResponseMap, line: Points, radius: float) -> complex | None:
    """Return the foremost point of a hook or bud, or None if leaves reach out past it."""
    segments = round(CAP_HEADING_WIDTHS * response.width / length_of(line) * SEGMENTS)
    segments = min(max(segments, MIN_CAP_HEADING_SEGMENTS), MAX_CAP_HEADING_SEGMENTS)
    points = line[-1] + radius * end_heading(line, segments) * DISC
    shoot = response.patch.read(response.shoot, points) * (np.abs(DISC) <= 1)
    rows = np.flatnonzero(shoot.max(axis=1) > CAP_RESPONSE)
    if not len(rows):
        return None
    cap = np.s_[max(rows[-1] - 1, 0) : rows[-1] + 1]
    mass = np.maximum(shoot[cap] - SHOOT_RESPONSE, 0)
    if np.abs(DISC[cap][mass > 0]).max() > MAX_CAP_DISTANCE_RADII:
        return None
    return complex((points[cap] * mass).sum() / mass.sum())
