"""growbox demo"""

from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import AsJson, Seed
from plant_core.errors import GrowboxError

if TYPE_CHECKING:
    from plant_core.runs import RunFolder

BEANS = 6
SCORES = ("f1", "f2", "reached", "targets", "hold_error_cm")


def demo(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new folder. [default: runs/demo, runs/demo-2...]"),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Run the whole method on virtual beans, in about a minute.

    Six beans are photographed and tracked, a model is fitted, and adaptive is evolved on it. It
    then steers a new bean over ROS topics, through targets made to suit, and so do pid and rule.

    \b
    Example:
      growbox demo --out runs/first
    """
    from plant_bringup.run.isolation import require_ros

    require_ros()
    from plant_report import write_report

    out = out or _unused_folder()
    if out.exists() and (not out.is_dir() or any(path.is_file() for path in out.rglob("[!.]*"))):
        raise GrowboxError(f"{out} is not an empty folder; give --out a new one")
    out.mkdir(parents=True, exist_ok=True)
    model, controller, report = out / "model.npz", out / "controller.json", out / "report.html"
    _fit(_grow(out / "tracks", seed), model)
    _evolve(model, controller, seed)
    runs = {
        "evolved": _steer("4/6 Steering a new bean", str(controller), model, out / "run", seed),
        "pid": _steer("5/6 Steering its twin by pid", "pid", model, out / "pid", seed),
        "rule": _steer("6/6 And another by rule", "rule", model, out / "rule", seed),
    }
    write_report([folder.path for folder in runs.values()], report, model)

    summaries = {name: run.summary() for name, run in runs.items()}
    scores = {name: {key: its[key] for key in SCORES} for name, its in summaries.items()}
    if as_json:
        terminal.print_json({**scores, "report": str(report)})
        return
    rows = [["virtual bean", "F1", "F2", "reached", "hold error"]]
    for name, its in scores.items():
        hold = "-" if its["hold_error_cm"] is None else f"{its['hold_error_cm'] * 10:.1f} mm"
        reached = "{reached} of {targets}".format(**its)
        rows.append([name, f"{its['f1']:.3f}", f"{its['f2']:.2f}", reached, hold])
    terminal.print_table(rows)
    print(f"Report: {report}")


def _unused_folder() -> Path:
    folders = (Path("runs", f"demo-{number}" if number > 1 else "demo") for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _grow(folder: Path, seed: int) -> list[Path]:
    from plant_bringup.demo_data import SMALL_RIG, grow_and_track
    from plant_core.system.parallel import cores, in_parallel

    jobs = (
        partial(grow_and_track, seed * BEANS + bean, SMALL_RIG, folder / f"bean{bean + 1}.csv")
        for bean in range(BEANS)
    )
    tracks: list[Path] = []
    with terminal.progress("1/6 Photographing and tracking six beans", BEANS) as show:
        for track in in_parallel(jobs, min(BEANS, cores())):
            tracks.append(track)
            show(len(tracks))
    return tracks


def _fit(tracks: list[Path], out: Path) -> None:
    from plant_bringup.demo_data import SMALL_RIG
    from plant_model.fit.selection import fit_model
    from plant_model.importers.track_files import import_track
    from plant_model.model import save_model

    with terminal.progress("2/6 Fitting a model", 1) as show:
        plants = [import_track(track, SMALL_RIG) for track in tracks]
        model, _ = fit_model(plants, SMALL_RIG, validates=False)
        save_model(out, model)
        show(1)


def _evolve(model: Path, out: Path, seed: int) -> None:
    from plant_evolve.evolution import Evolution

    evolution = Evolution(model, seed=seed)
    with terminal.progress("3/6 Evolving a controller", evolution.generations) as show:
        evolution.run(out, show)


def _steer(label: str, controller: str, model: Path, out: Path, seed: int) -> "RunFolder":
    from plant_bringup.demo_data import SMALL_RIG
    from plant_bringup.run.request import Request
    from plant_bringup.run.runner import run
    from plant_model.model import load_model
    from plant_model.targets import generated_task
    from plant_sim.evaluation import unseen_seeds

    (bean,) = unseen_seeds(seed, 1)
    task = generated_task(load_model(model), seed, SMALL_RIG.duration_h)
    request = Request("sim", out, SMALL_RIG, controller, task, model=model, render=True, seed=bean)
    with terminal.progress(label, None) as show:
        return run(request, show)
