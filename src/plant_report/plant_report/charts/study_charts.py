"""The paper's Figs. 6 to 9, and a drawing of a network."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from plant_controller.paper.network import INPUT_NAMES, INPUTS, OUTPUT, Network
from plant_controller.task.sequence import Attempt
from plant_core.geometry import Floats
from plant_evolve.paper.study.summary import Trajectory, Variant
from plant_report.charts.chart import Area, Axis, Chart, Dots, Line, Mark
from plant_report.charts.palette import BLUE, GREEN, GREY, INK, ORANGE, VERMILLION
from plant_report.charts.scene import plane, target_marks

BOXES = 25
MOST_GENERATIONS = 500
MOST_OUTLIERS = 5


def boxplots(variant: Variant) -> Chart:
    curves = np.array(variant.curves)
    count, floor = curves.shape[1], _floor(variant)
    half = 0.3 * count / min(BOXES, count)
    marks: list[Mark] = []
    for generation in np.unique(np.linspace(1, count, BOXES + 1).round().astype(int)):
        best = curves[:, generation - 1]
        low, median, high = np.quantile(best, [0.25, 0.5, 0.75])
        usual = abs(best - (low + high) / 2) <= 2 * (high - low)
        left, right = generation - half, generation + half
        whisker = [(generation, best[usual].min()), (generation, best[usual].max())]
        box = [(left, low), (right, low), (right, high), (left, high)]
        marks += [
            Line(np.array(whisker), GREY, 1, legend="whiskers, to 1.5 boxes"),
            Area(np.array(box), GREEN, 0.7, "quartiles"),
            Line(np.array([(left, median), (right, median)]), INK, 2, legend="median"),
            Dots(
                np.array([(generation, b) for b in best[~usual & (best > floor)]]).reshape(-1, 2),
                GREY,
                3,
            ),
        ]
    return _fitness_chart("Best fitness over the runs", variant, marks, 2 * half)


def functional_boxplot(variant: Variant) -> Chart:
    """Whole curves are ranked by band depth; the deepest half make the box."""
    curves = np.array(variant.curves)
    ranked = curves[np.argsort(-band_depth(curves), kind="stable")]
    central = ranked[: (len(ranked) + 1) // 2]
    low, high = central.min(axis=0), central.max(axis=0)
    strays = (abs(ranked - (low + high) / 2) > 3.5 * (high - low) + 1e-9).any(axis=1)
    shown = slice(None, None, -(-curves.shape[1] // MOST_GENERATIONS))

    def line(curve: Floats) -> Floats:
        return np.column_stack([np.arange(1, len(curve) + 1), curve])[shown]

    def band(some: Floats) -> Floats:
        return np.vstack([line(some.min(axis=0)), line(some.max(axis=0))[::-1]])

    marks: list[Mark] = [
        Area(band(ranked[~strays]), GREY, 0.3, "whiskers, to 3 boxes"),
        Area(band(central), GREEN, 0.55, "central half"),
    ]
    label = f"outliers ({min(strays.sum(), MOST_OUTLIERS)} of {strays.sum()} drawn)"
    for curve in ranked[strays][-MOST_OUTLIERS:]:
        marks.append(Line(line(curve), VERMILLION, 0.3, legend=label))
    marks.append(Line(line(ranked[0]), INK, 0.8, legend="median run"))
    return _fitness_chart("Functional boxplot", variant, marks, 0)


def band_depth(curves: Floats) -> Floats:
    """Return for each curve how often it lies between two others (modified band depth)."""
    above = np.array([(curves > curve).sum(axis=0) for curve in curves])
    below = np.array([(curves < curve).sum(axis=0) for curve in curves])
    pairs = len(curves) * (len(curves) - 1)
    return np.asarray(1 - (above * (above - 1) + below * (below - 1)).mean(axis=1) / max(pairs, 1))


def trajectory_chart(title: str, trajectory: Trajectory) -> Chart:
    tips = np.array(trajectory.tips_cm)
    steps = np.stack([tips[:-1], tips[1:], np.full_like(tips[1:], np.nan)], axis=1)
    right = np.array(trajectory.right_lit, bool)
    ends = zip(trajectory.targets_cm, trajectory.reached, strict=True)
    attempts = [
        Attempt(number, point, state="reached" if reached else "missed", ended_min=0.0)
        for number, (point, reached) in enumerate(ends)
    ]
    marks: list[Mark] = [
        Line(steps[~right].reshape(-1, 2), BLUE, 0.8, legend="left lamp"),
        Line(steps[right].reshape(-1, 2), ORANGE, 0.8, legend="right lamp"),
        *target_marks(attempts),
    ]
    every = np.vstack([tips, trajectory.targets_cm])
    bottom, top = every[:, 1].min() - 1, every[:, 1].max() + 1
    top += 0.1 * (top - bottom)
    wide = max(abs(every[:, 0]).max() + 1.5, (top - bottom) / 2)
    chart = plane(title, (-wide, wide, bottom, top), marks)
    return replace(chart, note=f"F1 {trajectory.scores.f1:.0%}, F2 {trajectory.scores.f2:.0%}")


def network_layout(network: Network) -> dict[int, tuple[float, float, str]]:
    """Return each neuron's place in a unit square, and its name. Signals flow to the right."""
    hops, front = {OUTPUT: 0}, {OUTPUT}
    while front:
        further = hops[next(iter(front))] + 1
        front = {a for a, b, _ in network.links if b in front and a >= INPUTS and a not in hops}
        hops |= dict.fromkeys(front, further)
    deepest = max(hops.values()) + 1
    columns: dict[int, list[int]] = defaultdict(list, {deepest: list(range(INPUTS))})
    for neuron in sorted({end for link in network.links for end in link[:2] if end >= INPUTS}):
        columns[hops.get(neuron, deepest - 1)].append(neuron)
    names = dict(enumerate([*INPUT_NAMES, "right lamp"]))
    return {
        neuron: (
            1 - hop / deepest,
            (row + 0.5 + _stagger(hop, deepest)) / len(column),
            names.get(neuron, ""),
        )
        for hop, column in columns.items()
        for row, neuron in enumerate(column)
    }


def _stagger(hop: int, deepest: int) -> float:
    """Keep hidden neurons off the links that pass them."""
    return 0.0 if hop in (0, deepest) else 0.3 * (-1) ** hop


def _floor(variant: Variant) -> float:
    """The first generations' F1 can lie far below everything else; it may leave the plot."""
    return min(0.0, float(np.quantile(variant.curves, 0.005))) - 0.02


def _fitness_chart(title: str, variant: Variant, marks: list[Mark], margin: float) -> Chart:
    generations = Axis("generation", -margin, len(variant.curves[0]) + max(margin, 1))
    rule = [(generations.low, variant.rule_median), (generations.high, variant.rule_median)]
    marks.append(Line(np.array(rule), BLUE, 1.2, dashed=True, legend="rule"))
    return Chart(
        title, generations, Axis(variant.fitness.upper(), _floor(variant), 1.03), marks, 260
    )
