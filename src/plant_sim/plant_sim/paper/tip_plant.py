"""A plant that is only a tip, moved by the paper's model (its section 2.2.4)."""

from plant_core.geometry import Point, Shares
from plant_core.random_streams import Stream
from plant_model.paper.tip_tables import TipTables


def moved(position: float, mean: float, deviation: float, chance: float, minutes: float) -> float:
    """Return one coordinate after a step (eq. 14-15), given a standard normal draw."""
    return position + (mean + deviation * chance) * minutes


class TipPlant:
    stem_cm = None

    def __init__(self, tables: TipTables, seed: int) -> None:
        self.tip_cm: Point = tables.start_cm
        self._tables = tables
        self._rng = Stream.TIP_PLANT.rng(seed)

    def grow(self, lit: Shares, minutes: float) -> None:
        """Shared light, or none, acts as the two lamps' rates mixed."""
        tables, (x, y) = self._tables, self.tip_cm
        left, right = (lit.get(lamp, 0.0) for lamp in tables.sides)
        mix = (1 + right - left) / 2
        pairs = zip(tables.at(False, x, y), tables.at(True, x, y), strict=True)
        mean_x, mean_y, deviation_x, deviation_y = (a * (1 - mix) + b * mix for a, b in pairs)
        chance_x, chance_y = self._rng.standard_normal(2).tolist()
        x_low, x_high, y_low, y_high = tables.extent_cm
        self.tip_cm = (
            min(max(moved(x, mean_x, deviation_x, chance_x, minutes), x_low), x_high),
            min(max(moved(y, mean_y, deviation_y, chance_y, minutes), y_low), y_high),
        )
