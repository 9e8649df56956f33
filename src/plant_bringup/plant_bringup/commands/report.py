"""growbox report"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plant_bringup.commands.terminal import progress
from plant_core.errors import GrowboxError


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, finished or not.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="[default: RUN/report.html, or comparison.html for several]"),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Model to draw. [default: the run's own]")
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Also save each figure here, as PDF and SVG.")
    ] = None,
) -> None:
    """Write one HTML page on a run, or compare several with confidence intervals.

    \b
    Examples:
      growbox report runs/bean1
      growbox report runs/* --out season.html --figures figures
    """
    from plant_core.runs import RunFolder
    from plant_report import write_report

    out = out or (RunFolder(runs[0]).report_file if len(runs) == 1 else Path("comparison.html"))
    if figures and figures.exists() and not figures.is_dir():
        raise GrowboxError(f"{figures} is a file; give --figures a folder")
    written = write_report(runs, out, model)
    print(out)
    if figures:
        from plant_report.charts.pictures import save_figures

        with progress("Saving figures", None) as show:
            save_figures(written, figures, show)
        print(figures)
