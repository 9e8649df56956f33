"""The light that reaches a virtual plant's tip: its dose, colour and direction."""

from collections.abc import Sequence

from plant_core.rig import Rig
from plant_model.arithmetic import Number
from plant_sim.plants.base import Vector

USUAL_DISTANCE_CM = 42.0
"""From the paper's lamps to a young tip. A white lamp that far off gives a dose of 1."""
GREEN_AS_BLUE = 0.1
"""Blue gives a shoot its direction. Green does a little, and red only feeds it."""


class Lighting:
    def __init__(self, rig: Rig) -> None:
        red, green, blue = (level / 255 for level in rig.strips.rgb())
        steering = (blue + GREEN_AS_BLUE * green) / (1 + GREEN_AS_BLUE)
        self._lamps = [
            (lamp.x_cm, lamp.y_cm, lamp.z_cm, abs(lamp.strength) * steering, lamp.strength < 0)
            for lamp in rig.lamps
        ]
        self._feeding = [lamp.brightness * (red + green + blue) / 3 for lamp in rig.lamps]

    def doses(self, tip: Vector, shares: Sequence[Number]) -> list[tuple[Number, Vector]]:
        """Return each lamp's dose of steering light, and the unit vector that it draws along."""
        doses = []
        for (x, y, z, strength, repels), share in zip(self._lamps, shares, strict=True):
            x, y, z = x - tip[0], y - tip[1], z - tip[2]
            # A lamp is no point, so its light stops rising very near it.
            nearness = 1 / (x * x + y * y + z * z + 4.0) ** 0.5
            dose = share * strength * (USUAL_DISTANCE_CM * nearness) ** 2
            level = -nearness if repels else nearness
            doses.append((dose, (x * level, y * nearness, z * level)))
        return doses

    def feeding(self, shares: Sequence[Number]) -> Number:
        """Return all light of any colour: 0 in the dark, and 1 under a white lamp."""
        return sum(share * level for share, level in zip(shares, self._feeding, strict=True))
