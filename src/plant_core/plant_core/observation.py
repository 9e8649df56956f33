"""What one step showed: from one detector, and as a controller is given it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from plant_core.geometry import Floats, Point, Shares

OK = "ok"
NO_TIP = "no_tip"
NO_PHOTO = "no_photo"
OUTAGE = "outage"
"""A step that stands for a power cut whose length the clock cannot tell yet."""
WITHOUT_PHOTO = (NO_PHOTO, OUTAGE)
JUMPED = "jumped"
"""The detector gave a tip where the shoot cannot have got to."""


@dataclass(frozen=True)
class Sighting:
    """`status` is `ok`, or why there is no tip."""

    stamp_ns: int
    status: str
    tip_cm: Point | None = None
    stem_cm: Floats | None = None
    base_px: Point | None = None
    """Where the photo shows the stem base, which a bump of the camera moves."""


class SeenPlant(NamedTuple):
    status: str
    """`ok`, or why there is no tip."""
    tip_cm: Point | None = None
    stem_cm: Floats | None = None
    """Ten points from base to tip, where the detector gives them."""
    refused_cm: Point | None = None
    """Where the detector put a tip that is not believed."""


class Observation(NamedTuple):
    time_min: float
    plants: tuple[SeenPlant, ...]
    """In the rig's order."""
    lit: Shares | None = None
    """What really shone in the step that has just ended, if that is known."""

    @classmethod
    def of_tip(
        cls,
        time_min: float,
        tip_cm: Point | None,
        stem_cm: Floats | None = None,
        lit: Shares | None = None,
    ) -> Self:
        """Return the observation of a rig with one plant."""
        return cls(time_min, (SeenPlant(NO_TIP if tip_cm is None else OK, tip_cm, stem_cm),), lit)

    @property
    def tip_cm(self) -> Point | None:
        """The first plant's."""
        return self.plants[0].tip_cm

    @property
    def stem_cm(self) -> Floats | None:
        """The first plant's."""
        return self.plants[0].stem_cm
