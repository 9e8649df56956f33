"""A whole run, from its folder to its report."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from plant_bringup.graph import graph
from plant_bringup.run.isolation import check_namespace, require_ros
from plant_bringup.run.preflight import preflight
from plant_bringup.run.processes import separate_processes, single_process, supervise
from plant_bringup.run.request import Request, resolve
from plant_bringup.run.session import session
from plant_bringup.run.setups import Setup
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
    with session(out, setup) as started:
        folder, common = started.folder, started.node_parameters
        if warn:
            preflight(folder)
        if setup.settings.mode == "real":
            processes = separate_processes(folder, graph(folder, **common), namespace)
        else:
            processes = single_process(folder, common, namespace)
        onlooker = _Onlooker(folder, on_progress)
        supervise(folder, processes, started.environment, started.watchdog, onlooker.look)
    if not folder.finished:
        raise KeyboardInterrupt
    return folder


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
        # Neither a log that was damaged nor a terminal that has gone is a reason to stop.
        with suppress(GrowboxError, OSError):
            self._tell_news()

    def _tell_news(self) -> None:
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
