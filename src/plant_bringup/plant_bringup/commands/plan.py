"""growbox plan"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import PLANTS, AsJson, RigFile, Seed
from plant_core.errors import GrowboxError

if TYPE_CHECKING:
    from plant_sim.reachability import Outlook

MOST_SUGGESTIONS = 6
WORTH_MOVING = 0.05
FEW_PLANTS = 3


def plan(
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="A model from growbox fit.")
    ] = None,
    plant: Annotated[
        str | None, Option(metavar="NAME", help=f"In place of MODEL: {PLANTS}.")
    ] = None,
    controller: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="adaptive, pid, rule, a file from growbox evolve, or your own FILE.py:Class. "
            "[default: adaptive; rule on the paper's model]",
        ),
    ] = None,
    targets: Annotated[
        Path | None, Option(metavar="FILE", help="Targets file. [default: the paper's three]")
    ] = None,
    out: Annotated[
        Path, Option(metavar="FILE", help="The map of what can be reached: .png, .pdf or .svg.")
    ] = Path("reach.png"),
    seed: Seed = 0,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Rate targets on a model before spending a plant.

    Prints each target's chance and arrival time, with a nearby point for an unlikely one, and
    draws a map of what can be reached.

    \b
    Example:
      growbox plan model.npz --targets targets.csv --out reach.png
    """
    from plant_controller.registry import DEFAULT, load_for_simulation
    from plant_controller.run_log import shared_prior
    from plant_core.io.files import check_output
    from plant_core.rig import load_planar_rig
    from plant_core.system.parallel import cores
    from plant_core.tasks import PAPER_TASK, read_task
    from plant_report.charts.pictures import save_reach_map
    from plant_sim.plants.registry import plants_named, usual_task
    from plant_sim.reach_map import Region
    from plant_sim.reachability import HOPELESS, LIKELY, Planner, label

    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise GrowboxError(f"{out} is not a picture's name; end --out in .png, .pdf or .svg")
    if (name := model or plant) is None or (model and plant):
        raise GrowboxError("plan needs one plant to plan on; give either MODEL or --plant")
    check_output(out, Path(name), targets, rig)
    box = load_planar_rig(rig)
    plants = plants_named(name, box)
    fitted = plants.model
    controller = controller or ("rule" if fitted and not fitted.prior else DEFAULT)
    if not (steers := load_for_simulation(controller, box)).steers_to_targets:
        raise GrowboxError(
            f"{controller} does not steer to targets; give adaptive, or a controller file"
        )
    shared_prior(steers, fitted)
    task = (
        read_task(targets) if targets else PAPER_TASK if fitted else usual_task(name, plants)(seed)
    )
    planner = Planner(plants, steers, box, seed, cores())
    seen = Region.of_model(fitted) if fitted else Region.of_plant(plants.make(seed), box)
    with terminal.progress("Mapping what can be reached", 100) as show:
        reach = planner.reach_map(seen, show, len(task.targets))
    with terminal.progress("Rating the targets", len(task.targets)) as show:
        outlooks = planner.outlook(task)
        better: dict[int, Outlook] = {}
        for index in [i for i, o in enumerate(outlooks) if o.chance < LIKELY][:MOST_SUGGESTIONS]:
            nearest = planner.nearest_reachable(task, index, reach)
            if nearest and nearest.chance > max(outlooks[index].chance + WORTH_MOVING, HOPELESS):
                better[index] = nearest
            show(index + 1)
    suggested = [outlook.target.point_cm for outlook in better.values()]
    save_reach_map(
        reach.x_cm,
        reach.y_cm,
        reach.chances,
        task,
        suggested,
        out,
        fitted.coverage if fitted else None,
    )

    if fitted and fitted.prior is None:
        terminal.note(f"{name} knows neither lag nor stem length, so its chances are rough")
    elif fitted and fitted.prior and fitted.prior.lit_plants < FEW_PLANTS:
        count = fitted.prior.lit_plants
        terminal.note(
            f"{name} saw {count} plant{'s' * (count != 1)} answer light, so its chances are broad"
        )
    beyond = [
        bool(fitted and not fitted.coverage.has_seen(target.point_cm)) for target in task.targets
    ]
    for index, target in enumerate(task.targets):
        if beyond[index]:
            terminal.note(
                f"{label(index, target)} lies beyond the tracks, so its chance is a guess"
            )
    ahead = [point for point in task.path_cm if point[1] >= reach.y_cm[0]]
    hardest = min(ahead, key=reach.at, default=None)
    if as_json:
        path = hardest and {"hardest_cm": hardest, "chance": reach.at(hardest)}
        rated = [
            _figures(outlook)
            | {"beyond_data": beyond[i], "nearest": _figures(better[i]) if i in better else None}
            for i, outlook in enumerate(outlooks)
        ]
        terminal.print_json({"targets": rated, "path": path, "map": str(out)})
        return
    rows = [["target (cm)", "chance", "arrives at (8 in 10)", "nearest likelier point"]]
    for i, outlook in enumerate(outlooks):
        cells = f"{outlook.chance:.0%}", _arrival(outlook), _suggestion(better.get(i))
        rows.append([label(i, outlook.target), *cells])
    if outlooks:
        terminal.print_table(rows)
    if hardest:
        print(
            "The path's hardest point, ({:g}, {:g}), has {:.0%}".format(*hardest, reach.at(hardest))
        )
    print(f"Map: {out}")


def _figures(outlook: "Outlook") -> dict[str, object]:
    x, y = outlook.target.point_cm
    return {
        "name": outlook.target.name,
        "x_cm": x,
        "y_cm": y,
        "chance": outlook.chance,
        "arrival_min": outlook.arrival_min,
        "arrival_range_min": outlook.arrival_range_min,
    }


def _arrival(outlook: "Outlook") -> str:
    if outlook.arrival_min is None or outlook.arrival_range_min is None:
        return "-"
    early, late = outlook.arrival_range_min
    return f"{outlook.arrival_min / 60:.0f} h ({early / 60:.0f} to {late / 60:.0f})"


def _suggestion(outlook: "Outlook | None") -> str:
    return (
        "({:g}, {:g}): {:.0%}".format(*outlook.target.point_cm, outlook.chance) if outlook else ""
    )
