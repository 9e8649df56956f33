"""A run's processes: started, restarted when they die or hang, and stopped at the end."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from plant_bringup.graph import NodeSpec
from plant_core.errors import GrowboxError
from plant_core.runs import REFUSED, Event, RunFolder
from plant_core.signals import stop_signals

log = logging.getLogger("growbox")

POLL_S = 0.1
RESPAWN_S = (0.2, 30.0)
"""The wait before a restart doubles from the first to the second while a node keeps dying."""
SETTLED_S = 5.0
START_S = 60.0
STOP_S = 10.0
TOGETHER = "the nodes"


class Process:
    def __init__(self, name: str, arguments: list[str], folder: RunFolder) -> None:
        self.name = name
        self.running: subprocess.Popen[bytes] | None = None
        self.started_at = self.due_at = 0.0
        self._arguments, self._folder = arguments, folder
        self._wait_s = RESPAWN_S[0]

    def start(self, environment: dict[str, str]) -> None:
        with self._folder.log_file.open("ab") as output:
            # In a session of its own, so that Ctrl-C reaches it once, from here, and -P keeps
            # the files of the current folder from hiding a library.
            self.running = subprocess.Popen(
                [sys.executable, "-P", "-m", *self._arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.started_at = time.monotonic()

    def bury(self) -> None:
        """Kill it with any children that it left, and set the time of its restart."""
        if self.running is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.running.pid, signal.SIGKILL)
            crashed = self.running.wait() >= 0 and time.monotonic() - self.started_at < SETTLED_S
            self._wait_s = min(2 * self._wait_s, RESPAWN_S[1]) if crashed else RESPAWN_S[0]
        self.running, self.due_at = None, time.monotonic() + self._wait_s


def ros_arguments(namespace: str) -> list[str]:
    moved = ["-r", f"__ns:=/{namespace.strip('/')}"] if namespace else []
    return ["--ros-args", "--disable-external-lib-logs", *moved]


def apart(folder: RunFolder, specs: Sequence[NodeSpec], namespace: str = "") -> list[Process]:
    """Return a process for each node."""
    processes = []
    for spec in specs:
        arguments = [spec.module, *ros_arguments(namespace)]
        for name, value in {**spec.parameters, "parent": os.getpid()}.items():
            text = (
                f"{value:f}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
            )
            arguments += ["-p", f"{name}:={text}"]
        processes.append(Process(spec.name, arguments, folder))
    return processes


def together(folder: RunFolder, namespace: str = "") -> list[Process]:
    """Return one process for all the nodes."""
    arguments = ["plant_bringup.together", str(folder.path.absolute()), str(os.getpid())]
    return [Process(TOGETHER, arguments + ros_arguments(namespace), folder)]


def supervise(
    folder: RunFolder,
    processes: Sequence[Process],
    environment: dict[str, str],
    on_poll: Callable[[], None] = lambda: None,
) -> None:
    """Keep the processes going until the run is finished, or a signal asks for a stop."""
    first_size = folder.steps_file.stat().st_size
    with stop_signals() as heard:
        try:
            while not (heard or folder.finished):
                under_way = folder.steps_file.stat().st_size > first_size
                silent = [name for name, node in folder.health().items() if node.level == "stale"]
                for process in processes:
                    if process.running is not None:
                        _tend(process, folder, under_way, process.name in silent)
                    elif time.monotonic() >= process.due_at:
                        process.start(environment)
                on_poll()
                time.sleep(POLL_S)
        finally:
            _stop(processes)


def gives_up(status: int | None, under_way: bool) -> bool:
    """Before the first step someone is there to read why. Later the plant comes first."""
    return status in (1, REFUSED) and not under_way


def _tend(process: Process, folder: RunFolder, under_way: bool, is_silent: bool) -> None:
    status = process.running.poll() if process.running else None
    hangs = is_silent and time.monotonic() - process.started_at > START_S
    if (status is None and not hangs) or folder.finished:
        return
    if process.name == TOGETHER or gives_up(status, under_way):
        raise GrowboxError(_last_words(process.name, status, folder))
    process.bury()
    how = "hung" if status is None else f"ended with status {status}"
    message = f"the {process.name} node {how}, and is restarted"
    log.warning("%s", message.capitalize())
    with suppress(OSError):
        folder.add_event(Event(kind="restart", frame=folder.count(), message=message))


def _last_words(name: str, status: int | None, folder: RunFolder) -> str:
    lines = folder.log_file.read_text(errors="replace").splitlines()
    reasons = [line.removeprefix("growbox: ") for line in lines if line.startswith("growbox: ")]
    if status == REFUSED and reasons:
        return reasons[-1]
    cause = f" ({lines[-1]})" if lines and status == 1 else ""
    return f"The process of {name} ended with status {status}{cause}; see {folder.log_file}"


def _stop(processes: Sequence[Process]) -> None:
    running = [process.running for process in processes if process.running is not None]
    for child in running:
        child.send_signal(signal.SIGTERM)
    deadline = time.monotonic() + STOP_S
    for child in running:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(0.0, deadline - time.monotonic()))
    for process in processes:
        process.bury()
