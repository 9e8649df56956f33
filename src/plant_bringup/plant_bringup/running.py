"""A whole run, from its folder to its report."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from plant_bringup.forewarning import forewarn
from plant_bringup.graph import graph
from plant_bringup.isolation import check_namespace, require_ros, run_environment
from plant_bringup.preparing import Request, prepared, resolve
from plant_bringup.processes import apart, supervise, together
from plant_bringup.setups import Setup
from plant_core.errors import GrowboxError
from plant_core.runs import RunFolder

log = logging.getLogger("growbox")

LEAST_ROOM = 20 << 20

Progress = Callable[[int], None]


def run(request: Request, on_progress: Progress = lambda steps: None) -> RunFolder:
    """Carry out a run, or the rest of one. `on_progress` is told the number of steps so far."""
    require_ros()
    return carry_out(request.out, resolve(request), on_progress)


def carry_out(
    out: Path, setup: Setup, on_progress: Progress, namespace: str = "", *, warn: bool = False
) -> RunFolder:
    check_namespace(namespace)
    with run_environment(setup.settings) as environment, prepared(out, setup) as folder:
        if warn:
            forewarn(folder)
        if setup.settings.mode == "real":
            processes = apart(folder, graph(folder), namespace)
        else:
            processes = together(folder, namespace)
        supervise(folder, processes, environment, _Onlooker(folder, on_progress).look)
        wrap_up(folder)
    if not folder.finished:
        raise KeyboardInterrupt
    return folder


def wrap_up(folder: RunFolder) -> None:
    """After the nodes have stopped: the report, the last copy to the NAS and the last word."""
    if folder.finished:
        try:
            from plant_report import write_report

            write_report([folder.path], folder.report_file)
        except Exception as error:
            log.warning("The run is whole, but has no report (%s); try growbox report", error)
    settings = folder.settings()
    if settings.mode == "real":
        from plant_bringup.keeper import Keeper

        if undone := Keeper(folder, settings.rig).finish():
            log.warning("%s", undone)


class _Onlooker:
    """Tells the terminal of new steps and new faults."""

    def __init__(self, folder: RunFolder, on_progress: Progress) -> None:
        self._folder, self._on_progress = folder, on_progress
        self._real = folder.settings().mode == "real"
        self._sizes = (0, 0)
        self._events = len(folder.events())

    def look(self) -> None:
        # A living plant is steered on regardless; anything else can wait for room.
        if not self._real and shutil.disk_usage(self._folder.path).free < LEAST_ROOM:
            raise GrowboxError(f"{self._folder.path} is on a full disk; make room, then resume")
        logs = (self._folder.steps_file, self._folder.events_file)
        steps, events = (file.stat().st_size if file.exists() else 0 for file in logs)
        if steps != self._sizes[0]:
            self._on_progress(self._folder.count())
        if events != self._sizes[1]:
            news = self._folder.events()[self._events :]
            self._events += len(news)
            for event in news:
                if event.kind == "fault":
                    log.warning("%s", event.message)
        self._sizes = steps, events
