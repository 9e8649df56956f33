"""Finding a shoot with no history: its colour, width and course are all unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from plant_core.io.images import Image, Picture
from plant_detector.apex.centre_line import ALONG, MIDDLES, Points, bent, length_of, rod_along
from plant_detector.apex.ends import completed
from plant_detector.apex.response_map import (
    COLOURS,
    PINNED,
    STEM_CELLS,
    Look,
    Patch,
    ShootMap,
    patch_round,
)

BEAM = 40
TURNS = np.linspace(-0.24, 0.24, 5)
"""Radians that a traced stem may turn for each of its widths."""
LEAN_COST = 0.8
"""A shoot more likely leaves the soil upward than sideways."""
LONGEST_TRACE = 150
"""In stem widths."""
LEAST_CONTRAST = 6.0
"""In grey levels."""
LEAST_MERIT = 2.5


@dataclass(frozen=True)
class Find:
    rod: Points
    look: Look
    merit: float


def _arcs() -> Points:
    """Return curves from 0 to 1 of every likely shape, from straight to nearly a full curl."""
    modes = np.array([MIDDLES, MIDDLES**4, np.cos(2 * np.pi * MIDDLES)])
    amounts = np.random.default_rng(0).normal(size=(900, 3)) * (1.3, 1.1, 0.25)
    amounts *= np.linspace(0, 1.4, len(amounts))[:, None]
    curves = bent(ALONG, np.exp(1j * amounts @ modes))
    curves = curves[np.abs(curves[:, -1]) > 0.3]
    return np.asarray(curves / curves[:, -1:])


ARCS = _arcs()
ARC_LENGTHS = np.abs(np.diff(ARCS)).sum(axis=1)


def between(picture: Picture, base: complex, tip: complex) -> Find:
    """Return the likeliest stem that joins two points."""
    span = abs(tip - base)
    rods = base + (tip - base) * ARCS
    aside = 1j * np.gradient(rods, axis=1)
    aside /= np.abs(aside)
    finds = []
    for width in sorted({max(1.5, span / n) for n in (7, 12, 20, 36, 64)}):
        patch = Patch(picture, np.array([base, tip]), span + 3 * width, width / STEM_CELLS)
        for colour, channel, clutter in _channels(patch):
            ridge = _ridge(patch, channel, rods, aside * width)
            merits = np.sqrt(np.maximum(ridge, 0) / clutter).mean(axis=1) / ARC_LENGTHS
            merits /= width**0.2  # Or a whole rosette would pass for one broad stem.
            finds.append(Find(rods[merits.argmax()], Look(colour, width), float(merits.max())))
    return _measured(picture, max(finds, key=lambda find: find.merit), base, PINNED)


def from_base(picture: Picture, base: complex) -> Find | None:
    """Return the clearest stem that starts at a point, up to where it stops being one."""
    finds = []
    for width in sorted({max(2.0, max(picture.size) / n) for n in (50, 100, 200, 400)}):
        patch = Patch(picture, np.array([base]), LONGEST_TRACE * width, width / STEM_CELLS)
        for colour, channel, clutter in _channels(patch):
            line, merit = _trace(patch, channel, base, width, max(4 * clutter, LEAST_CONTRAST))
            if merit >= LEAST_MERIT:
                # A broad stem takes fewer steps, and so gathers less merit.
                finds.append(Find(rod_along(line), Look(colour, width), merit * width**0.4))
    if not finds:
        return None
    find = _measured(picture, max(finds, key=lambda find: find.merit), base, tip_weight=0)
    shoot = _map_of(picture, find)
    clear = shoot.contrast_on(find.rod) >= LEAST_CONTRAST
    return replace(find, rod=completed(shoot, find.rod)) if clear else None


def retraced(shoot: ShootMap, base: complex, length: float) -> Points:
    """Return rods along a stem of known look: one of the known length, and one to its end."""
    line, _ = _trace(shoot.patch, shoot.solid, base, shoot.look.width, clear=0.25)
    if len(line) < 4 or length_of(line) < 0.8 * length:
        return np.empty((0, len(ALONG)), complex)
    return np.array([rod_along(line, length), rod_along(line, min(length_of(line), 1.3 * length))])


def contrast_in(picture: Picture, find: Find) -> float:
    return _map_of(picture, find).contrast_on(find.rod)


def reaches_its_end(picture: Picture, find: Find) -> bool:
    """Tell whether there is a shoot along most of a rod's last quarter."""
    shoot = _map_of(picture, find)
    sections = shoot.patch.cross_sections(shoot.solid, find.rod[-6:], 0.5 * find.look.width)
    return sections.max(axis=1).mean() > 0.5 and shoot.contrast_on(find.rod) >= LEAST_CONTRAST


