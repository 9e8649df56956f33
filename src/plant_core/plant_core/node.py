"""What every growbox node shares: parameters, topics, diagnostics and a clean end."""

import contextlib
import faulthandler
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from plant_core import topics
from plant_core.errors import GrowboxError
from plant_core.messages import header
from plant_core.rig import load_rig
from plant_core.runs import REFUSED, Event, RunFolder
from plant_core.signals import stop_signals
from plant_core.topics import Topic

Value = TypeVar("Value", bool, int, float, str)

TICK_S = 1.0
WAKE_S = 0.2
HUNG_S = 60.0


class GrowboxNode(Node):  # type: ignore[misc]
    """Given the parameter `run`, a node takes its rig and settings from that run folder."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        run = self.parameter("run", "", "Run folder that holds the settings; empty for none")
        rig = self.parameter("rig", "", "Rig file, if there is no run; empty for the paper's rig")
        self._parent = self.parameter(
            "parent", 0, "Stop when the process with this id is no longer the parent", (0, 2**31)
        )
        self.folder = RunFolder(Path(run)) if run else None
        self.settings = self.folder.settings() if self.folder else None
        self.rig = self.settings.rig if self.settings else load_rig(Path(rig) if rig else None)
        self.done = False
        """Set it to end the process."""
        self.readings: dict[str, object] = {}
        """Shown as the values of this node's diagnostics."""
        self._problems: dict[str, tuple[bytes, str]] = {}
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.publisher(topics.DIAGNOSTICS)
        self.every(TICK_S, self._tick)

    def parameter(
        self, name: str, default: Value, description: str, limits: tuple[Value, Value] | None = None
    ) -> Value:
        """Declare a read-only parameter and return its value."""
        descriptor = ParameterDescriptor(description=description, read_only=True)
        if limits and isinstance(default, float):
            low, high = map(float, limits)
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        elif limits:
            descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1])]
        try:
            value: Value = self.declare_parameter(name, default, descriptor).value
        except rclpy.exceptions.ParameterException as error:
            raise GrowboxError(f"{error}; correct the parameter {name}") from error
        return value

    def publisher(self, topic: Topic) -> Any:
        # A latched publisher keeps one message, so that a restarted node hears no old commands.
        kept = topic.latched or topic.shown
        qos = topic.qos(latched=kept, depth=1 if kept else topic.queue)
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(topic.type, topic.name, qos, event_callbacks=quiet)

    def subscribe(
        self,
        topic: Topic,
        callback: Callable[[Any], None],
        *,
        latched: bool | None = None,
        raw: bool = False,
    ) -> Any:
        """With `latched=False`, publishers with ROS's default settings are heard too."""
        qos = topic.qos(latched=topic.latched if latched is None else latched, depth=topic.queue)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(
            topic.type, topic.name, callback, qos, event_callbacks=quiet, raw=raw
        )

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """Return a timer that no change of the wall clock disturbs."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def warn(self, subject: str, message: str) -> None:
        """Show a warning on /diagnostics until its subject is cleared."""
        self._show(subject, DiagnosticStatus.WARN, message)

    def fault(self, subject: str, message: str) -> None:
        """Show an error on /diagnostics until its subject is cleared."""
        self._show(subject, DiagnosticStatus.ERROR, message)

    def fault_if(self, subject: str, message: str) -> None:
        """Show an error, or clear its subject if the message is empty."""
        if message:
            self.fault(subject, message)
        else:
            self.clear(subject)

    def clear(self, subject: str) -> None:
        if self._problems.pop(subject, None):
            self._publish_diagnostics()

    def log_event(self, kind: str, message: str) -> None:
        """Add news to the run's events, if there is a run and room on the disk."""
        if self.folder is not None:
            with contextlib.suppress(OSError):
                self.folder.add_event(Event(kind=kind, frame=self.folder.count(), message=message))

    def tick(self) -> None:
        """Called once a second."""

    def close(self) -> None:
        """Called once as the process ends, for whatever reason."""

    def _show(self, subject: str, level: bytes, message: str) -> None:
        is_new = subject not in self._problems
        self._problems[subject] = (level, message)
        if is_new:
            self.get_logger().warning(message)
            self._publish_diagnostics()

    def _tick(self) -> None:
        self.done |= self._parent not in (0, os.getppid())
        self.tick()
        self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        problems = sorted(self._problems.values(), reverse=True)
        status = DiagnosticStatus(
            level=problems[0][0] if problems else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message="; ".join(message for _, message in problems) or "ok",
            hardware_id="growbox",
            values=[KeyValue(key=key, value=str(value)) for key, value in self.readings.items()],
        )
        self._diagnostics.publish(DiagnosticArray(header=header(time.time_ns()), status=[status]))


def spin(nodes: Sequence[GrowboxNode], until: Callable[[], bool]) -> None:
    """Serve nodes on this thread until one of them is done, or `until` says so."""
    executor = SingleThreadedExecutor(context=nodes[0].context)
    for node in nodes:
        executor.add_node(node)
    # Python handles a signal only when the executor wakes.
    wake = nodes[0].every(WAKE_S, lambda: None)
    try:
        while not (until() or any(node.done for node in nodes)):
            executor.spin_once()
    finally:
        nodes[0].destroy_timer(wake)
        executor.shutdown()


def _die_if_hung() -> None:
    """Unless called again in time, print where the process hangs and exit, to be restarted."""
    faulthandler.dump_traceback_later(HUNG_S, exit=True)


def run_nodes(make: Callable[[], Iterable[GrowboxNode]]) -> None:
    """Be the whole process of these nodes."""
    with stop_signals() as heard, contextlib.ExitStack() as closing:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        closing.callback(rclpy.shutdown)
        try:
            nodes = [closing.enter_context(contextlib.closing(node)) for node in make()]
            nodes[0].every(HUNG_S / 4, _die_if_hung)
            _die_if_hung()
            spin(nodes, lambda: bool(heard))
        except GrowboxError as error:
            print(f"growbox: {error}", file=sys.stderr)
            sys.exit(REFUSED)


def run_node(make: Callable[[], GrowboxNode]) -> None:
    run_nodes(lambda: [make()])
