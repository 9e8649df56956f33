"""A run as a terminal shows it: progress while it goes, and its scores at the end."""

from pathlib import Path

from plant_bringup.commands import terminal
from plant_bringup.run.runner import carry_out
from plant_bringup.run.setups import Setup

LENGTHS = {
    "Hold error": "hold_error_cm",
    "Path error": "path_error_cm",
    "Least gap to an obstacle": "clearance_cm",
}


def run_in_terminal(
    out: Path, setup: Setup, namespace: str, as_json: bool, steps: int | None = None
) -> None:
    most_steps = steps or setup.settings.rig.steps
    try:
        with terminal.progress("Steering", most_steps) as show:
            folder = carry_out(out, setup, show, namespace, warn=True)
    except KeyboardInterrupt:
        terminal.note(f"Stopped. The same command resumes the run in {out}")
        raise
    summary = folder.summary()
    if as_json:
        terminal.print_json(summary | {"run": str(out)})
        return
    print(f"{summary['steps']} steps in {summary['duration_min'] / 60:.1f} hours of plant time")
    if summary["targets"]:
        print("Reached {reached} of {targets} targets: F1 {f1:.2f}, F2 {f2:.2f}".format(**summary))
    for attempt in summary["attempts"]:
        if attempt["why_unreached"]:
            print(f"Target {attempt['id'] + 1} was {attempt['why_unreached']}")
    for name, key in LENGTHS.items():
        if summary[key] is not None:
            print(f"{name}: {10 * summary[key]:.1f} mm")
    if summary["touched"]:
        print("The stem touched an obstacle")
    print(folder.report_file if folder.report_file.exists() else out)
