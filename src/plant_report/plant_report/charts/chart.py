"""What a figure shows, said once. `page` turns it into SVG, and `paper` into Matplotlib.

Pages do without Matplotlib, which takes longer to load than a whole report takes to write.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from PIL import Image

from plant_core.geometry import Floats, Point
from plant_report.charts.palette import INK

Extent = tuple[float, float, float, float]
"""Left, right, bottom and top."""


@dataclass(frozen=True)
class Line:
    points: Floats
    """Shape (points, 2). A row of NaN lifts the pen."""
    colour: str = INK
    width: float = 1.5
    dashed: bool = False
    legend: str = ""


@dataclass(frozen=True)
class Area:
    points: Floats
    colour: str
    opacity: float = 1.0
    legend: str = ""


@dataclass(frozen=True)
class Dots:
    points: Floats
    colour: str = INK
    size: float = 7.0
    legend: str = ""


@dataclass(frozen=True)
class Label:
    point: Point
    text: str
    side: Literal["left", "right"] = "right"


@dataclass(frozen=True)
class Bitmap:
    image: Image.Image
    extent: Extent


Mark = Line | Area | Dots | Label | Bitmap


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    names: Sequence[str] = ()
    """For an axis of categories, which stand at 0, 1, 2 and so on."""
    most_ticks: int = 7

    @classmethod
    def around(
        cls, label: str, values: Sequence[float], least_span: float = 0.1, most_ticks: int = 6
    ) -> "Axis":
        low, high = min(values, default=0.0), max(values, default=0.0)
        margin = max(0.06 * (high - low), (least_span - (high - low)) / 2)
        return cls(label, low - margin, high + margin, most_ticks=most_ticks)

    @property
    def span(self) -> float:
        return self.high - self.low

    def fraction(self, value: float) -> float:
        return (value - self.low) / self.span

    def ticks(self) -> dict[float, str]:
        if self.names:
            return dict(enumerate(self.names))
        finest = self.span / self.most_ticks
        power = 10.0 ** math.floor(math.log10(finest))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor > finest)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return {i * step: f"{i * step:g}".replace("-", "−") for i in range(first, last + 1)}


@dataclass(frozen=True)
class ColourScale:
    axis: Axis
    ramp: Sequence[str]


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    height: float | None = None
    """The plot's height in points, whatever its width. None draws both axes to one scale."""
    scale: ColourScale | None = None
    on_photo: bool = False
    note: str = ""
    """Where the data came from. It stays with a figure that is copied elsewhere."""

    @property
    def legend(self) -> list[Line | Area | Dots]:
        named = (mark for mark in self.marks if isinstance(mark, Line | Area | Dots))
        return list({mark.legend: mark for mark in named if mark.legend}.values())
