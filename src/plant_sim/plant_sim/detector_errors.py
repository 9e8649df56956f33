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
    """That of one photo, in standard deviations. The first has none. It is free of branches."""

    noise: Vector = (0.0, 0.0, 0.0)
    lasting: Vector = (0.0, 0.0, 0.0)
    blind_photos: Number = 0.0

    @property
    def sees(self) -> Number:
        return self.blind_photos < 0.5

    def sighted(self, tip: Vector, noise_cm: float) -> Vector:
        errors = zip(tip, self.lasting, self.noise, strict=False)
        return tuple([cm + noise_cm * (lasting + noise) for cm, lasting, noise in errors])

    def after(self, minutes: float, noise_cm: float, chances: Sequence[Number]) -> "DetectorError":
        """Take `DETECTOR_CHANCES` normal draws. A detector without noise loses no tip either."""
        pairs = zip(self.lasting, chances[3:6], strict=True)
        lost = sum([1.0 * (chances[6] > level) for level in DROPOUTS]) * bool(noise_cm)
        return DetectorError(
            tuple(chances[:3]),
            tuple([wandered(error, LASTING_MIN, minutes, chance) for error, chance in pairs]),
            where(self.sees, lost, ramp(self.blind_photos - 1)),
        )
