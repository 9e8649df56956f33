"""How a simulated detector errs: by noise, by errors that last, and by photos without a tip."""

from collections.abc import Sequence
from typing import NamedTuple

from plant_model.arithmetic import Number, ramp, wandered, where
from plant_sim.plants.base import Vector

DETECTOR_NOISE_CM = 0.05
"""The standard deviation of the noise along each axis, and of the lasting error too."""
DETECTOR_CHANCES = 7
LASTING_MIN = 90.0
DROPOUTS = (2.6, 2.85, 3.05)
"""A standard normal draw above these loses the tip for one, two or three photos."""


class DetectorError(NamedTuple):
    """It is free of branches, and takes `DETECTOR_CHANCES` standard normal draws a photo."""

    lasting: Vector = (0.0, 0.0, 0.0)
    blind_photos: Number = 0.0

    def sighted(self, tip: Vector, noise_cm: float, chances: Sequence[Number]) -> Vector:
        errors = zip(tip, self.lasting, chances, strict=False)
        return tuple([cm + noise_cm * (lasting + noise) for cm, lasting, noise in errors])

    @property
    def sees(self) -> Number:
        return self.blind_photos < 0.5

    def after(self, minutes: float, noise_cm: float, chances: Sequence[Number]) -> "DetectorError":
        """A detector without noise loses no tip either."""
        pairs = zip(self.lasting, chances[3:6], strict=True)
        lost = sum([1.0 * (chances[6] > level) for level in DROPOUTS]) * bool(noise_cm)
        return DetectorError(
            tuple([wandered(error, LASTING_MIN, minutes, chance) for error, chance in pairs]),
            where(self.sees, lost, ramp(self.blind_photos - 1)),
        )
