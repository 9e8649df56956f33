"""Each node's health, as its diagnostics and its silences show it."""

import json
import time
from collections.abc import Iterable

from plant_core.errors import kind_of
from plant_core.runs import NodeHealth

STALE_S = 30.0
STARTING = "starting"


class Health:
    def __init__(self, names: Iterable[str], now: float) -> None:
        starting = NodeHealth(level="warn", message=STARTING, heard_at=time.time())
        self.nodes = dict.fromkeys(names, starting)
        self._heard = dict.fromkeys(self.nodes, now)

    def hear(self, name: str, health: NodeHealth, now: float) -> bool:
        """Take in a node's own word, and return whether it is news."""
        before = self.nodes[name]
        self.nodes[name], self._heard[name] = health, now
        return (before.level, kind_of(before.message)) != (health.level, kind_of(health.message))

    def finish(self) -> None:
        """A quick run may be over before a node has said anything. A fault stays on record."""
        for name, node in self.nodes.items():
            if node.level == "ok" or node.message == STARTING:
                self.nodes[name] = NodeHealth(level="ok", message="finished", heard_at=time.time())

    def fall_silent(self, now: float) -> list[str]:
        """Mark the nodes that have been quiet for too long, and return those that are newly so."""
        quiet = [name for name, heard in self._heard.items() if now - heard > STALE_S]
        newly = [name for name in quiet if self.nodes[name].level != "stale"]
        for name in newly:
            last_heard = self.nodes[name].heard_at
            self.nodes[name] = NodeHealth(level="stale", message="silent", heard_at=last_heard)
        return newly

    def json(self) -> str:
        return json.dumps({name: node.model_dump() for name, node in self.nodes.items()}, indent=2)
