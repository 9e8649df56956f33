"""The growbox command: finds the verb, and turns interrupts and expected errors into one line."""

import gc
import importlib
import io
import logging
import os
import sys
from typing import NoReturn

import typer

from plant_core.errors import GrowboxError

VERBS = (
    *("demo", "track", "fit", "evolve", "evaluate", "plan", "run", "watch", "report"),
    *("replay", "study", "calibrate", "doctor"),
)
INTERRUPTED = 130


def overview() -> None:
    """Steer a living plant's tip with light.

    \b
    See it work:   growbox demo
    On your data:  growbox track, then fit, evolve, plan and run
    """


def build_app(verbs: tuple[str, ...] = VERBS) -> typer.Typer:
    app = typer.Typer(
        callback=overview,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for verb in verbs:
        app.command(verb)(getattr(importlib.import_module(f"plant_bringup.commands.{verb}"), verb))
    return app


def main() -> None:
    # All matrices here are small, and OpenBLAS's idle threads would spin on the other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.getLogger("growbox").addHandler(logging.StreamHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    asked = tuple(verb for verb in sys.argv[1:2] if verb in VERBS)
    try:
        build_app(asked or VERBS)(prog_name="growbox")
    except GrowboxError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # Collecting Numba's objects at exit would only waste a tenth of a second.


def _fail(message: str) -> NoReturn:
    sys.exit("growbox: " + " ".join(message.split()))
