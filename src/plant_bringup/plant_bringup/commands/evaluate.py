"""growbox evaluate"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import CONTROLLERS, PLANTS, AsJson, RigFile, Seed
from plant_core.errors import GrowboxError

if TYPE_CHECKING:
    from plant_sim.evaluation import Figures

# Heading, field, scale and decimals.
COLUMNS = (
    ("F1", "f1", 1, 3),
    ("F2", "f2", 1, 2),
    ("reached (%)", "share_reached", 100, 0),
    ("reachable (%)", "share_reachable", 100, 0),
    ("hold error (mm)", "hold_error_cm", 10, 1),
    ("path error (mm)", "path_error_cm", 10, 1),
    ("untouched (%)", "share_untouched", 100, 0),
)


def evaluate(
    controllers: Annotated[
        list[str] | None,
        Argument(metavar="CONTROLLER...", help=f"{CONTROLLERS}. [default: adaptive]"),
    ] = None,
    plant: Annotated[str, Option(metavar="NAME", help=f"{PLANTS}.")] = "bean",
    targets: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="[default: the paper's for a bean or your own plant; else generated]",
        ),
    ] = None,
    generate_targets: Annotated[
        bool, Option("--generate-targets", help="Give each plant its own, to suit its kind.")
    ] = False,
    episodes: Annotated[int, Option(min=1, max=100_000, metavar="N", help="Plants.")] = 100,
    seed: Seed = 0,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Score controllers on the same simulated plants, beside pid and rule.

    \b
    Examples:
      growbox evaluate adaptive --plant sunflower
      growbox evaluate a.json b.json --plant model.npz --targets targets.csv --episodes 500
    """
    from plant_controller.registry import DEFAULT
    from plant_core.rig import load_planar_rig
    from plant_core.tasks import read_task
    from plant_sim import evaluation
    from plant_sim.plants.registry import plants_named, usual_task

    task, box = read_task(targets) if targets else None, load_planar_rig(rig)
    loaded, grown = (
        evaluation.beside_baselines(controllers or [DEFAULT], box),
        plants_named(plant, box),
    )
    task_of = grown.task if generate_targets else usual_task(plant, grown)
    if task_of is None or (task and generate_targets):
        raise GrowboxError("--generate-targets needs a built-in plant or a model, and no --targets")
    seeds = evaluation.unseen_seeds(seed, episodes)
    with terminal.progress("Steering simulated plants", episodes) as show:
        results = evaluation.evaluate(loaded, grown, box, lambda s: task or task_of(s), seeds, show)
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
