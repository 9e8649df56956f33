"""What of a run goes into its bag: each message once, at its step's time."""

from collections import deque
from pathlib import Path

from plant_bringup.bags.bag_reading import Recorded, stamp_in
from plant_bringup.bags.bag_writing import BagWriter
from plant_core.ros import topics
from plant_core.ros.topics import Topic

UNSTAMPED = (topics.SETUP, topics.EDITS, topics.DIAGNOSTICS)
MOST_WAITING = 100


class Recording:
    """Only `flush` and `close` touch the disk. After an OSError the next flush mends the bag."""

    def __init__(self, path: Path, latched: set[str], sync: bool) -> None:
        self._path, self._latched, self._sync = path, latched, sync
        self._writer: BagWriter | None = None
        self._waiting: deque[tuple[str, Topic, bytes]] = deque(maxlen=MOST_WAITING)
        self._now_ns = 0

    def add(self, name: str, topic: Topic, data: bytes) -> None:
        self._waiting.append((name, topic, data))
        if topic not in UNSTAMPED:
            self._now_ns = max(self._now_ns, stamp_in(data))

    def flush(self) -> None:
        if not (self._waiting and self._now_ns):
            return
        waiting = list(self._waiting)
        self._waiting.clear()
        writer, self._writer = self._writer, None
        writer = writer or BagWriter(self._path, self._latched, self._sync)
        for name, topic, data in waiting:
            time_ns = self._now_ns if topic in UNSTAMPED else stamp_in(data)
            if not _repeats(topic, data, writer.latest.get(name)):
                kind = f"{topic.type.__module__.partition('.')[0]}/msg/{topic.type.__name__}"
                writer.add(Recorded(name, kind, time_ns, data))
        writer.flush()
        self._writer = writer

    def close(self) -> None:
        self.flush()
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()


def _repeats(topic: Topic, data: bytes, before: bytes | None) -> bool:
    # The lamps' state may change within a step; any other message with a known stamp is a repeat.
    if before is None or topic in UNSTAMPED or topic is topics.STATE:
        return data == before
    return stamp_in(data) == stamp_in(before)
