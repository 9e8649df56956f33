"""HTML from the templates, with users' text escaped and charts as inline SVG."""

import base64
import io
from datetime import UTC, datetime

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from plant_core.geometry import Floats
from plant_report.charts.chart import Chart

# The templates draw in a square of this many units, which the browser stretches to the plot.
UNITS = 4000


def render(template: str, **context: object) -> str:
    return _templates.get_template(template).render(context)


def svg_path(points: Floats, chart: Chart) -> str:
    """Return an SVG path through points, lifting the pen at rows of NaN."""
    drawn = np.isfinite(points.sum(axis=1))
    starts = ~np.concatenate([[False], drawn[:-1]])
    places = (points[drawn] - (chart.x.low, chart.y.high)) / (chart.x.span, -chart.y.span)
    units = (places * UNITS).round().astype(int).tolist()
    pens = np.where(starts[drawn], "M", "L").tolist()
    return "".join(f"{pen}{x} {y}" for pen, (x, y) in zip(pens, units, strict=True))


def image_uri(image: Image.Image) -> str:
    kind = "png" if image.has_transparency_data else "jpeg"
    encoded = io.BytesIO()
    image.save(encoded, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def figure(value: float | None, digits: int = 1, unit: str = "", scale: float = 1) -> str:
    """Return a number for people to read, or a dash where there is none."""
    if value is None:
        return "–"
    return f"{value * scale:z.{digits}f}".replace("-", "−") + unit


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


_templates = Environment(
    loader=PackageLoader("plant_report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["UNITS"] = UNITS
_templates.filters.update(
    svg_path=svg_path,
    image_uri=image_uri,
    figure=figure,
    duration=duration,
    date=lambda stamp_ns: f"{datetime.fromtimestamp(stamp_ns / 1e9, UTC):%Y-%m-%d %H:%M} UTC",
    hours=lambda minutes: figure(minutes, 1, "\xa0h", 1 / 60),
    percent=lambda share: figure(share, 0, "%", 100),
    point=lambda point: f"({figure(point[0])},\xa0{figure(point[1])})",
    kind=lambda mark: type(mark).__name__.lower(),
)
