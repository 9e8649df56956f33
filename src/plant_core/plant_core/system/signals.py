"""Stopping at a moment of our own choosing."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stop_signals() -> Iterator[list[int]]:
    """Note the signals that ask for a stop instead of raising, so that no work is cut short."""
    heard: list[int] = []
    # Under nohup a closed terminal is no reason to stop.
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    numbers = [signal.SIGINT, signal.SIGTERM, *hangup]
    before = {n: signal.signal(n, lambda number, _: heard.append(number)) for n in numbers}
    try:
        yield heard
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def ctrl_c_ignored() -> Iterator[None]:
    """Workers started in this block leave Ctrl-C to their parent, which stops them."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, before)
        yield
