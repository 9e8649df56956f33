"""What a run tells its user's webhook: each fault once, its end, and the run's own end."""

import time
from pathlib import Path

from plant_bringup.record.webhook import Webhook, read_url
from plant_core.errors import GrowboxError, kind_of
from plant_core.rig import Rig

QUIET_S = 1800.0
"""A fault that keeps coming back is reported no more often than this."""
FAULTS = ("error", "stale")


class Alerts:
    """No method but `flush` waits for the network, and none needs the disk."""

    def __init__(self, run: Path, rig: Rig) -> None:
        self._run = run.resolve().name
        self._webhook: Webhook | None = None
        self._unusable = ""
        self._showing: dict[str, str] = {}
        self._told_at: dict[tuple[str, str], float] = {}
        try:
            if rig.alerts.webhook_file is not None:
                self._webhook = Webhook(read_url(rig.alerts.webhook_file))
        except (GrowboxError, OSError) as error:
            self._unusable = str(error)

    @property
    def problem(self) -> str:
        return self._webhook.problem if self._webhook else self._unusable

    def status(self, node: str, level: str, message: str) -> None:
        """Take every status that is heard, and pass on the faults and their ends."""
        fault = kind_of(message) if level in FAULTS else ""
        if fault == self._showing.get(node, ""):
            return
        if not fault:
            self.send(node, level, "working again")
        elif not self.fault(node, message, level):
            return
        self._showing[node] = fault

    def fault(self, node: str, message: str, level: str = "error") -> bool:
        """Send a fault unless it was sent a short while ago, and return whether it was."""
        now, fault = time.monotonic(), (node, kind_of(message))
        self._told_at = {told: at for told, at in self._told_at.items() if now - at < QUIET_S}
        if fault in self._told_at:
            return False
        self._told_at[fault] = now
        self.send(node, level, message)
        return True

    def send(self, node: str, level: str, message: str) -> None:
        if self._webhook is not None:
            self._webhook.send({"run": self._run, "node": node, "level": level, "message": message})

    def flush(self, timeout_s: float) -> bool:
        """Wait for the webhook to take all that was sent, and return whether it has."""
        return self._webhook is None or self._webhook.flush(timeout_s)
