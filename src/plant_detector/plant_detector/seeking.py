"""Finding a shoot with no history: its colour, width and course are all unknown."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from plant_core.frames import Image, Picture
from plant_detector.rod import ALONG, MIDDLES, Points, bent, length_of, rod_along
from plant_detector.shoot_map import GREEN, GREY, STEM_CELLS, Look, Patch, ShootMap, cell_for

COLOURS = (GREY, -GREY, GREEN)
BEAM = 40
TURNS = np.linspace(-0.24, 0.24, 5)
"""Radians that a traced stem may turn for each of its widths."""
LEAST_CONTRAST = 6.0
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
    for width in sorted({max(1.5, span / n) for n in (4, 8, 16, 32, 64)}):
        patch = Patch(picture, np.array([base, tip]), span + 3 * width, width / STEM_CELLS)
        for colour, channel, clutter in _channels(patch):
            ridge = _ridge(patch, channel, rods, aside * width)
            merits = np.sqrt(np.maximum(ridge, 0) / clutter).mean(axis=1) / ARC_LENGTHS
            finds.append(Find(rods[merits.argmax()], Look(colour, width), float(merits.max())))
    return _measured(picture, max(finds, key=lambda find: find.merit), base, tip_weight=30)


def from_base(picture: Picture, base: complex) -> Find | None:
    """Return the clearest stem that starts at a point, up to where it stops being one."""
    finds = []
    for width in sorted({max(2.0, max(picture.size) / n) for n in (50, 100, 200, 400)}):
        patch = Patch(picture, np.array([base]), 110 * width, width / STEM_CELLS)
        for colour, channel, clutter in _channels(patch):
            line, merit = _trace(patch, channel, base, width, max(4 * clutter, LEAST_CONTRAST))
            if merit >= LEAST_MERIT:
                finds.append(Find(rod_along(line), Look(colour, width), merit * width**0.7))
    if not finds:
        return None
    return _measured(picture, max(finds, key=lambda find: find.merit), base, tip_weight=0)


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
    leans, sides = (grid.ravel() for grid in np.meshgrid(np.linspace(-2, 2, 21), (-1, 0, 1)))
    heading = -1j * np.exp(1j * leans)
    lines = (base + 0.7j * width * sides * heading)[:, None]
    merits = -0.8 * leans**2 - 0.3 * sides**2
    best_line, best = lines[0], 0.0
    while lines.shape[1] < 150 and merits.max() > best - 4:
        turned = heading[:, None] * np.exp(1j * TURNS)
        ahead = lines[:, -1:] + width * turned
        ridge = np.maximum(_ridge(patch, channel, ahead, 1j * width * turned), 0)
        gains = 2 * ridge / (ridge + 2 * clear) - 0.6 - 6 * TURNS**2
        totals = (merits[:, None] + gains).ravel()
        kept = np.argsort(-totals)[:BEAM]
        lines = np.column_stack([lines[kept // len(TURNS)], ahead.ravel()[kept]])
        heading, merits = turned.ravel()[kept], totals[kept]
        if merits[0] > best:
            best_line, best = lines[0], float(merits[0])
    return best_line, best


def _measured(picture: Picture, find: Find, base: complex, tip_weight: float) -> Find:
    """Settle a rough find on the stem, and measure the stem's own colour and width."""
    rod, look = find.rod, find.look
    for _ in range(3):
        length = length_of(rod)
        patch = Patch(picture, rod, 0.5 * length, cell_for(look.width, length))
        rod = ShootMap(patch, look, rod).centred(rod, base, tip_weight)
        colour = patch.best_colour(rod, look.width)
        look = Look(colour, max(patch.stem_width(colour, rod, look.width), 1.0))
    return Find(rod, look, find.merit)
