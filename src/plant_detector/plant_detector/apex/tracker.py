"""One shoot, carried from frame to frame as a rod with a head."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from plant_core.io.images import Picture
from plant_detector.apex.candidates import retraced
from plant_detector.apex.centre_line import (
    ALONG,
    MIDDLES,
    Points,
    bent,
    end_heading,
    ending_at,
    headings,
    length_of,
)
from plant_detector.apex.clutter import Clutter
from plant_detector.apex.ends import correction, end_of, runs_on
from plant_detector.apex.head import Head
from plant_detector.apex.response_map import COLOURS, PINNED, Look, ShootMap, patch_round

SUPPORT = ALONG / ALONG.sum()
"""Leaves and pots hide the base, so the upper stem says most about a rod."""
RIVALS = 4
CERTAIN = 1.8
CONVINCING = 1.3
"""Below this merit, other colours of light and far larger bends are tried."""


def _bends() -> Points:
    """Return ways to bend in one step, mostly slight: a lean, an arc, and a curl at the tip."""
    modes = np.array([np.ones_like(MIDDLES), MIDDLES, MIDDLES**4])
    amounts = np.random.default_rng(0).normal(size=(300, 3)) * (0.25, 0.55, 0.5)
    amounts *= np.linspace(0, 1.3, len(amounts))[:, None]
    return np.asarray(np.exp(1j * np.vstack([amounts, -amounts]) @ modes), np.complex64)


BENDS = _bends()
LEAPS = np.vstack([BENDS**2, BENDS[::-1] * BENDS[:, ::-1], BENDS**3])


@dataclass(frozen=True)
class Sighting:
    map: ShootMap
    rod: Points
    evidence: float
    """Up to 1 for lying on a stem and 1 for a like head, less a cost for gaps in the stem."""
    merit: float
    """The evidence, less a cost for having moved or curled far."""


class Shoot:
    def __init__(self, picture: Picture, rod: Points, look: Look) -> None:
        shoot = ShootMap(patch_round(picture, rod, look.width), look, rod)
        self.rod, self.look = rod, replace(look, prominence=shoot.prominence_on(rod))
        self.reduction = shoot.patch.reduction
        self._last_light = shoot.contrast_on(rod), shoot.patch.brightness
        self._first_colour, self._first_end = look.colour, end_of(shoot, rod)
        self._head, self._clutter = Head(shoot, rod), Clutter(shoot)
        self._usual_support = max(_support(shoot, rod), 0.1)
        self._usual_cover = _cover(shoot, rod)
        self._has_end = self._first_end.beyond is not None and not runs_on(shoot, rod)
        self.outgrown_for = 0
        """Frames in a row in which bare stem has gone on past the tip."""

    def sight(self, picture: Picture, shift: complex, missed: int) -> Sighting:
        """Return the likeliest place of the shoot, however unlikely it is."""
        rod, freedom = self.rod + shift, 1 + 0.3 * min(missed, 10)

        def search(colour: Points, bends: Points = BENDS, swing: float = 0.25) -> Sighting:
            patch = patch_round(picture, rod, self.look.width, swing)
            clutter = self._clutter.on(patch, shift)
            shoot = ShootMap(patch, replace(self.look, colour=colour), rod, clutter)
            return self._search(shoot, bent(rod, bends), freedom)

        best = search(self.look.colour)
        if best.merit < 1.7:
            best = self._with_retracing(best, freedom)
        if best.merit >= CONVINCING:
            return best
        others = [*map(search, (self._first_colour, *COLOURS)), search(self.look.colour, LEAPS, 1)]
        other = max(others, key=lambda seen: seen.merit)
        return self._with_retracing(other, freedom) if other.merit > best.merit + 0.1 else best

    def follow(self, seen: Sighting, base: complex) -> None:
        shoot, width = seen.map, self.look.width
        rod = shoot.centred(seen.rod, base, PINNED)
        self.rod = rod = ending_at(rod, rod[-1] + correction(shoot, rod, self._first_end))
        passed = self._has_end and runs_on(shoot, rod)
        self.outgrown_for = self.outgrown_for + 1 if passed else 0
        self.reduction = shoot.patch.reduction
        self._last_light = shoot.contrast_on(rod), shoot.patch.brightness
        self._head.learn(shoot, rod)
        self._clutter.learn(shoot, rod)
        self._usual_cover += 0.2 * (_cover(shoot, rod) - self._usual_cover)
        self._usual_support += 0.1 * (max(_support(shoot, rod), 0.1) - self._usual_support)
        colour = shoot.patch.best_colour(rod, width)
        measured = max(min(shoot.patch.stem_width(colour, rod, width), length_of(rod) / 6), 1.0)
        self.look = Look(colour, width + 0.1 * (measured - width), shoot.prominence_on(rod))

    def could_be(self, picture: Picture, rod: Points, look: Look, shift: complex) -> bool:
        """Tell whether a stem that was traced afresh is this shoot, and not something behind it."""
        patch = patch_round(picture, rod, look.width)
        return bool(
            0.7 < length_of(rod) / length_of(self.rod) < 3
            and 0.6 < look.width / self.look.width < 1.7
            and patch.read(self._clutter.on(patch, shift), rod).mean() < 0.2
        )

    def _with_retracing(self, seen: Sighting, freedom: float) -> Sighting:
        """Bending the old rod misses sharp changes of shape, which tracing the stem follows."""
        rods = retraced(seen.map, seen.rod[0], length_of(self.rod))
        others = (self._search(seen.map, rod[None], freedom) for rod in rods)
        return max((seen, *others), key=lambda sighting: sighting.merit)

    def _search(self, shoot: ShootMap, rods: Points, freedom: float) -> Sighting:
        """Ask of the few rods that lie best on a stem whether the head is at their end."""
        length = length_of(self.rod)
        moves = (
            np.abs((rods[:, ::6] - rods[:, :1]) - (self.rod[::6] - self.rod[0])).max(axis=1)
            / length
        )
        costs = 0.1 / freedom * np.log1p(moves / 0.12)
        supports = shoot.patch.read(cv2.blur(shoot.stem, (3, 3)), rods) @ SUPPORT
        merits = supports / self._usual_support - costs
        floor, apart = merits.max() - 0.25, min(0.1 * length, 3 * shoot.look.width)
        sightings: list[Sighting] = []
        while len(sightings) < RIVALS and merits.max() > floor:
            index = merits.argmax()
            merits[np.abs(rods[:, -1] - rods[index, -1]) <= apart] = -np.inf
            rough = shoot.centred(rods[index].astype(complex), rods[0, 0], tip_weight=0.1)
            tip, likeness = self._head.find(shoot, rough, slack=0.15 * length * freedom)
            found = ending_at(rough, tip)
            lacking = np.maximum(self._usual_cover - 1.5 * _cover(shoot, found), 0)
            gap = float(lacking.sum() / (self._usual_cover.sum() + 1e-6))
            evidence = min(_support(shoot, found) / self._usual_support, 1.05) + likeness
            # A far jump across a gap has most likely landed on a neighbour.
            evidence -= 2 * gap + 30 * max(gap - 0.05, 0) * min(moves[index], 0.5)
            evidence -= self._implausibility(shoot, found)
            merit = evidence - costs[index] - 0.2 * abs(_curl(found) - _curl(self.rod))
            sightings.append(Sighting(shoot, found, evidence, merit))
            if merit > CERTAIN:
                break
        return max(sightings, key=lambda seen: seen.merit)

    def _implausibility(self, shoot: ShootMap, rod: Points) -> float:
        """A shoot does not suddenly shrink, nor fade while the light stays as it was."""
        contrast, brightness = self._last_light
        same_light = 0.75 < shoot.patch.brightness / brightness < 1.33
        faded = same_light and shoot.contrast_on(rod) < 0.35 * contrast
        return 0.7 * faded + 4 * max(0.8 - length_of(rod) / length_of(self.rod), 0)


def _curl(rod: Points) -> complex:
    return end_heading(rod, 2) / end_heading(rod, 10)


def _support(shoot: ShootMap, rod: Points) -> float:
    return float(shoot.patch.read(shoot.stem, rod) @ SUPPORT)


def _cover(shoot: ShootMap, rod: Points) -> Points:
    """Return how surely each point of a rod has some part of a shoot at it."""
    lanes = rod + 1j * headings(rod) * shoot.look.width * np.array([[-0.5], [0], [0.5]])
    return np.asarray(np.minimum(shoot.patch.read(shoot.solid, lanes).max(axis=0), 0.8))
