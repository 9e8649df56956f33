"""The launch files' one body: the same folder, graph and isolation as `growbox run`."""

import math
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit, OnProcessStart, OnShutdown
from launch_ros.actions import Node

from plant_bringup.graph import graph
from plant_bringup.run.isolation import CONFIG, check_namespace
from plant_bringup.run.preflight import preflight
from plant_bringup.run.request import Request, resolve
from plant_bringup.run.session import Session, session
from plant_bringup.run.setups import Setup
from plant_core.errors import GrowboxError

Mode = Literal["sim", "real", "replay"]

RESPAWN_S = 1.0
WATCH_S = 0.5
LAUNCHS_OWN = (
    "launch-prefix",
    "launch-prefix-filter",
    "sigterm_timeout",
    "sigkill_timeout",
    "emulate_tty",
)
MISSPELT = 0.85
SWITCHES = {
    "record": "Also write a rosbag2 bag",
    "rviz": "Open RViz with growbox's layout",
    "render": "Simulate photos for the detector, not only tips",
    "open_network": "Let other machines see the camera and add targets",
    "generate_targets": "Draw targets from the model as the plant grows",
}
TEXTS = {
    "rig": "Rig file; empty for the paper's rig, or the one that the run or bag has",
    "controller": "A name, a file or FILE.py:Class; empty for adaptive, or the run's or bag's",
    "targets": "Targets file; empty for the paper's three, or the run's or bag's",
    "namespace": "ROS namespace for the nodes and topics",
    "model": "The plant's model file, for forecasts and the report",
    "plant": "What grows: bean, vine, reed, a model file or FILE.py:Class",
    "seed": "Which plant grows, and which targets are drawn",
    "speed": "Plant seconds per second; empty for as fast as possible",
    "topic": "The topic to play; empty for photos, or else tips",
}
REQUIRED = {
    "output": "Run folder; an unfinished run in it is resumed",
    "bag": "A bag's folder or file, MCAP or sqlite3",
}
SHARED = ("output", "rig", "controller", "targets", "record", "rviz", "namespace")
LIVE = ("model", "generate_targets", "seed", "open_network")
ARGUMENTS = {
    "sim": (*SHARED, "plant", "render", "speed", *LIVE),
    "real": (*SHARED, *LIVE),
    "replay": ("bag", *SHARED, "topic", "speed"),
}


def describe(mode: Mode) -> LaunchDescription:
    start = OpaqueFunction(function=partial(_start, mode))
    return LaunchDescription([*map(_declare, ARGUMENTS[mode]), start])


def _declare(name: str) -> DeclareLaunchArgument:
    if name in SWITCHES:
        choices = ["true", "false", "True", "False"]
        about = {"default_value": "false", "description": SWITCHES[name], "choices": choices}
        return DeclareLaunchArgument(name, **about)
    if name in REQUIRED:
        return DeclareLaunchArgument(name, description=REQUIRED[name])
    return DeclareLaunchArgument(name, default_value="", description=TEXTS[name])


def _start(mode: Mode, context: Any) -> list[Any]:
    _refuse_unknown(mode, context)
    given = {name: _value(name, context.launch_configurations[name]) for name in ARGUMENTS[mode]}
    out, rviz, namespace = given.pop("output"), given.pop("rviz"), given.pop("namespace") or ""
    check_namespace(namespace)
    setup = _setup(mode, out, given)
    held = ExitStack()
    started = held.enter_context(session(out, setup))
    if (folder := started.folder).finished:
        held.close()
        return []
    preflight(folder)
    node = partial(Node, namespace=namespace or None, env=started.environment, output="screen")
    nodes = {
        node(
            package=spec.package,
            executable=spec.name,
            parameters=[spec.parameters],
            respawn=True,
            respawn_delay=RESPAWN_S,
        ): spec.name
        for spec in graph(folder, **started.node_parameters)
    }
    supervisor = _Supervisor(started, held, nodes)
    actions = [*supervisor.handlers(), *nodes]
    if mode == "real":
        supervisor.watch(context)
    if rviz:
        layout = ["-d", str(CONFIG / "growbox.rviz")]
        actions.append(node(package="rviz2", executable="rviz2", arguments=layout))
    return actions


