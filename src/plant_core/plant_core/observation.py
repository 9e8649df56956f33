"""What one frame showed, on its way from the detector to the controller."""

from dataclasses import dataclass

from plant_core.geometry import Floats, Point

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
