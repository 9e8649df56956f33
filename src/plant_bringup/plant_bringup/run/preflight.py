"""Warn of targets that the model says are out of reach, before a plant is spent on them."""

import subprocess
import sys
from pathlib import Path

from plant_core.runs import RunFolder


def preflight(folder: RunFolder) -> None:
    """The simulations take much memory, so they get a process that ends before the nodes start."""
    settings = folder.settings()
    may_have_model = folder.model_file.exists() or folder.controller_file.exists()
    if (
        may_have_model
        and settings.task.targets
        and settings.mode != "replay"
        and not settings.is_steered_by_users_code
        and not folder.count()
    ):
        # In a session of its own, Ctrl-C reaches only this process, which then kills it.
        command = [sys.executable, "-P", "-m", __name__, str(folder.path.absolute())]
        subprocess.run(command, check=False, start_new_session=True)


def _print_warnings(folder: RunFolder) -> None:
    from plant_controller.run_log import shared_prior, stored_controller
    from plant_model.model import Model, load_model
    from plant_sim.reachability import hopeless_targets

    settings, controller = folder.settings(), stored_controller(folder)
    model = load_model(folder.model_file) if folder.model_file.exists() else None
    if model is None and controller.prior:
        model = Model(None, controller.prior)
    if model is None:
        return
    shared_prior(controller, model)
    for warning in hopeless_targets(controller, model, settings.task, settings.rig):
        print(f"Warning: {warning}", file=sys.stderr)


if __name__ == "__main__":
    _print_warnings(RunFolder(Path(sys.argv[1])))
