"""growbox watch"""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plant_bringup.commands.terminal import note

NICENESS = 10


def watch(
    run: Annotated[Path, Argument(metavar="RUN", help="A run's folder, going or finished.")],
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="[default: 8642, or the next that is free]"),
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 opens it to the network, behind a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            envvar="GROWBOX_TOKEN",
            metavar="TEXT",
            help="Keeps the link the same from start to start. [default: random, on a network]",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="Model for forecasts and chances. [default: the run's own]"),
    ] = None,
) -> None:
    """Serve a live page on a run, where you can also add and remove targets.

    \b
    Examples:
      growbox watch runs/bean1
      growbox watch runs/bean1 --host 0.0.0.0
    """
    from plant_report.live.access import Access
    from plant_report.live.server import WatchServer

    if hasattr(os, "nice"):
        os.nice(NICENESS)  # On a Pi, the run's nodes come first.
    server = WatchServer(run, Access.on(host, token), port, model)
    print(server.url, flush=True)
    note("Open that link in a browser. Ctrl-C stops the page and leaves the run going.")
    server.serve()
