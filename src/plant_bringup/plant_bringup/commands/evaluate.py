"""growbox evaluate"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import CONTROLLERS, PLANTS, AsJson, RigFile, Seed

if TYPE_CHECKING:
    from plant_sim.evaluation import Figures

# Heading, field, scale and decimals.
COLUMNS = (
    ("F1", "f1", 1, 3),
    ("F2", "f2", 1, 2),
    ("reached (%)", "share_reached", 100, 0),
    ("hold error (mm)", "hold_error_cm", 10, 1),
    ("path error (mm)", "path_error_cm", 10, 1),
    ("untouched (%)", "share_untouched", 100, 0),
)


def evaluate(
    controllers: Annotated[list[str], Argument(metavar="CONTROLLER...", help=f"{CONTROLLERS}.")],
    plant: Annotated[str, Option(metavar="NAME", help=f"{PLANTS}.")] = "bean",
    targets: Annotated[
        Path | None,
        Option(metavar="FILE", help="[default: the paper's; generated for a model]"),
    ] = None,
    episodes: Annotated[int, Option(min=1, max=100_000, metavar="N", help="Plants.")] = 100,
    seed: Seed = 0,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Score controllers on the same simulated plants, beside rule.

    \b
    Examples:
      growbox evaluate controller.json --plant bean
      growbox evaluate a.json b.json --plant model.npz --targets targets.csv --episodes 500
    """
    from plant_core.rig import load_planar_rig
    from plant_core.tasks import read_task
    from plant_sim import evaluation

    task, box = read_task(targets) if targets else None, load_planar_rig(rig)
    loaded = evaluation.beside_rule(controllers, box)
    with terminal.progress("Steering simulated plants", episodes) as show:
        results = evaluation.evaluate(loaded, plant, box, task, episodes, seed, show)
    for name, plants in results.items():
        evaluation.warn_of_faults(name, plants)
    figures = evaluation.figures_of(results)
    if as_json:
        each = {
            name: asdict(figures[name]) | {"plants": [result.row() for result in plants]}
            for name, plants in results.items()
        }
        terminal.print_json({"plant": plant, "episodes": episodes, "controllers": each})
    else:
        print(f"Means and 95% intervals over {episodes} simulated plants ({plant}):")
        print_figures(figures)


def print_figures(results: dict[str, "Figures"]) -> None:
    columns = [c for c in COLUMNS if any(getattr(result, c[1]) for result in results.values())]
    rows = [["controller", *(heading for heading, *_ in columns)]]
    for name, result in results.items():
        cells = [(getattr(result, field), form) for _, field, *form in columns]
        rows.append([name, *(value.text(*form) if value else "-" for value, form in cells)])
    terminal.print_table(rows)
