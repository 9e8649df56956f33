"""Where a shoot ends, judged from its outline alone, so that the answer cannot drift."""

from dataclasses import dataclass

import numpy as np

from plant_detector.apex.centre_line import (
    SEGMENTS,
    Points,
    end_heading,
    ending_at,
    headings,
    length_of,
    points_at,
)
from plant_detector.apex.response_map import ACROSS, ShootMap

LANES = np.array([[-0.3], [0], [0.3], [-1.2], [1.2]])
"""In stem widths from the middle: three on the stem, and two beside it."""
DISC = np.linspace(-1, 1, 21)[:, None] + 1j * np.linspace(-1, 1, 21)
KINK_RADIANS = 0.6


@dataclass(frozen=True)
class End:
    """Distances are in pixels from a rod's end, straight on. None is out of reach."""

    beyond: float | None
    """To where the shoot ends."""
    bare: bool
    """Whether the way there is stem with nothing on either side, and so no leaf."""
    fork: float | None
    """To where the bare stem meets leaves."""
    paired: bool
    """Whether there are leaves on both sides."""


def end_of(shoot: ShootMap, rod: Points) -> End:
    width, reach = shoot.look.width, _reach(shoot, rod)
    offsets = np.linspace(-2 * reach, reach + width, 64)
    line = points_at(rod, length_of(rod) + offsets)
    lanes = shoot.patch.read(shoot.everything, line + 1j * headings(line) * width * LANES)
    middle, sides = lanes[:3].max(axis=0), lanes[3:].max(axis=0)
    level = 0.55 * float(np.sort(middle[offsets <= 0])[-8:].mean())
    # The hollow of a hook is not the shoot's end, if there is more shoot at the tip.
    held = (middle > level) & (offsets > -0.5 * width) & (offsets <= 0)
    start = int(held.argmax())
    last = start + int((middle - level)[start:].cumsum().argmax())
    leafy = sides > level
    way = (offsets > -1.5 * width) & (offsets <= offsets[last])
    bare = bool(way.any() and leafy[way].mean() < 0.1)
    near = np.abs(offsets[1:]) < max(1.5 * reach, 3 * width)
    forks = offsets[1:][leafy[1:] & ~leafy[:-1] & near]
    fork = float(forks[0]) if len(forks) else None
    paired = bool((lanes[3:, np.abs(offsets) < 3 * width] > level).any(axis=1).all())
    if abs(offsets[last]) > reach:
        return End(None, bare, fork, paired)
    part = (middle[last] - level) / max(middle[last] - middle[last + 1], 1e-6)
    return End(float(offsets[last] + part * (offsets[1] - offsets[0])), bare, fork, paired)


def correction(shoot: ShootMap, rod: Points, first: End) -> complex:
    """Return a small step toward the place that the first tip had in the outline.

    Matching the head is exact from frame to frame, but drifts. The outline misleads for a few
    frames when a leaf swings by, but never drifts. Small steps keep the best of each.
    """
    heading = end_heading(rod)
    if crown := _crown(shoot, rod, 3 * shoot.look.width):
        aside = 0.3 * (crown - rod[-1])
    elif middle := _middle_of_point(shoot, rod):
        aside = 0.5 * (middle - rod[-1])
    else:
        on_axis = rod[-3] + end_heading(rod[:-2], 4) * abs(rod[-1] - rod[-3])
        aside = 0.12 * (on_axis - rod[-1])
    return complex(_step_ahead(shoot, rod, first, bool(crown)), (aside / heading).imag) * heading


def runs_on(shoot: ShootMap, rod: Points) -> bool:
    """Tell whether a rod ends in the middle of a stretch of bare stem."""
    steps = np.arange(-2, 4) + 1.5j * np.array([[0], [-1], [1]])
    lanes = shoot.patch.read(shoot.solid, rod[-1] + shoot.look.width * end_heading(rod, 2) * steps)
    return bool(lanes[0].min() > 0.5 > lanes[1:].max())


