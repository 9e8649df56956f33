"""What was learned before the run: the model's maps and the evolution's fitness curve."""

from dataclasses import replace

import numpy as np

from plant_controller.controller_file import Origin
from plant_model.paper.tip_tables import TipTables
from plant_report.charts.chart import Axis, Bitmap, Chart, ColourScale, Line, Mark
from plant_report.charts.palette import BLUE, GREY, INK, RISING, SIGNED, shade
from plant_report.charts.scene import MOST_POINTS, plane

MM_PER_H = 600
LAYERS = ("mean Δx", "mean Δy", "spread of Δx", "spread of Δy")


def model_maps(tables: TipTables) -> dict[str, list[Chart]]:
    """Return the paper's Fig. 5 for each lamp, with one colour scale for both."""
    rates = np.where(tables.covered[..., None], tables.rates * MM_PER_H, np.nan).astype(float)
    maps: dict[str, list[Chart]] = {lamp: [] for lamp in tables.sides}
    for layer in (0, 2, 1, 3):
        # A few wild cells at the edge of the data would wash out the rest.
        most = max(float(np.nanpercentile(abs(rates[..., layer]), 99)), 0.1)
        least, ramp = (-most, SIGNED) if layer < 2 else (0.0, RISING)
        scale = ColourScale(Axis("mm/h", least, most), ramp)
        for side, lamp in enumerate(tables.sides):
            image = shade((rates[side, ..., layer] - least) / (most - least), ramp)
            title = f"{lamp.capitalize()} lamp: {LAYERS[layer]}"
            chart = plane(title, tables.extent_cm, [Bitmap(image, tables.extent_cm)])
            maps[lamp].append(replace(chart, scale=scale))
    return maps


def fitness_chart(origin: Origin) -> Chart:
    stride = len(origin.best) // MOST_POINTS + 1
    best, mean = (
        np.array(list(enumerate(curve, start=1)), float).reshape(-1, 2)[::stride]
        for curve in (origin.best, origin.mean)
    )
    generations = Axis("generation", 0, max(len(origin.best), 5))
    rule = np.array([(generations.low, origin.rule_score), (generations.high, origin.rule_score)])
    marks: list[Mark] = [
        Line(mean, GREY, 1, legend="population mean"),
        Line(best, BLUE, 1.8, legend="best of the generation"),
        Line(rule, INK, 1.2, dashed=True, legend="rule"),
    ]
    # The first generations' means lie far below everything else; they may leave the plot.
    shown = [*best[:, 1].tolist(), *mean[len(mean) // 10 :, 1].tolist(), origin.rule_score]
    fitness = Axis.around("fitness", shown)
    return Chart("Fitness during evolution", generations, fitness, marks, height=220)
