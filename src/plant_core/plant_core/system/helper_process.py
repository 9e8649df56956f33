"""A process for code that may hang or crash: a camera's driver, or a user's controller."""

import contextlib
import multiprocessing
import subprocess
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

POLL_S = 0.1


class HelperProcess:
    """Runs a module, whose own end of the pipe is `parent_pipe()`."""

    def __init__(self, module: str) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", module, str(theirs.fileno())]
            # In a group of its own, it is spared the terminal's Ctrl-C.
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], process_group=0)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` will tell of it.
            self._pipe.send(message)

    def receive(self, timeout_s: float, stop: threading.Event | None = None) -> Any:
        """Raise TimeoutError if no reply comes in time or before `stop`, or EOFError if it died."""
        give_up = time.monotonic() + timeout_s
        try:
            while not (stop and stop.is_set()) and time.monotonic() < give_up:
                if self._pipe.poll(POLL_S):
                    return self._pipe.recv()
        except OSError as error:
            raise EOFError from error
        raise TimeoutError

    def close(self) -> None:
        self._process.kill()
        self._pipe.close()
        # A process stuck in a kernel driver cannot die, and must not take this one with it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)


def parent_pipe() -> Connection:
    return Connection(int(sys.argv[1]))
