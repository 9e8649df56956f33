"""After a run's nodes have stopped: the lamps, the report, the last copy and the last alert."""

import logging
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plant_bringup.record.alerts import QUIET_S, Alerts
from plant_bringup.record.housekeeping import Housekeeping
from plant_core.errors import GrowboxError
from plant_core.rig import Rig, load_planar_rig
from plant_core.runs import EventQueue, RunFolder, RunSettings
from plant_core.system.locks import is_locked
from plant_core.system.signals import stop_signals

log = logging.getLogger("growbox")

SWITCH_OFF_S = 20.0
DELIVERY_S = 10.0


def wrap_up(
    folder: RunFolder, settings: RunSettings, events: EventQueue, failure: Exception | None = None
) -> None:
    """It may be cut short at any point, and is then done again by the run's own command."""
    real = settings.mode == "real"
    lamps, lamps_obeyed = _switch_off(folder, settings.rig) if real else ("", True)
    if not lamps_obeyed:
        log.warning("%s", lamps[0].upper() + lamps[1:])
        events.add("fault", f"run: {lamps}")
    if failure is not None and real and folder.count():
        events.add("fault", f"run: failed: {failure}")
    events.flush()
    if folder.finished:
        _write_report(folder)
    is_done = not real or _copy_and_alert(folder, settings.rig, lamps, lamps_obeyed, failure)
    if folder.finished and is_done:
        with suppress(OSError):
            folder.wrap_up_file.unlink(missing_ok=True)


@contextmanager
def failed_start_alerted(out: Path, rig: Path | Rig | None) -> Iterator[None]:
    """Tell the webhook if a real run cannot start or resume: nobody may be at the terminal."""
    try:
        yield
    except Exception as error:
        # A refusal to disturb a run that is going well, or is over, harms no plant.
        if not (RunFolder(out).wrapped_up or is_locked(out)):
            _alert_once(out, _rig_with_webhook(out, rig), f"could not start: {error}")
        raise


def _switch_off(folder: RunFolder, rig: Rig) -> tuple[str, bool]:
    """Return what is known of the lamps, and whether that is well.

    The lights node may have been frozen or dead. A driver may crash or hang, so it gets a process.
    """
    if rig.strips.driver == rig.flash.driver == "none":
        return "", True
    command = [sys.executable, "-P", "-m", "plant_lights.blank", str(folder.path.absolute())]
    with stop_signals():
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=SWITCH_OFF_S, process_group=0
            )
        except (OSError, subprocess.TimeoutExpired):
            return "the lamps may still be on, as their driver does not answer", False
    if done.returncode == 0:
        return "the lamps are off", True
    last_line = (done.stderr.strip() or "their driver crashed").splitlines()[-1]
    return f"the lamps may still be on ({last_line.removeprefix('growbox: ')})", False


def _write_report(folder: RunFolder) -> None:
    try:
        from plant_report import write_report

        write_report([folder.path], folder.report_file)
    except Exception as error:
        log.warning("The run is whole, but has no report (%s); try growbox report", error)


def _copy_and_alert(
    folder: RunFolder, rig: Rig, lamps: str, lamps_obeyed: bool, failure: Exception | None
) -> bool:
    """Return whether both are complete."""
    if uncopied := Housekeeping(folder, rig).finish() if folder.count() else "":
        log.warning("%s", uncopied)
    ending = "finished" if folder.finished else "stopped before its end"
    shortfall = _shortfall(folder) if folder.finished else str(failure or "")
    news = "; ".join(filter(None, (ending + (lamps and f", and {lamps}"), shortfall, uncopied)))
    if failure is not None:
        return _alert_once(folder.path, rig, news)
    is_sound = folder.finished and lamps_obeyed and not uncopied
    alerts = Alerts(folder.path, rig)
    alerts.send("run", "error" if not is_sound else "warn" if shortfall else "ok", news)
    return alerts.flush(DELIVERY_S) and not uncopied


def _shortfall(folder: RunFolder) -> str:
    try:
        summary = folder.summary()
    except GrowboxError as error:
        return str(error)
    missed = summary["targets"] - summary["reached"]
    shortfalls = [f"{missed} of {summary['targets']} targets were missed"] * bool(missed)
    if folder.settings().task.path_cm and summary["path_error_cm"] is None:
        shortfalls.append("the tip never followed the path")
    return " and ".join(shortfalls + ["the stem touched an obstacle"] * bool(summary["touched"]))


def _rig_with_webhook(out: Path, asked: Path | Rig | None) -> Rig:
    with suppress(GrowboxError, OSError):
        if (rig := asked if isinstance(asked, Rig) else load_planar_rig(asked)).alerts.webhook_file:
            return rig
    with suppress(GrowboxError, OSError):
        return RunFolder(out).settings().rig
    return Rig()


def _alert_once(out: Path, rig: Rig, message: str) -> bool:
    """systemd tries again every minute, so a note outside the run says what has been told."""
    if rig.alerts.webhook_file is None:
        return True
    name = f"growbox-alerted-{zlib.crc32(os.fsencode(out.resolve()) + os.fsencode(message)):08x}"
    with suppress(OSError):
        if 0 <= time.time() - Path(tempfile.gettempdir(), name).stat().st_mtime < QUIET_S:
            return True
    alerts = Alerts(out, rig)
    alerts.send("run", "error", message)
    if is_delivered := alerts.flush(DELIVERY_S):
        with suppress(OSError):
            (note := Path(tempfile.gettempdir(), name)).mkdir(exist_ok=True)
            os.utime(note)
    return is_delivered
