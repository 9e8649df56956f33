"""Charts as Matplotlib figures at a journal's sizes, with real text and embedded fonts."""

from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.rcsetup import cycler

from plant_core.errors import GrowboxError
from plant_core.io.files import whole_file
from plant_report.charts.chart import Area, Bitmap, Chart, Dots, Label, Line, Mark
from plant_report.charts.palette import INK, SERIES

COLUMN_IN = 89 / 25.4
PAGE_IN = 183 / 25.4
POINTS_PER_PIXEL = 0.6
# Without dates, the same figure is the same file, and no needless earlier copy is kept.
UNDATED = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}


def style() -> AbstractContextManager[None]:
    """Make and save figures inside this."""
    return mpl.rc_context(
        {
            "figure.constrained_layout.use": True,
            "font.size": 7,
            "axes.titlesize": 8,
            "axes.titlelocation": "left",
            "axes.linewidth": 0.6,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": cycler(color=SERIES),
            "xtick.major.width": 0.6,
            "ytick.major.width": 0.6,
            "legend.frameon": False,
            "lines.solid_capstyle": "round",
            "text.parse_math": False,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "svg.hashsalt": "growbox",
            "savefig.dpi": 300,
        }
    )


def save(chart: Chart, *files: Path, width_in: float = COLUMN_IN) -> None:
    """Write a chart to each file, in the format of its suffix."""
    for file in files:
        if file.suffix.lower() not in UNDATED:
            raise GrowboxError(f"{file} is no kind of figure; end its name in .png, .pdf or .svg")
    with style():
        figure = _figure(chart, width_in)
        figure.draw_without_rendering()  # With equal axes, the layout settles on its second pass.
        for file in files:
            with whole_file(file, keep_earlier=True) as partial:
                figure.savefig(partial, metadata=UNDATED[file.suffix.lower()])


def _figure(chart: Chart, width_in: float) -> Figure:
    columns = int(width_in / 1.1)
    legend_in = 0.16 * -(-len(chart.legend) // columns)
    beside_in = 1.1 if chart.scale else 0.5
    to_scale_in = min((width_in - beside_in) * chart.y.span / chart.x.span, 1.6 * width_in)
    plot_in = chart.height / 100 if chart.height else to_scale_in
    figure = Figure(figsize=(width_in, plot_in + 0.45 + 0.13 * bool(chart.note) + legend_in))
    axes = figure.add_subplot()
    for order, mark in enumerate(chart.marks):
        _draw(axes, mark, order / len(chart.marks), chart.on_photo)
    axes.set_aspect("auto" if chart.height else "equal")
    for drawn, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        drawn.set_ticks(list(axis.ticks()), list(axis.ticks().values()))
        drawn.set_label_text(axis.label)
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    axes.set_title(chart.note, color="dimgrey", fontsize=7, pad=3)
    if chart.on_photo:
        axes.set_facecolor("black")
    if chart.scale:
        axis = chart.scale.axis
        colours = LinearSegmentedColormap.from_list("", list(chart.scale.ramp))
        scale = ScalarMappable(Normalize(axis.low, axis.high), colours)
        figure.colorbar(scale, ax=axes, label=axis.label, shrink=0.8)
    if chart.legend:
        handles, names = axes.get_legend_handles_labels()
        unique = dict(zip(names, handles, strict=True))
        figure.legend(unique.values(), unique.keys(), loc="outside lower center", ncols=columns)
    return figure


def _draw(axes: Axes, mark: Mark, zorder: float, on_photo: bool) -> None:
    ink, halo = ("white", "black") if on_photo else ("black", "white")
    match mark:
        case Bitmap():
            axes.imshow(mark.image, extent=mark.extent, zorder=zorder)
        case Label():
            sign, align = (1, "left") if mark.side == "right" else (-1, "right")
            x, y = mark.point
            text = axes.annotate(mark.text, (x, y), (3 * sign, 0), textcoords="offset points")
            text.set(ha=align, va="center", color=ink)
            if on_photo:
                text.set_path_effects([withStroke(linewidth=1.5, foreground=halo)])
        case Line():
            width = mark.width * POINTS_PER_PIXEL
            (line,) = axes.plot(*mark.points.T, "--" if mark.dashed else "-", linewidth=width)
            line.set(color=ink if mark.colour == INK else mark.colour)
            line.set(label=mark.legend, zorder=zorder)
            if on_photo:
                line.set_path_effects([withStroke(linewidth=width + 0.7, foreground=halo)])
        case Dots():
            (dots,) = axes.plot(*mark.points.T, "o", label=mark.legend, zorder=zorder)
            dots.set(markersize=mark.size * POINTS_PER_PIXEL + 0.5, markeredgewidth=0.5)
            dots.set(color=ink if mark.colour == INK else mark.colour, markeredgecolor=halo)
        case Area():
            (area,) = axes.fill(*mark.points.T, label=mark.legend, zorder=zorder, linewidth=0)
            area.set(facecolor=mark.colour, alpha=mark.opacity)
