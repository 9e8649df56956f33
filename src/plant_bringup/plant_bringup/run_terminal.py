"""A run as a terminal shows it: progress while it goes, and its scores at the end."""

from pathlib import Path

from plant_bringup import terminal
from plant_bringup.running import carry_out
from plant_bringup.setups import Setup


def run_in_terminal(
    out: Path, setup: Setup, namespace: str, as_json: bool, steps: int | None = None
) -> None:
    rig = setup.settings.rig
    most_steps = steps or round(rig.duration_h * 60 / rig.step_min) + 1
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
        hold = summary["hold_error_cm"]
        print(
            f"Reached {summary['reached']} of {summary['targets']} targets: "
            f"F1 {summary['f1']:.2f}, F2 {summary['f2']:.2f}"
            + ("" if hold is None else f", hold error {10 * hold:.1f} mm")
        )
    print(folder.report_file if folder.report_file.exists() else out)
