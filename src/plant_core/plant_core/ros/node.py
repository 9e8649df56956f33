"""What every growbox node shares: parameters, topics, diagnostics and a clean end."""

import contextlib
import ctypes
import faulthandler
import os
import signal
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

from plant_core.errors import GrowboxError, kind_of
from plant_core.rig import load_planar_rig
from plant_core.ros import topics
from plant_core.ros.messages import header
from plant_core.ros.provenance import NotingPublisher, own_only
from plant_core.ros.topics import Topic
from plant_core.runs import REFUSED, EventQueue, RunFolder
from plant_core.system.clock import uptime_ns
from plant_core.system.locks import folder_lock
from plant_core.system.shared_memory import SharedMemory
from plant_core.system.signals import stop_signals

Value = TypeVar("Value", bool, int, float, str)

TICK_S = 1.0
WAKE_S = 0.2
HUNG_S = 60.0
FOREIGN_SHOWN_NS = 60 * 10**9
NO_MEMORY = -1
PR_SET_PDEATHSIG = 1


class GrowboxNode(Node):  # type: ignore[misc]
    """Given the parameter `run`, a node takes its rig and settings from that run folder."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        run = self.parameter("run", "", "Run folder that holds the settings; empty for none")
        rig = self.parameter("rig", "", "Rig file, if there is no run; empty for the paper's rig")
        self._parent = self.parameter(
            "parent", 0, "Stop when the process with this id is no longer the parent", (0, 2**31)
        )
        memory_id = self.parameter(
            "shared_memory", NO_MEMORY, "The runner's shared memory; -1 to trust every message"
        )
        self.held = contextlib.ExitStack()
        """What is let go when the node closes."""
        self.folder = RunFolder(Path(run)) if run else None
        if self.folder is not None:
            self.held.enter_context(folder_lock(self.folder.path, first=False))
        # Asked under the lock, so that no node of a dead runner joins the next one's run.
        if self.orphaned:
            raise GrowboxError(f"The {name} node's runner has gone")
        self._memory = None if memory_id == NO_MEMORY else SharedMemory(memory_id)
        self.settings = self.folder.settings() if self.folder else None
        self.rig = (
            self.settings.rig if self.settings else load_planar_rig(Path(rig) if rig else None)
        )
        self.done = False
        """Set it to end the process."""
        self.readings: dict[str, object] = {}
        """Shown as the values of this node's diagnostics."""
        self.events = EventQueue(self.folder)
        self._faults: dict[str, str] = {}
        self._foreign_at: dict[str, int] = {}
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.publisher(topics.DIAGNOSTICS)
        self.every(TICK_S, self._tick)

    @property
    def orphaned(self) -> bool:
        return self._parent not in (0, os.getppid())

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
        publisher = self.create_publisher(topic.type, topic.name, qos, event_callbacks=quiet)
        if self._memory is None or topic not in topics.INTERNAL:
            return publisher
        return NotingPublisher(publisher, self._memory, self.get_name(), topic)

    def subscribe(
        self,
        topic: Topic,
        callback: Callable[[Any], None],
        *,
        latched: bool | None = None,
        raw: bool = False,
        from_anyone: bool = False,
    ) -> Any:
        """With `latched=False`, publishers with ROS's default settings are heard too."""
        qos = topic.qos(latched=topic.latched if latched is None else latched, depth=topic.queue)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        if self._memory is not None and topic in topics.INTERNAL and not from_anyone:
            callback = own_only(self._memory, topic, callback, self._refuse, raw=raw)
        return self.create_subscription(
            topic.type, topic.name, callback, qos, event_callbacks=quiet, raw=raw
        )

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """Return a timer that no change of the wall clock disturbs."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def fault(self, subject: str, message: str) -> None:
        """Show an error on /diagnostics until its subject is cleared, and log it if it is new."""
        before, self._faults[subject] = self._faults.get(subject, ""), message
        if kind_of(message) != kind_of(before):
            self.get_logger().warning(message)
            self.events.add("fault", f"{self.get_name()}: {message}")
            self._publish_diagnostics()

    def fault_if(self, subject: str, message: str) -> None:
        """Show an error, or clear its subject if the message is empty."""
        if message:
            self.fault(subject, message)
        else:
            self.clear(subject)

    def clear(self, subject: str) -> None:
        if self._faults.pop(subject, None):
            self._publish_diagnostics()

    def beat(self) -> None:
        """Show the runner that this node is alive. Long work should call it now and then."""
        if self._memory is not None:
            self._memory.beat(self.get_name())

    def tick(self) -> None:
        """Called once a second."""

    def close(self) -> None:
        """Called once as the process ends, for whatever reason."""
        self.events.flush()
        self.held.close()

    def _refuse(self, topic: Topic) -> None:
        # The user's own node has a right to command, but only the controller node acts on that.
        is_invited = self.settings is not None and self.settings.is_steered_from_outside
        if topic is not topics.DIAGNOSTICS and not (is_invited and topic is topics.COMMAND):
            self._foreign_at[topic.name] = uptime_ns()
            problem = f"refused a message on {topic.name} that is not from this run"
            self.fault(topic.name, f"{problem}; stop the other publisher")

    def _tick(self) -> None:
        self.done |= self.orphaned
        self.beat()
        for name, heard_at in self._foreign_at.items():
            if uptime_ns() - heard_at > FOREIGN_SHOWN_NS:
                self.clear(name)
        self.events.flush()
        self.tick()
        self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self._faults else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message="; ".join(self._faults.values()) or "ok",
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
    # A suspended node must wake to find its runner gone, or it would hold the run's lock for good.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGCONT)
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