def _refuse_unknown(mode: Mode, context: Any) -> None:
    """launch takes any name. Inside another launch file, others may be that file's own."""
    ours = ARGUMENTS[mode]
    this_file = Path(context.locals.current_launch_file_path)
    is_outermost = any(
        (before, word) == ("plant_bringup", this_file.name)
        or Path(word).resolve() == this_file.resolve()
        for before, word in pairwise(word for word in sys.argv if not word.startswith("-"))
    )
    typed = {word.partition(":=")[0] for word in context.argv}
    for name in context.launch_configurations:
        if name in (*ours, *LAUNCHS_OWN):
            continue
        close = get_close_matches(name, ours, 1, MISSPELT)
        if close or (is_outermost and name in typed):
            advice = f"did you mean {close[0]}?" if close else f"it takes {', '.join(ours)}"
            raise GrowboxError(f"{this_file.name} has no argument {name}; {advice}")


def _value(name: str, text: str) -> Any:
    if name in SWITCHES:
        return text.lower() == "true"
    if name in ("output", "bag", "rig", "targets", "model") and text:
        # The shell leaves a ~ alone after :=
        return Path(text).expanduser()
    if name not in ("seed", "speed") or not text:
        return os.path.expanduser(text) or None  # noqa: PTH111
    if name == "seed" and text.isdecimal():
        return int(text)
    if name == "speed" and text.replace(".", "", 1).isdecimal() and 0 < float(text) < math.inf:
        return float(text)
    raise GrowboxError(f"{name} is {text!r}; give a number such as 600")


def _setup(mode: Mode, out: Path, given: dict[str, Any]) -> Setup:
    given = {name: value for name, value in given.items() if value is not None}
    if mode != "replay":
        return resolve(Request(mode, out, **given))
    from plant_bringup.bags.playlist import Replay, resolve_replay

    return resolve_replay(Replay(**given))[0]


class _Supervisor:
    """Kills nodes that hang, for launch to restart, and wraps up after the last node has gone."""

    def __init__(self, started: Session, held: ExitStack, nodes: dict[Any, str]) -> None:
        self._folder, self._watchdog = started.folder, started.watchdog
        self._held, self._nodes = held, nodes
        self._running: dict[str, tuple[int, float]] = {}
        """Each node's process id, and when it began."""
        self._hung: set[str] = set()
        self._ended = False
        self._failure: GrowboxError | None = None

    def handlers(self) -> list[Any]:
        is_ours = self._nodes.__contains__
        handlers = (
            OnProcessStart(target_action=is_ours, on_start=self._started),
            OnProcessExit(target_action=is_ours, on_exit=self._exited),
            OnShutdown(on_shutdown=lambda event, context: self._end_if_all_stopped()),
        )
        return [RegisterEventHandler(handler) for handler in handlers]

    def watch(self, context: Any) -> None:
        if self._ended:
            return
        self._watchdog.poll()
        for name, (process_id, started_at) in self._running.items():
            if self._watchdog.hangs(name, started_at):
                self._hung.add(name)
                with suppress(ProcessLookupError):
                    os.kill(process_id, signal.SIGKILL)
        context.asyncio_loop.call_later(WATCH_S, self.watch, context)

    def _started(self, event: Any, context: Any) -> None:
        self._running[self._nodes[event.action]] = event.pid, time.monotonic()

    def _exited(self, event: Any, context: Any) -> list[Any]:
        del self._running[name := self._nodes[event.action]]
        if context.is_shutdown:
            self._end_if_all_stopped()
            return []
        if self._watchdog.gives_up(event.returncode):
            self._failure = GrowboxError(f"The {name} node could not start; see its line above")
        elif not self._folder.finished:
            self._watchdog.restarting(name, None if name in self._hung else event.returncode)
            self._hung.discard(name)
            return []
        return [Shutdown(reason=str(self._failure or "the run is finished"))]

    def _end_if_all_stopped(self) -> None:
        if self._running or self._ended:
            return
        self._ended = True
        with self._held:
            if self._failure is not None:
                raise self._failure  # Only an exception makes ros2 launch's own status non-zero.
