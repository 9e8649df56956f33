"""Part of a frame, redrawn as how much each place looks like the shoot."""

from dataclasses import dataclass

import cv2
import numpy as np

from plant_core.io.images import Image, Picture
from plant_detector.apex.centre_line import Points, headings, length_of, rod_along, smooth_through

COLOURS = np.array([[1 / 3] * 3, [-1 / 3] * 3, [-0.7, 1.0, -0.3]])
"""Mixes of blue, green and red to try on a stem of unknown colour: paler, darker, greener."""
PINNED = 300.0
"""A weight that holds a point of a rod in place."""
STEM_CELLS = 3.0
"""A map is scaled so that the stem is about this many cells wide..."""
LONGEST_CELLS = 160
"""...unless the shoot would then be longer than this."""
THIN, SOLID = 2.2, 9.0
"""In stem widths: the widest thing that counts as stem, and as part of a shoot at all."""
ACROSS = np.linspace(-1, 1, 17)


@dataclass(frozen=True)
class Look:
    """How the stem stands out: in which mix of blue, green and red, and at what width."""

    colour: Points
    width: float
    prominence: float = 0.0
    """Its contrast over that of the whole patch, which a change of exposure leaves alone."""


class Patch:
    """A box of a frame at `cell` pixels to the cell, read at points given in frame pixels."""

    def __init__(self, picture: Picture, around: Points, margin: float, cell: float) -> None:
        reduction = 1 << max(0, int(1.3 * cell).bit_length() - 1)
        image = picture.image(reduction)
        rows, columns = (
            _span(axis / reduction, margin / reduction, size)
            for axis, size in zip((around.imag, around.real), image.shape, strict=False)
        )
        zoom = reduction / cell
        self.bgr = cv2.resize(image[rows, columns], None, fx=zoom, fy=zoom).astype(np.float32)
        self.brightness = sum(cv2.mean(self.bgr)) + 1
        self.cell, self.reduction = cell, reduction
        self._origin = complex(columns.start, rows.start) * reduction + (cell - 1) * (0.5 + 0.5j)

    def channel(self, colour: Points) -> Image:
        return cv2.transform(self.bgr, colour[None])

    def read(self, layer: Image, points: Points, border: int = cv2.BORDER_CONSTANT) -> Image:
        cells = ((points - self._origin) * (1 / self.cell)).astype(np.complex64)
        places = cells.view(np.float32).reshape(-1, points.shape[-1], 2)
        values = cv2.remap(layer, places, np.empty(0), cv2.INTER_LINEAR, borderMode=border)
        return values.reshape(points.shape + layer.shape[2:])

    def holds(self, points: Points) -> Image:
        cells = (points - self._origin) / self.cell
        rows, columns, _ = self.bgr.shape
        across, down = abs(2 * cells.real / columns - 1), abs(2 * cells.imag / rows - 1)
        return np.asarray(np.maximum(across, down) < 1)

    def cells(self, points: Points) -> Image:
        """Return the nearest cell to each point, to draw with."""
        cells = (points - self._origin) / self.cell
        return np.rint(np.column_stack([cells.real, cells.imag])).astype(np.int32)

    def carried(self, layer: Image, source: "Patch", shift: complex) -> Image:
        """Redraw another patch's layer on this one, after the picture has moved by `shift`."""
        zoom, move = source.cell / self.cell, (source._origin + shift - self._origin) / self.cell
        matrix = np.array([[zoom, 0, move.real], [0, zoom, move.imag]])
        return cv2.warpAffine(layer, matrix, self.bgr.shape[1::-1])

    def cross_sections(self, layer: Image, rod: Points, reach: float) -> Image:
        across = rod[:, None] + 1j * headings(rod)[:, None] * (reach * ACROSS)
        return self.read(layer, across, cv2.BORDER_REPLICATE)

    def best_colour(self, rod: Points, width: float) -> Points:
        """Return the mix that best tells the stem from the other detail here (Fisher's)."""
        sections = self.cross_sections(self.bgr, rod[4:], 1.5 * width)
        lift = (sections[:, 8] - (sections[:, 0] + sections[:, -1]) / 2).mean(axis=0)
        sparse = self.bgr[::4, ::4]
        detail = (sparse[1:, 1:] - sparse[:-1, :-1]).reshape(-1, 3)
        spread = detail.T @ detail / max(len(detail), 1)
        colour = np.linalg.solve(spread + (0.05 * spread.trace() + 1) * np.eye(3), lift)
        return np.asarray(colour / (np.abs(colour).sum() + 1e-9))

    def stem_width(self, colour: Points, rod: Points, guess: float) -> float:
        """Return the width at half height, where the stem is bare."""
        sections = self.cross_sections(self.channel(colour), rod[2:-2], 2 * guess)
        left, right = sections[:, :8].min(axis=1), sections[:, 9:].min(axis=1)
        lifted = sections - np.maximum(left, right)[:, None]
        height = lifted[:, 7:10].max(axis=1)
        clear = height > max(0.5 * np.sort(height)[-5], 1e-3)
        if not clear.any():
            return guess
        shares = np.clip(lifted[clear] / height[clear, None] * 2 - 0.5, 0, 1)
        widths = np.sort(shares.sum(axis=1)) * guess / 4
        return float(widths[len(widths) // 3])


class ShootMap:
    """`everything` is about 1 on whatever could be part of a shoot. `solid` is that with the
    clutter dimmed, and `stem` also halves what is as broad as a leaf."""

    def __init__(self, patch: Patch, look: Look, rod: Points, clutter: Image | None = None) -> None:
        self.patch, self.look = patch, look
        cells = look.width / patch.cell
        channel = cv2.GaussianBlur(patch.channel(look.colour), (3, 3), 0.7)
        self._thin, heights = (_narrower_than(channel, w * cells) for w in (THIN, SOLID))
        self._detail = float(cv2.norm(heights) / heights.size**0.5) + 1e-3
        contrast = look.prominence * self._detail or self.contrast_on(rod)
        self.everything = _saturated(heights, contrast)
        self.clutter = np.zeros_like(heights) if clutter is None else clutter
        kept = 1 - 0.7 * self.clutter
        self.solid = self.everything * kept
        self.stem = (self.everything + _saturated(self._thin, contrast)) * (kept / 2)

    def contrast_on(self, rod: Points) -> float:
        heights = self.patch.read(self._thin, rod[2:])
        return max(float(np.sort(heights)[len(heights) * 2 // 3]), 1e-3)

    def prominence_on(self, rod: Points) -> float:
        return self.contrast_on(rod) / self._detail

    def centred(self, rod: Points, base: complex, tip_weight: float) -> Points:
        """Return a rod moved sideways on to the middle of the stem, and smoothed."""
        width, length = self.look.width, length_of(rod)
        reach = max(1.5 * width, 0.04 * length)
        sections = self.patch.cross_sections(self.stem, rod, reach)
        lifted = (sections - sections.min(axis=1, keepdims=True)) * (1 - 0.5 * ACROSS**2)
        mass = lifted**4 + 1e-6
        middles = rod + 1j * headings(rod) * reach * (mass @ ACROSS) / mass.sum(axis=1)
        sides = np.maximum(sections[:, :8].min(axis=1), sections[:, 9:].min(axis=1))
        weights = np.maximum(sections.max(axis=1) - sides, 0.1) ** 2
        for index, point, weight in ((0, base, 0.3), (-1, rod[-1], tip_weight)):
            total = weights[index] + weight
            middles[index] += (point - middles[index]) * weight / total
            weights[index] = total
        stiffness = max(1.0, 24 * width / length)
        return rod_along(smooth_through(middles, weights, stiffness))


def patch_round(picture: Picture, rod: Points, width: float, swing: float = 0.25) -> Patch:
    """Return the part of a frame that a shoot is in, if its tip moves `swing` of its length."""
    length = length_of(rod)
    reach = rod[-1] + swing * length * np.array([1 + 1j, -1 - 1j])
    cell = max(width / STEM_CELLS, length / LONGEST_CELLS, 0.5)
    return Patch(picture, np.append(rod, reach), 0.3 * length + 6 * width, cell)


def _span(places: Points, margin: float, size: int) -> slice:
    start = max(0, min(int(places.min() - margin), size - 16))
    return slice(start, max(start + 16, int(places.max() + margin) + 2))


def _narrower_than(channel: Image, cells: float) -> Image:
    side = max(2, round(cells / 2)) * 2 + 1
    return cv2.morphologyEx(channel, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))


def _saturated(heights: Image, contrast: float) -> Image:
    """Let nothing bright outweigh the stem, yet keep some of the detail in it."""
    squares = heights * heights
    return cv2.divide(squares, squares + 0.2 * contrast**2, scale=1 + 0.2)
