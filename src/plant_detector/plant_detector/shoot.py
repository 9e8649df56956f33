"""One shoot, carried from frame to frame as a rod with a head."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from plant_core.frames import Picture
from plant_detector.head import Head
from plant_detector.rod import (
    ALONG,
    MIDDLES,
    Points,
    bent,
    ending_at,
    headings,
    length_of,
    points_at,
    rod_along,
)
from plant_detector.shoot_map import GREY, Look, Patch, ShootMap, cell_for

SUPPORT = ALONG / ALONG.sum()
"""Leaves and pots hide the base, so the upper stem says most about a rod."""
RIVALS = 3


def _bends() -> Points:
    """Return ways to bend in one step, mostly slight: a lean, an arc, and a curl at the tip."""
    modes = np.array([np.ones_like(MIDDLES), MIDDLES, MIDDLES**4])
    amounts = np.random.default_rng(0).normal(size=(300, 3)) * (0.25, 0.55, 0.5)
    amounts *= np.linspace(0, 1.3, len(amounts))[:, None]
    return np.exp(1j * np.vstack([amounts, -amounts]) @ modes).astype(np.complex64)


BENDS = _bends()
BEND_SIZES = np.sqrt((np.angle(BENDS) ** 2).mean(axis=1))


@dataclass(frozen=True)
class Sighting:
    map: ShootMap
    rod: Points
    support: float
    """How much of the rod lies on stem, as a share of what is usual for this shoot."""
    likeness: float
    merit: float


class Shoot:
    def __init__(self, picture: Picture, rod: Points, look: Look, *, at_tip: bool) -> None:
        """Start from a rod that ends `at_tip`, or else only where the bare stem does."""
        self.rod, self.look = rod, look
        shoot = ShootMap(self._patch(picture, rod), look, rod)
        length = length_of(rod)
        end, _ = _end_of(shoot, rod, max(self._gate, 0 if at_tip else 9 * look.width))
        self._inset = 0.0
        if end is not None and at_tip:
            self._inset = end - length
        elif end is not None:
            self.rod = rod_along(rod, end)
        self._head = Head(shoot, self.rod)
        self._usual_support = max(_support(shoot, self.rod), 0.1)
        self.look = replace(look, prominence=shoot.prominence_on(self.rod))

    def sight(self, picture: Picture, shift: complex, missed: int) -> Sighting:
        """Return the likeliest place of the shoot, however unlikely it is."""
        rod = self.rod + shift
        patch = self._patch(picture, rod)
        best = self._search(ShootMap(patch, self.look, rod), rod, missed)
        if best.support < 0.75 or best.likeness < 0.6:  # The light may have changed colour.
            for colour in (GREY, -GREY):
                shoot = ShootMap(patch, replace(self.look, colour=colour), rod)
                other = self._search(shoot, rod, missed)
                best = other if other.merit > best.merit + 0.1 else best
        return best

    def follow(self, seen: Sighting, base: complex) -> None:
        shoot, look = seen.map, seen.map.look
        rod = shoot.centred(seen.rod, base, tip_weight=2)
        length = length_of(rod)
        end, bare = _end_of(shoot, rod, self._gate)
        if end is not None:
            beyond = end - self._inset - length
            rod = rod_along(rod, length + beyond * (0.3 if beyond < 0 else 0.03 + 0.3 * bare))
        self.rod = rod
        self._head.learn(shoot, rod)
        self._usual_support += 0.1 * (_support(shoot, rod) - self._usual_support)
        colour = shoot.patch.best_colour(rod, look.width)
        width = max(shoot.patch.stem_width(colour, rod, look.width), 1.0)
        self.look = Look(colour, look.width + 0.1 * (width - look.width), shoot.prominence_on(rod))

    @property
    def _gate(self) -> float:
        return max(0.15 * length_of(self.rod), 2 * self.look.width)

    def _patch(self, picture: Picture, rod: Points) -> Patch:
        length, width = length_of(rod), self.look.width
        reach = rod[-1] + 0.25 * length * np.array([1 + 1j, -1 - 1j])
        margin = 0.3 * length + 6 * width
        return Patch(picture, np.append(rod, reach), margin, cell_for(width, length))

    def _search(self, shoot: ShootMap, rod: Points, missed: int) -> Sighting:
        """Bend the rod every way, then ask of the best few whether the head is at their end."""
        length = length_of(rod)
        rods = bent(rod, BENDS)
        blurred = cv2.blur(shoot.stem, (3, 3))
        costs = 0.1 * np.log1p(BEND_SIZES / 0.15) / (1 + 0.3 * missed)
        merits = shoot.patch.read(blurred, rods) @ SUPPORT / self._usual_support - costs
        floor, sightings = merits.max() - 0.25, []
        while len(sightings) < RIVALS and merits.max() > floor:
            index = merits.argmax()
            merits[np.abs(rods[:, -1] - rods[index, -1]) < 0.1 * length] = -np.inf
            rough = shoot.centred(rods[index].astype(complex), rod[0], tip_weight=0.1)
            match = self._head.find(shoot, rough, slack=0.15 * length * (1 + 0.3 * missed))
            found = ending_at(rough, match.tip)
            support = _support(shoot, found) / self._usual_support
            merit = min(support, 1.1) + match.likeness - costs[index]
            sightings.append(Sighting(shoot, found, support, match.likeness, merit))
        return max(sightings, key=lambda seen: seen.merit)


def _support(shoot: ShootMap, rod: Points) -> float:
    return float(shoot.patch.read(shoot.stem, rod) @ SUPPORT)


def _end_of(shoot: ShootMap, rod: Points, gate: float) -> tuple[float | None, float]:
    """Return how far along its line the shoot ends, if near, and how bare it is up to there."""
    length, width = length_of(rod), shoot.look.width
    distances = np.linspace(max(length - 2 * gate, 0), length + gate + width, 64)
    line = points_at(rod, distances)
    lanes = line + 1j * headings(line) * width * np.array([[-0.3], [0], [0.3]])
    solid = shoot.patch.read(shoot.solid, lanes).max(axis=0)
    level = 0.55 * float(np.sort(solid[distances <= length])[-8:].mean())
    last = int((solid - level).cumsum().argmax())
    if distances[last] > length + gate or distances[last] < length - gate:
        return None, 0.0
    part = (solid[last] - level) / max(solid[last] - solid[last + 1], 1e-6)
    end = float(distances[last] + part * (distances[1] - distances[0]))
    ahead = (distances > length - width) & (distances <= max(end, length))
    stem = shoot.patch.read(shoot.stem, lanes).max(axis=0)
    bare = 2 * stem[ahead].sum() / (solid[ahead].sum() + 1e-6) - 1
    return end, float(np.clip(2 * bare - 1, 0, 1))
