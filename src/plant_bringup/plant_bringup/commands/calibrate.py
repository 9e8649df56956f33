"""growbox calibrate"""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import check_positive, parse_point
from plant_core.errors import GrowboxError


def calibrate(
    rig: Annotated[
        Path, Option(metavar="FILE", help="Rig file to write to; made if it is missing.")
    ] = Path("rig.yaml"),
    anchor: Annotated[
        str | None, Option(metavar="X,Y", help="The stem base, in pixels from the top left.")
    ] = None,
    ruler: Annotated[
        tuple[str, str, float] | None,
        Option(metavar="X,Y X,Y CM", help="Two marks on a ruler at the plant, and their distance."),
    ] = None,
    px_per_cm: Annotated[
        float | None, Option(metavar="S", help="The scale, instead of --ruler.")
    ] = None,
    exposure: Annotated[
        bool, Option("--exposure", help="Find the exposure again, after a change to the box.")
    ] = False,
    backgrounds: Annotated[
        bool, Option("--backgrounds", help="The plant is out: photograph the box under each lamp.")
    ] = False,
) -> None:
    """Measure a box's exposure, stem base, scale and backgrounds into its rig file.

    It needs no screen: each call writes a picture with a grid, and says what comes next.

    \b
    Examples:
      growbox calibrate --rig rig.yaml
      growbox calibrate --rig rig.yaml --anchor 1290,1310 --ruler 1500,1300 1500,550 20
      growbox calibrate --rig rig.yaml --backgrounds
    """
    from plant_bringup.box.bench import open_bench
    from plant_bringup.box.calibration import calibrate_box
    from plant_bringup.box.rig_file import EXAMPLE_RIG
    from plant_core.io.files import write_whole
    from plant_core.rig import load_planar_rig

    check_positive("--px-per-cm", px_per_cm)
    if ruler is not None and px_per_cm is not None:
        raise GrowboxError("--ruler and --px-per-cm both set the scale; give one")
    scale = _ruler_scale(*ruler) if ruler else px_per_cm
    anchor_px = parse_point("--anchor", anchor) if anchor else None
    if not rig.exists() and not (anchor or scale or exposure or backgrounds):
        write_whole(rig, EXAMPLE_RIG.read_bytes())
        print(f"Wrote {rig}. Set its camera, strips and flash to match your box, then run again.")
        return
    with open_bench(load_planar_rig(rig)) as bench:
        picture = calibrate_box(
            bench,
            rig,
            anchor_px=anchor_px,
            px_per_cm=scale,
            exposure=exposure,
            backgrounds=backgrounds,
            tell=terminal.note,
        )
    if load_planar_rig(rig).camera.model_fields_set >= {"anchor_px", "px_per_cm"}:
        print(f"In {picture}, the circle must be on the stem base and the axes match your ruler.")
        print(f"Next: growbox doctor --rig {rig}")
    else:
        print(f"In {picture}, read off the stem base and two marks on a ruler beside the plant.")
        print(f"Next: growbox calibrate --rig {rig} --anchor X,Y --ruler X,Y X,Y CM")


def _ruler_scale(first: str, second: str, cm: float) -> float:
    check_positive("--ruler's length", cm)
    pixels = math.dist(parse_point("--ruler", first), parse_point("--ruler", second))
    if pixels < 20:
        raise GrowboxError("--ruler's marks are too close to give a scale; take two far apart")
    return pixels / cm
