"""growbox evolve"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import AsJson, RigFile, Seed


def evolve(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A model from growbox fit; or adaptive or pid, to tune them anew.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The controller.")] = Path("controller.json"),
    fitness: Annotated[
        Literal["f1", "f2"], Option(help="f1 rewards progress, and f2 the targets reached.")
    ] = "f1",
    generations: Annotated[
        int | None,
        Option(
            min=1,
            max=20_000,
            metavar="N",
            help="[default: 16; 500 for the paper's method, and 400 for adaptive or pid]",
        ),
    ] = None,
    method: Annotated[
        Literal["memory", "paper"] | None,
        Option(help="paper: NEAT on the paper's model. [default: memory, which tunes adaptive]"),
    ] = None,
    seed: Seed = 0,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a controller on a fitted model.

    It starts from adaptive, and keeps a new tuning only if that is better on fresh plants.
    If it is interrupted, the same command carries on, and gives the same controller.

    \b
    Examples:
      growbox evolve model.npz --out controller.json
      growbox evolve model.npz --method paper --fitness f2 --generations 2000 --seed 3
    """
    from plant_core.io.files import check_output
    from plant_core.rig import load_planar_rig
    from plant_evolve.evolution import TUNABLE, Evolution

    check_output(out, Path(model), rig)
    evolution = Evolution(
        model,
        fitness=fitness,
        generations=generations,
        seed=seed,
        method=method,
        rig=load_planar_rig(rig),
    )
    with terminal.progress("Evolving", evolution.generations) as show:
        origin = evolution.run(out, show).origin
    if origin.score < origin.rule_score - 0.01:
        terminal.note("rule does better on this model; steer with rule, or fit more tracks")
    if as_json:
        terminal.print_json({"controller": str(out), **origin.model_dump(exclude={"best", "mean"})})
        return
    print(f"{origin.generations} generations, {origin.steps:,} plant steps.")
    print(
        f"Fitness ({origin.fitness}) on fresh plants: {origin.score:.3f}; "
        f"rule scores {origin.rule_score:.3f}."
    )
    if origin.start_score == origin.score:
        print("No tuning was clearly better than the one it started from, so that one is kept.")
    elif origin.start_score is not None:
        print(f"The tuning that it started from scores {origin.start_score:.3f}.")
    plant = "reed" if model in TUNABLE else model
    print(f"{out}: try it with growbox evaluate {out} --plant {plant}")
