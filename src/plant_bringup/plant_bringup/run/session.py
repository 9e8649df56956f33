"""One start of a run, on either route: its folder, its ROS domain, its watchdog and its end."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from plant_bringup.record.alerts import Alerts
from plant_bringup.run.ending import failed_start_alerted, wrap_up
from plant_bringup.run.folders import prepared
from plant_bringup.run.isolation import run_environment
from plant_bringup.run.setups import Setup
from plant_bringup.run.watchdog import Watchdog
from plant_core.runs import EventQueue, RunFolder

LAST_ALERT_S = 3.0


@dataclass(frozen=True)
class Session:
    folder: RunFolder
    environment: dict[str, str]
    watchdog: Watchdog
    node_parameters: dict[str, int | str]
    """What the nodes get from this start alone, and not from the folder."""


@contextmanager
def session(out: Path, setup: Setup) -> Iterator[Session]:
    """Run the nodes inside this block, unless the folder is finished and only needs wrapping up."""
    settings, events = setup.settings, EventQueue(RunFolder(out))
    real = settings.mode == "real"
    with ExitStack() as held:
        with failed_start_alerted(out, settings.rig) if real else nullcontext(), ExitStack() as new:
            folder = new.enter_context(prepared(out, setup, events))
            environment = new.enter_context(run_environment(settings))
            alerts = Alerts(out, settings.rig) if real else None
            watchdog = new.enter_context(closing(Watchdog(folder, events, alerts)))
            held.push(new.pop_all())
        failure = None
        try:
            plug_ins = {
                "controller_plug_in": setup.controller_plug_in,
                "plant_plug_in": setup.plant_plug_in,
            }
            named = {parameter: name for parameter, name in plug_ins.items() if name}
            yield Session(folder, environment, watchdog, {**watchdog.node_parameters, **named})
        except Exception as error:
            failure = error
            raise
        finally:
            if alerts is not None:
                alerts.flush(LAST_ALERT_S)
            wrap_up(folder, settings, events, failure)
