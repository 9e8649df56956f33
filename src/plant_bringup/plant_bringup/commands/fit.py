"""growbox fit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from typer import Argument, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import AsJson, RigFile, check_positive, parse_point
from plant_core.errors import GrowboxError

if TYPE_CHECKING:
    from plant_model.fit.validation import Validation

T = TypeVar("T")
FORECASTERS = {
    "memory": "fitted model",
    "built_in": "built-in prior",
    "paper": "paper's model",
    "still": "tip stays put",
}


def fit(
    tracks: Annotated[
        list[Path],
        Argument(metavar="TRACK...", help="Tracks, run folders or other trackers' exports."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The model.")] = Path("model.npz"),
    method: Annotated[
        Literal["memory", "paper"],
        Option(help="memory sharpens the built-in prior; paper fits the paper's tables alone."),
    ] = "memory",
    mirror: Annotated[
        bool | None,
        Option(help="Take left and right to be alike in the paper's tables. [default: for paper]"),
    ] = None,
    lamps: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Lamp log, for a track without lamps.")
    ] = None,
    anchor: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="An export's stem base, in that file's coordinates."),
    ] = None,
    px_per_cm: Annotated[list[float] | None, Option(metavar="S", help="An export's scale.")] = None,
    interval: Annotated[
        list[float] | None, Option(metavar="MIN", help="Minutes between an export's frames.")
    ] = None,
    y_axis: Annotated[
        Literal["up", "down"] | None, Option(help="Which way an export's y points.")
    ] = None,
    marker: Annotated[
        list[str] | None, Option(metavar="NAME", help="Which of an export's markers is the tip.")
    ] = None,
    rig: RigFile = None,
    as_json: AsJson = False,
) -> None:
    """Learn from tracks how the tip answers the lamps.

    Any track helps: steered, short or unlit. Exports of Plant Tracer, ImageJ Manual Tracking,
    DeepLabCut and SLEAP need some of --lamps, --anchor, --px-per-cm, --interval and --marker, each
    given once for all files or once for each.

    \b
    Examples:
      growbox fit bean1.csv bean2.csv runs/bean3 --out model.npz
      growbox fit sleap.csv --lamps lamps.csv --anchor 362,336 --px-per-cm 11 --interval 5
    """
    from plant_core.io.files import check_output
    from plant_core.rig import load_planar_rig
    from plant_model.fit.selection import fit_model, prior_text
    from plant_model.importers.track_files import ImportOptions, import_track
    from plant_model.model import save_model
    from plant_model.paper.tip_fit import coverage_text

    def each(option: str, values: list[T] | None) -> list[T | None]:
        if values and len(values) not in (1, len(tracks)):
            raise GrowboxError(f"{option} comes {len(values)} times; give it once, or once a track")
        return [values[i % len(values)] if values else None for i in range(len(tracks))]

    check_output(out, *tracks, *(lamps or ()), rig)
    for option, values in (("--px-per-cm", px_per_cm), ("--interval", interval)):
        for value in values or ():
            check_positive(option, value)
    box = load_planar_rig(rig)
    known = map(
        ImportOptions,
        each("--lamps", lamps),
        each("--anchor", [parse_point("--anchor", text) for text in anchor or ()]),
        each("--px-per-cm", px_per_cm),
        each("--interval", interval),
        [None if y_axis is None else y_axis == "up"] * len(tracks),
        each("--marker", marker),
    )
    plants = [import_track(path, box, told) for path, told in zip(tracks, known, strict=True)]
    model, validation = fit_model(plants, box, memory=method == "memory", mirror=mirror)
    save_model(out, model)

    coverage = (
        prior_text(model.prior) if model.prior else model.tables and coverage_text(model.tables)
    )
    if as_json:
        figures = {"model": str(out), "method": method, "coverage": coverage}
        errors = {"forecast_error_cm": validation.errors_cm} if validation else {}
        terminal.print_json(figures | errors)
        return
    print(coverage)
    if validation:
        _print_validation(validation)
    print(f"{out}: the {FORECASTERS[method]}")


def _print_validation(validation: "Validation") -> None:
    rows = [["Forecast error (mm)", "30 min", "2 h", "6 h"]]
    for name, label in FORECASTERS.items():
        errors = validation.errors_cm[name].values()
        rows.append([label, *("-" if cm is None else f"{cm * 10:.1f}" for cm in errors)])
    print()
    terminal.print_table(rows)
    print(f"Held out: {validation.held_out}\n")
