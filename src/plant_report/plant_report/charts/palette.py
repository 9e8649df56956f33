"""Colours that colour-blind people can tell apart, on white, on a dark page and on a photo."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from PIL import Image, ImageColor

from plant_core.geometry import Floats
from plant_core.rig import Rig

# After Okabe and Ito. The first two stay far apart for everyone; the rest need a second cue.
BLUE, ORANGE, GREEN = "#2b8ad6", "#e69f00", "#009e73"
PURPLE, VERMILLION, GREY = "#cc79a7", "#d55e00", "#8a9099"
PALE_GREY = "#d8dadd"
INK = "currentColor"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, VERMILLION, GREY)

SHADES = 101
RISING = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
SIGNED = ("#0b4a8b", BLUE, "#dcdcdc", ORANGE, "#8a4a00")
PALE_TO_GREEN = ("#fbfbf4", "#cfe8c9", "#7cc4a4", "#2f9a86")


def lamp_colours(rig: Rig) -> dict[str, str]:
    """Return each lamp's colour: from the left, blue and then orange, as in the model maps."""
    left, *others, right = (lamp.name for lamp in sorted(rig.lamps, key=lambda lamp: lamp.x_cm))
    return {left: BLUE, right: ORANGE, **dict(zip(others, cycle((PURPLE, GREEN, VERMILLION))))}


def shade(fractions: Floats, ramp: Sequence[str]) -> Image.Image:
    """Colour a grid of values from 0 to 1 whose first row is the lowest. NaN is left clear."""
    stops = np.array([ImageColor.getrgb(colour) for colour in ramp], float)
    levels = np.linspace(0, len(ramp) - 1, SHADES)
    colours = np.column_stack([np.interp(levels, range(len(ramp)), part) for part in stops.T])
    shades = np.nan_to_num(fractions.clip(0, 1) * (SHADES - 1), nan=SHADES)
    image = Image.fromarray(shades[::-1].round().astype(np.uint8))
    image.putpalette([*colours.astype(int).ravel().tolist(), 255, 255, 255])
    image.info["transparency"] = SHADES
    return image
