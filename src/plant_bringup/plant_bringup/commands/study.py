"""growbox study"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import AsJson, RigFile, Seed
from plant_core.errors import GrowboxError


def study(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from growbox fit.")],
    out: Annotated[Path, Option(metavar="DIR", help="The study's folder.")] = Path("study"),
    sweep: Annotated[
        Path | None, Option(metavar="FILE", help="Settings to try, in every combination.")
    ] = None,
    runs: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="Of each variant. [default: 50]")
    ] = None,
    generations: Annotated[
        int | None, Option(min=1, max=20_000, metavar="N", help="[default: 500]")
    ] = None,
    random_networks: Annotated[
        int | None, Option("--random", min=0, max=10**8, metavar="N", help="[default: 1250000]")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="[default: all cores]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster instead.")
    ] = None,
    seed: Seed = 0,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Repeat the paper's study on a model, or sweep over its settings.

    It evolves networks under F1 and F2, scores random ones, rule and the best possible policy,
    and writes DIR/report.html. If it is interrupted, the same command carries on.

    \b
    Examples:
      growbox study model.npz --out study
      growbox study model.npz --runs 5 --generations 100 --random 10000 --out trial
      growbox study model.npz --sweep sweep.yaml --scheduler tcp://head:8786 --out sweep
    """
    from plant_core.rig import load_planar_rig
    from plant_evolve.paper.study.runner import Study
    from plant_evolve.paper.study.sweeps import read_design
    from plant_report.pages.study_page import headline_rows, write_study_report

    if workers and scheduler:
        raise GrowboxError("--workers counts this machine's cores; leave it out with --scheduler")
    options = {"runs": runs, "generations": generations, "random_networks": random_networks}
    work = Study(model, out, read_design(sweep, options), seed, load_planar_rig(rig).step_min)
    with terminal.progress("Studying", len(work.jobs)) as show:
        summary = work.run(workers, scheduler, show)
    report = out / "report.html"
    write_study_report(summary, report)
    if as_json:
        terminal.print_json({"report": str(report), **summary.figures()})
    else:
        terminal.print_table(headline_rows(summary))
        print(report)
