"""What the simulation needs of any plant, virtual or fitted."""

from typing import Protocol

from plant_core.geometry import Floats, Point, Shares


class Plant(Protocol):
    """Made from a seed; the same seed and light always give the same growth."""

    @property
    def tip_cm(self) -> Point: ...

    @property
    def stem_cm(self) -> Floats | None:
        """Ten points from base to tip, or None if this plant is only a tip."""

    def grow(self, lit: Shares, minutes: float) -> None: ...
