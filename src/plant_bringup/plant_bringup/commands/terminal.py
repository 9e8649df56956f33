"""Progress goes to stderr and figures to stdout, so that scripts can read the figures."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

FIRST_LINE_S = 1.0
LOG_EVERY_S = 10.0


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes how much is done so far."""
    if not sys.stderr.isatty():
        yield _progress_lines(label, total)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as bars:
        bar = bars.add_task(escape(label), total=total)
        yield lambda done: bars.update(bar, completed=done)


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(figures: object) -> None:
    print(json.dumps(figures, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print aligned columns, of which the first row is the header."""
    shown = [["".join(filter(str.isprintable, cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _progress_lines(label: str, total: int | None) -> Callable[[int], None]:
    """For a log: say nothing about quick work, so that an error stays the only line."""
    due = time.monotonic() + FIRST_LINE_S

    def show(done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_EVERY_S
            note(f"{label}: {done}" + (f" of {total}" if total else ""))

    return show
