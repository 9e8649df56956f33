"""growbox doctor"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from plant_bringup.commands import terminal
from plant_bringup.commands.options import AsJson


def doctor(
    rig: Annotated[Path, Option(metavar="FILE", help="The box's rig file.")] = Path("rig.yaml"),
    out: Annotated[Path, Option(metavar="DIR", help="Where runs will be written.")] = Path(),
    send_alert: Annotated[
        bool, Option("--send-alert", help="Send a test message to the webhook.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check a box before a run: ROS, rig file, disk, camera, flash, lamps and plant.

    Each lamp must brighten its own side of the picture, which catches swapped wiring.
    Close the box first. The status is 1 if any check fails.

    \b
    Example:
      growbox doctor --rig rig.yaml --send-alert
    """
    from plant_bringup.box.checks import examine

    findings = []
    for finding in examine(rig, out, send_alert=send_alert):
        findings.append(finding)
        if not as_json:
            print(f"{finding.level.upper():<5} {finding.check:<12} {finding.message}", flush=True)
    if as_json:
        terminal.print_json([asdict(finding) for finding in findings])
    if any(finding.level == "fail" for finding in findings):
        raise Exit(1)
