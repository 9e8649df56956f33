"""The runner's own watch on its nodes, which depends on none of them and on no disk."""

import logging
import os
import time

from plant_bringup.record.alerts import Alerts
from plant_core.runs import REFUSED, EventQueue, RunFolder
from plant_core.system.shared_memory import SharedMemory

log = logging.getLogger("growbox")

START_S = 60.0
SILENT_S = 30.0


class Watchdog:
    """Whoever started the nodes asks it which hang, and tells it which are restarted."""

    def __init__(self, folder: RunFolder, events: EventQueue, alerts: Alerts | None) -> None:
        """`alerts` is None unless the plant is real."""
        self._folder, self._events, self._alerts = folder, events, alerts
        self._memory = SharedMemory.create()
        self._first_count = folder.count()
        self._under_way = alerts is not None and self._first_count > 0
        self.node_parameters = {"parent": os.getpid(), "shared_memory": self._memory.id}

    def close(self) -> None:
        self._memory.close()

    def poll(self) -> None:
        self._events.flush()

    def hangs(self, node: str, started_at: float) -> bool:
        """`started_at` is when the node's process began, by `time.monotonic`."""
        beat_at = self._memory.last_beat(node)
        due = beat_at + SILENT_S if beat_at > started_at else started_at + START_S
        return time.monotonic() > due

    def gives_up(self, status: int | None) -> bool:
        """Before a run's first step someone is there to read why. Later the plant comes first."""
        self._under_way = self._under_way or self._folder.count() > self._first_count
        return status in (1, REFUSED) and not self._under_way

    def restarting(self, node: str, status: int | None, reason: str = "") -> None:
        """`status` is None for a node that hung."""
        how = "hung" if status is None else f"ended with status {status}"
        message = f"the {node} node {how}, and is restarted" + (f": {reason}" if reason else "")
        log.warning("%s", message[0].upper() + message[1:])
        self._events.add("restart", message)
        if self._alerts is not None:
            self._alerts.fault(node, message)