def completed(shoot: ShootMap, rod: Points) -> Points:
    """Carry a traced stem on to its very end, unless that would be along a leaf."""
    width = shoot.look.width
    crown = _crown(shoot, rod, 3.5 * width) or _crown(shoot, rod, 6 * width)
    if crown and abs(((crown - rod[-1]) / end_heading(rod, 12)).imag) < 2.5 * width:
        rod = ending_at(rod, crown)
    ahead = min(end_of(shoot, rod).beyond or 0.0, width if crown else 0.0)
    return ending_at(rod, rod[-1] + ahead * end_heading(rod))


def _step_ahead(shoot: ShootMap, rod: Points, first: End, crowned: bool) -> float:
    """Return pixels to move along the stem: a share of the error, larger for surer signs."""
    end = end_of(shoot, rod)
    # Where the tip began between two leaves, as on a sunflower seedling, it must stay there.
    at_node = first.paired and not crowned and (first.fork or 0) > -2.5 * shoot.look.width
    node = first.fork if at_node else None
    turns = np.abs(np.angle((rod[16:] - rod[14:-2]) / (rod[14:-2] - rod[11:-5])))
    if node is not None and turns.max() > KINK_RADIANS:  # The rod has turned into a leaf.
        return -0.3 * float(abs(rod[-1] - rod[14 + turns.argmax()]))
    to_fork = 0.0 if node is None or end.fork is None else end.fork - node
    if to_fork < 0:  # Drooping leaves put the fork a little too far in.
        to_fork = min(to_fork + 0.8 * shoot.look.width, 0)
    if end.beyond is None:
        grown_past = end.bare and (first.beyond is not None or not first.bare)
        return 0.2 * _reach(shoot, rod) if grown_past else 0.2 * to_fork
    to_end = end.beyond - (first.beyond or 0.0)
    if max(to_end, end.beyond) < -0.3 * shoot.look.width:  # The tip is in thin air.
        return 0.5 * max(to_end, end.beyond)
    # A leaf can put the end much too far out, so only bare stem or a fork draws the tip out.
    return 0.2 * to_end if end.bare else min(0.1 * to_end, 0.2 * to_fork)


def _reach(shoot: ShootMap, rod: Points) -> float:
    return max(0.15 * length_of(rod), 2 * shoot.look.width)


def _middle_of_point(shoot: ShootMap, rod: Points) -> complex | None:
    """Return the stem's middle just behind the tip, if it stands clear of any leaf there."""
    across = rod[-1] + shoot.look.width * end_heading(rod, 2) * (1.3j * ACROSS - 0.5)
    section = shoot.patch.read(shoot.solid, across)
    peak = int(section.argmax())
    low = np.flatnonzero(section < 0.4 * section[peak])
    if section[peak] < 0.5 or not (low < peak).any() or not (low > peak).any():
        return None
    run = np.s_[low[low < peak][-1] : low[low > peak][0] + 1]
    return complex(across[run] @ section[run] / section[run].sum())


def _crown(shoot: ShootMap, rod: Points, reach: float) -> complex | None:
    """Return the foremost point of a hook or bud, or None if leaves reach out past it."""
    segments = round(8 * shoot.look.width / length_of(rod) * SEGMENTS)
    points = rod[-1] + reach * end_heading(rod, min(max(segments, 3), 12)) * DISC
    solid = shoot.patch.read(shoot.solid, points) * (np.abs(DISC) <= 1)
    rows = np.flatnonzero(solid.max(axis=1) > 0.6)
    if not len(rows):
        return None
    cap = np.s_[max(rows[-1] - 1, 0) : rows[-1] + 1]
    mass = np.maximum(solid[cap] - 0.5, 0)
    if np.abs(DISC[cap][mass > 0]).max() > 0.9:
        return None
    return complex((points[cap] * mass).sum() / mass.sum())
