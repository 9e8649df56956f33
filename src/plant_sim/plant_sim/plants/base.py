"""What the simulation needs of any plant: virtual, fitted or the user's own."""

from typing import Protocol

from plant_core.geometry import Floats, Point, Shares


class Plant(Protocol):
    """Made as `Class(seed, rig)`; the same seed and light always give the same growth.

    It need not derive from this. Places count from its own stem base, as those of its rig do.
    """

    @property
    def tip_cm(self) -> Point: ...

    @property
    def stem_cm(self) -> Floats | None:
        """Points from base to tip, or None if this plant is only a tip."""

    def grow(self, lit: Shares, minutes: float) -> None: ...