def _map_of(picture: Picture, find: Find) -> ShootMap:
    return ShootMap(patch_round(picture, find.rod, find.look.width), find.look, find.rod)


def _channels(patch: Patch) -> Iterator[tuple[Points, Image, float]]:
    """Yield each colour worth trying, its channel, and the usual contrast of detail in it."""
    for colour in COLOURS:
        channel = cv2.GaussianBlur(patch.channel(colour), (5, 5), 0.9)
        clutter = float(np.abs(channel - cv2.blur(channel, (9, 9))).mean())
        yield colour, channel, clutter + 0.5


def _ridge(patch: Patch, channel: Image, points: Points, aside: Points) -> Image:
    """Return how far points stand above both sides, which an edge does not."""
    places = np.array([points, points + aside, points - aside])
    middle, left, right = patch.read(channel, places, cv2.BORDER_REPLICATE)
    return np.asarray(middle - np.maximum(left, right))


def _trace(
    patch: Patch, channel: Image, base: complex, width: float, clear: float
) -> tuple[Points, float]:
    """Follow the best few lines out from the base, a stem's width at a time (a beam search)."""

    def worth(points: Points, aside: Points) -> Image:
        ridge = np.maximum(_ridge(patch, channel, points, aside), 0)
        return np.asarray(2 * ridge / (ridge + 2 * clear) - 0.6)

    leans, starts = (grid.ravel() for grid in np.meshgrid(np.linspace(-2, 2, 21), (-1, 0, 1)))
    heading = -1j * np.exp(1j * leans)
    lines = (base + 0.7j * width * starts * heading)[:, None]
    merits = -LEAN_COST * leans**2 - 0.3 * starts**2
    line, best = lines[0], 0.0
    while lines.shape[1] < LONGEST_TRACE and merits.max() > best - 4:
        turned = heading[:, None] * np.exp(1j * TURNS)
        ahead = lines[:, -1:] + width * turned
        # A bud, or a leaf in front of the stem, is a wider ridge, and worth less.
        thin, wide = worth(np.array([ahead, ahead]), np.array([turned, 3 * turned]) * 1j * width)
        gains = np.maximum(thin, np.minimum(wide, 0.15)) - 6 * TURNS**2
        totals = (merits[:, None] + np.where(patch.holds(ahead), gains, -2)).ravel()
        kept = np.argsort(-totals)[:BEAM]
        lines = np.column_stack([lines[kept // len(TURNS)], ahead.ravel()[kept]])
        heading, merits = turned.ravel()[kept], totals[kept]
        if merits[0] > best:
            line, best = lines[0], float(merits[0])
    line = _before_kink(line)
    if len(line) < 4:
        return line, 0.0
    worths = worth(line[1:], 1j * np.diff(line))
    rooted = np.median(worths[:5]) > 0  # Or else it is the pot's rim, reached across bare soil.
    lean = np.angle(1j * (line[3] - line[0]))
    return line, float(np.maximum(worths, -0.1).sum() - LEAN_COST * lean**2) if rooted else 0.0


def _before_kink(line: Points) -> Points:
    """A stem bends gradually, so a sharp turn is the start of a leaf or the top of a hook."""
    turns = np.abs(np.angle((line[6:] - line[3:-3]) / (line[3:-3] - line[:-6])))
    sharp = np.flatnonzero(turns > 0.5)
    return line[: 4 + sharp[0] + turns[sharp[0] :][:3].argmax()] if len(sharp) else line


def _measured(picture: Picture, find: Find, base: complex, tip_weight: float) -> Find:
    """Settle a rough find on the stem, and measure the stem's own colour and width."""
    rod, look = find.rod, find.look
    for _ in range(3):
        patch = patch_round(picture, rod, look.width)
        rod = ShootMap(patch, look, rod).centred(rod, base, tip_weight)
        colour = patch.best_colour(rod, look.width)
        ratio = patch.stem_width(colour, rod, look.width) / find.look.width
        look = Look(colour, find.look.width * min(max(ratio, 0.6), 1.3))
    return Find(rod, look, find.merit)
