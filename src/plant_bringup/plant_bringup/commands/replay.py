"""growbox replay"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plant_bringup.commands.options import CONTROLLERS, AsJson, check_positive
from plant_bringup.commands.run import Namespace, Record, RunOut, Speed

AS_RECORDED = "[default: as recorded]"


def replay(
    bag: Annotated[
        Path, Argument(metavar="BAG", help="A bag's folder or file, MCAP or sqlite3, or its run.")
    ],
    out: RunOut,
    controller: Annotated[
        str | None, Option(metavar="NAME", help=f"{CONTROLLERS}. {AS_RECORDED}")
    ] = None,
    targets: Annotated[
        Path | None, Option(metavar="FILE", help=f"Targets file. {AS_RECORDED}")
    ] = None,
    rig: Annotated[
        Path | None, Option(metavar="FILE", help=f"Rig file, for the detector. {AS_RECORDED}")
    ] = None,
    topic: Annotated[
        str,
        Option(
            metavar="NAME",
            help="What to play; plant/stem skips the detector. [default: photos, or else tips]",
        ),
    ] = "",
    speed: Speed = None,
    record: Record = False,
    namespace: Namespace = "",
    as_json: AsJson = False,
) -> None:
    """Play a bag through the detector and controller, to try new settings. No lamp is driven.

    \b
    Examples:
      growbox replay runs/bean1/bag --out runs/bean1_again
      growbox replay rosbag2_2026_05_04 --rig rig.yaml --controller new.json --out runs/what_if
    """
    from plant_bringup.run.isolation import require_ros

    require_ros()
    from plant_bringup.bags.playlist import Replay, resolve_replay
    from plant_bringup.commands.run_terminal import run_in_terminal

    check_positive("--speed", speed)
    setup, steps = resolve_replay(Replay(bag, topic, rig, controller, targets, speed, record))
    run_in_terminal(out, setup, namespace, as_json, steps)
