"""What every kind of camera offers."""

from typing import Protocol

import numpy as np

from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.rig import Exposure

# Sensors round to whole lines and gain steps.
EXPOSURE_TOLERANCE = 0.07
AUTOMATIC_FRAMES = 12
"""How many frames automatic exposure gets to find its level."""


class Source(Protocol):
    def grab(self, index: int) -> tuple[Picture, Exposure | None]:
        """Return a frame exposed wholly after this call, and its exposure if that is known.

        `index` is the photo's number in the run. Failures raise GrowboxError.
        """


def check_exposure(wanted: Exposure, got: Exposure) -> None:
    for name, value in wanted.model_dump(exclude_none=True).items():
        actual = getattr(got, name)
        if actual is None or not np.allclose(actual, value, rtol=EXPOSURE_TOLERANCE, atol=0.05):
            raise GrowboxError(
                f"The camera's {name} is {actual}, not the calibrated {value}; "
                "if the camera was changed, run growbox calibrate --exposure"
            )
