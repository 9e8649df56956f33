"""A run's processes: started, restarted when they die or hang, and stopped at the end."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import IO

from plant_bringup.graph import NodeSpec
from plant_bringup.run.watchdog import Watchdog
from plant_core.errors import GrowboxError
from plant_core.runs import REFUSED, RunFolder
from plant_core.system.signals import stop_signals

POLL_S = 0.1
RESPAWN_S = (0.2, 30.0)
"""The wait before a restart doubles from the first to the second while a node keeps dying."""
SETTLED_S = 5.0
STOP_S = 10.0
ALL_NODES = "the nodes"
SAYS = "growbox: "


class Process:
    def __init__(self, name: str, arguments: list[str], folder: RunFolder) -> None:
        self.name = name
        self.running: subprocess.Popen[bytes] | None = None
        self.started_at = self.due_at = 0.0
        self._arguments, self._folder = arguments, folder
        self._wait_s = RESPAWN_S[0]
        self._log_start = 0

    def start(self, environment: dict[str, str]) -> None:
        with ExitStack() as stack:
            output: IO[bytes] | int = subprocess.DEVNULL
            with suppress(OSError):  # A node can do without its log.
                output = stack.enter_context(self._folder.log_file.open("ab"))
                self._log_start = output.tell()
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

    def last_words(self, status: int | None) -> str:
        """Return why it says that it ended, if it does."""
        lines: list[str] = []
        with suppress(OSError), self._folder.log_file.open("rb") as file:
            file.seek(self._log_start)
            lines = file.read().decode(errors="replace").splitlines()
        if status == REFUSED:
            lines = [line.removeprefix(SAYS) for line in lines if line.startswith(SAYS)]
        return lines[-1] if lines and status in (1, REFUSED) else ""

    def reap(self) -> None:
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


def separate_processes(
    folder: RunFolder, specs: Sequence[NodeSpec], namespace: str = ""
) -> list[Process]:
    """Return a process for each node."""
    processes = []
    for spec in specs:
        arguments = [spec.module, *ros_arguments(namespace)]
        for name, value in spec.parameters.items():
            text = (
                f"{value:f}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
            )
            arguments += ["-p", f"{name}:={text}"]
        processes.append(Process(spec.name, arguments, folder))
    return processes


def single_process(
    folder: RunFolder, common: dict[str, int | str], namespace: str = ""
) -> list[Process]:
    """Return one process for all the nodes."""
    arguments = [
        "plant_bringup.run.single_process",
        str(folder.path.absolute()),
        json.dumps(common),
    ]
    return [Process(ALL_NODES, arguments + ros_arguments(namespace), folder)]


def supervise(
    folder: RunFolder,
    processes: Sequence[Process],
    environment: dict[str, str],
    watchdog: Watchdog,
    on_poll: Callable[[], None],
) -> None:
    """Keep the processes going until the run is finished, or a signal asks for a stop."""
    with stop_signals() as heard:
        try:
            while not (heard or folder.finished):
                for process in processes:
                    if process.running is not None:
                        _tend(process, folder, watchdog)
                    elif time.monotonic() >= process.due_at:
                        process.start(environment)
                watchdog.poll()
                on_poll()
                time.sleep(POLL_S)
        finally:
            _stop(processes)


def _tend(process: Process, folder: RunFolder, watchdog: Watchdog) -> None:
    status = process.running.poll() if process.running else None
    hangs = process.name != ALL_NODES and watchdog.hangs(process.name, process.started_at)
    if (status is None and not hangs) or folder.finished:
        return
    reason = process.last_words(status)
    if process.name != ALL_NODES and not watchdog.gives_up(status):
        process.reap()
        watchdog.restarting(process.name, status, reason)
    elif status == REFUSED and reason:
        raise GrowboxError(reason)
    else:
        ending = f"ended with status {status}" + (f" ({reason})" if reason else "")
        raise GrowboxError(f"The process of {process.name} {ending}; see {folder.log_file}")


def _stop(processes: Sequence[Process]) -> None:
    running = [process.running for process in processes if process.running is not None]
    for child in running:
        child.send_signal(signal.SIGTERM)
    deadline = time.monotonic() + STOP_S
    for child in running:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(0.0, deadline - time.monotonic()))
    for process in processes:
        process.reap()
