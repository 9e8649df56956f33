"""A region of interest, resampled to suit the stem's width."""

import cv2
import numpy as np

from plant_core.io.images import Image, Picture
from plant_detector.apex.centre_line import Points, headings, length_of

STEM_WIDTH_CELLS = 3.0
"""A patch is scaled so that the stem is about this wide..."""
MAX_SHOOT_CELLS = 160
"""...unless the shoot would then be longer than this."""
MIN_CELL_PX = 0.5
MAX_UPSAMPLING = 1.3
"""A frame is decoded at the smallest size that needs enlarging by no more than this."""
MIN_SIDE_PX = 16
"""Of the frame as decoded."""
TIP_SWING_LENGTHS = 0.25
MARGIN_LENGTHS, MARGIN_WIDTHS = 0.3, 6

ACROSS = np.linspace(-1, 1, 17)
"""Where a cross-section is sampled."""
CENTRE = len(ACROSS) // 2


class Patch:
    """A box of a frame at `cell` pixels to the cell, read at points given in frame pixels."""

    def __init__(self, picture: Picture, around: Points, margin: float, cell: float) -> None:
        reduction = 1 << max(0, int(MAX_UPSAMPLING * cell).bit_length() - 1)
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

    def contains(self, points: Points) -> Image:
        cells = (points - self._origin) / self.cell
        rows, columns, _ = self.bgr.shape
        across, down = abs(2 * cells.real / columns - 1), abs(2 * cells.imag / rows - 1)
        return np.asarray(np.maximum(across, down) < 1)

    def cells(self, points: Points) -> Image:
        """Return the nearest cell to each point, to draw with."""
        cells = (points - self._origin) / self.cell
        return np.rint(np.column_stack([cells.real, cells.imag])).astype(np.int32)

    def warped(self, layer: Image, source: "Patch", shift: complex) -> Image:
        """Redraw another patch's layer on this one, after the picture has moved by `shift`."""
        zoom, move = source.cell / self.cell, (source._origin + shift - self._origin) / self.cell
        matrix = np.array([[zoom, 0, move.real], [0, zoom, move.imag]])
        return cv2.warpAffine(layer, matrix, self.bgr.shape[1::-1])

    def cross_sections(self, layer: Image, line: Points, radius: float) -> Image:
        across = line[:, None] + 1j * headings(line)[:, None] * (radius * ACROSS)
        return self.read(layer, across, cv2.BORDER_REPLICATE)


def patch_round(
    picture: Picture, line: Points, width: float, swing: float = TIP_SWING_LENGTHS
) -> Patch:
    """Return the part of a frame that a shoot is in, if its tip moves `swing` of its length."""
    length = length_of(line)
    corners = line[-1] + swing * length * np.array([1 + 1j, -1 - 1j])
    cell = max(width / STEM_WIDTH_CELLS, length / MAX_SHOOT_CELLS, MIN_CELL_PX)
    margin = MARGIN_LENGTHS * length + MARGIN_WIDTHS * width
    return Patch(picture, np.append(line, corners), margin, cell)


def background_of(sections: Image) -> Image:
    """Return each cross-section's level beside the stem: the higher of its two sides' minima."""
    left, right = sections[:, :CENTRE].min(axis=1), sections[:, CENTRE + 1 :].min(axis=1)
    return np.asarray(np.maximum(left, right))


def _span(places: Points, margin: float, size: int) -> slice:
    start = max(0, min(int(places.min() - margin), size - MIN_SIDE_PX))
    return slice(start, max(start + MIN_SIDE_PX, int(places.max() + margin) + 2))
