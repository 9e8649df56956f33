"""A study's report: its figures beside the paper's."""

from pathlib import Path

from plant_core.io.files import write_whole
from plant_evolve.paper.study.summary import Spread, Summary
from plant_report.charts import study_charts
from plant_report.charts.palette import BLUE, ORANGE
from plant_report.pages.page import figure, render

PAPER_HIGHEST = {"f1": 0.92, "f2": 1.0}
PAPER_CONVERGED = {"f1": 200, "f2": 225}
PAPER_RANDOM = {
    "f1": Spread(count=1_327_605, mean=-2.29, deviation=1.22, highest=0.54, over_half=5),
    "f2": Spread(count=1_379_379, mean=0.20, deviation=0.08, highest=0.67, over_half=3),
}


def write_study_report(summary: Summary, out: Path) -> None:
    page = render(
        "study.html",
        summary=summary,
        headline=headline_rows(summary),
        charts=study_charts,
        colours=(BLUE, ORANGE),
    )
    write_whole(out, page)


def headline_rows(summary: Summary) -> list[list[str]]:
    """Return a table of our figures and the paper's, under a row of headings."""
    rows = [["Figure", "Here", "Paper"]]
    for variant in summary.variants:
        name, fitness = variant.name, variant.fitness
        rows += [
            [f"{name}: highest evolved", *map(_percent, (variant.highest, PAPER_HIGHEST[fitness]))],
            [f"{name}: median winner, fresh episodes", _percent(variant.fresh_median), "–"],
            [f"{name}: rule, the same episodes", _percent(variant.rule_median), "–"],
            [
                f"{name}: converged by generation",
                str(variant.converged),
                str(PAPER_CONVERGED[fitness]),
            ],
        ]
    for fitness, ours in summary.random.items():
        both = ours, PAPER_RANDOM[fitness]
        spreads = (f"{_percent(s.mean)} ± {s.deviation * 100:.0f}" for s in both)
        rows += [
            [f"{fitness}: random networks", *spreads],
            [f"{fitness}: best random network", *(_percent(s.highest) for s in both)],
            [f"{fitness}: random over 50%", *(f"{s.over_half:,} of {s.count:,}" for s in both)],
        ]
    return rows


def _percent(share: float) -> str:
    return figure(share, 0, "%", 100)
