"""growbox run"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plant_bringup.commands.options import CONTROLLERS, PLANTS, AsJson, RigFile, check_positive
from plant_core.errors import GrowboxError

RunOut = Annotated[Path, Option(metavar="DIR", help="Run folder. An unfinished run is resumed.")]
Namespace = Annotated[str, Option(metavar="NAME", help="ROS namespace for the nodes and topics.")]
Speed = Annotated[
    float | None,
    Option(metavar="N", help="Plant seconds per real second. [default: as fast as possible]"),
]
Record = Annotated[bool, Option("--record", help="Also write a rosbag2 bag, in DIR/bag.")]


class Mode(StrEnum):
    SIM = "sim"
    REAL = "real"


def run(
    mode: Annotated[Mode, Argument(metavar="sim|real", help="A simulation, or the grow box.")],
    out: RunOut,
    controller: Annotated[
        str | None,
        Option(
            metavar="NAME", help=f"{CONTROLLERS}; external for your own node. [default: adaptive]"
        ),
    ] = None,
    plant: Annotated[
        str | None, Option(metavar="NAME", help=f"In a simulation: {PLANTS}. [default: bean]")
    ] = None,
    targets: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Targets file. [default: the paper's three; generated for other plants; "
            "none for alternate]",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="The plant's model, for adaptive, chances and the report."),
    ] = None,
    generate_targets: Annotated[
        bool, Option("--generate-targets", help="Draw targets from the model as the plant grows.")
    ] = False,
    render: Annotated[
        bool, Option("--render", help="Simulate photos for the detector, not only tips.")
    ] = False,
    speed: Speed = None,
    seed: Annotated[
        int | None,
        Option(min=0, max=2**63 - 1, metavar="N", help="Which plant and targets. [default: 0]"),
    ] = None,
    record: Record = False,
    open_network: Annotated[
        bool,
        Option("--open-network", help="Let other machines see the camera and add targets."),
    ] = False,
    rig: RigFile = None,
    namespace: Namespace = "",
    as_json: AsJson = False,
) -> None:
    """Steer a plant through its targets over ROS topics, and write a run folder.

    \b
    Examples:
      growbox run sim --out runs/try
      growbox run sim --render --speed 3000 --record --out runs/to_watch
      growbox run real --rig rig.yaml --controller alternate --out runs/data1
      growbox run real --out runs/data1        (resumes it)
    """
    from plant_bringup.run.isolation import require_ros

    require_ros()
    from plant_bringup.run.request import Request, resolve

    check_positive("--speed", speed)
    if mode is Mode.REAL and (plant or render):
        raise GrowboxError("--plant and --render are for a simulation; leave them out")
    request = Request(
        mode=mode.value,
        out=out,
        rig=rig,
        controller=controller,
        targets=targets,
        plant=plant,
        model=model,
        generate_targets=generate_targets,
        render=render,
        seed=seed,
        speed=speed,
        record=record,
        open_network=open_network,
    )
    from plant_bringup.commands.run_terminal import run_in_terminal

    setup = resolve(request)
    if mode is Mode.REAL and speed and setup.settings.rig.camera.source != "footage":
        raise GrowboxError("A living plant cannot be sped up; leave out --speed")
    run_in_terminal(out, setup, namespace, as_json)
