"""What a run's processes share beside ROS: each node's heartbeat, and what it has published.

Jazzy's rclpy does not say who sent a message, so a node notes the checksum of each that it
publishes. System V memory is used since it needs no disk, and goes with its last process.
"""

import ctypes
import os
import time
from typing import Self

from plant_core.errors import GrowboxError

NODES = ("camera", "detector", "controller", "lights", "recorder", "sim", "player")
MOST_TOPICS = 16
REMEMBERED = 1024
"""Messages of one node on one topic. A subscriber that lags by more has long been restarted."""
RING_WORDS = 1 + REMEMBERED
NODE_WORDS = 1 + MOST_TOPICS * RING_WORDS
Words = ctypes.c_uint64 * (len(NODES) * NODE_WORDS)
IPC_PRIVATE = IPC_RMID = 0
OWNER_ONLY = 0o600

libc = ctypes.CDLL(None, use_errno=True)
libc.shmat.restype = ctypes.c_ssize_t


class SharedMemory:
    def __init__(self, memory_id: int) -> None:
        self.id = memory_id
        self._address = libc.shmat(memory_id, None, 0)
        if self._address == -1:
            cause = os.strerror(ctypes.get_errno())
            raise GrowboxError(f"The run's shared memory cannot be used ({cause}); start it again")
        self._words = memoryview(Words.from_address(self._address)).cast("B").cast("Q")

    @classmethod
    def create(cls) -> Self:
        memory = cls(libc.shmget(IPC_PRIVATE, ctypes.c_size_t(ctypes.sizeof(Words)), OWNER_ONLY))
        # Linux keeps it, and lets others attach, for as long as one process has it.
        libc.shmctl(memory.id, IPC_RMID, None)
        return memory

    def close(self) -> None:
        self._words.release()
        libc.shmdt(ctypes.c_void_p(self._address))

    def beat(self, node: str) -> None:
        self._words[NODES.index(node) * NODE_WORDS] = time.monotonic_ns()

    def last_beat(self, node: str) -> float:
        """Return when a node last showed life, on the clock of `time.monotonic`."""
        return self._words[NODES.index(node) * NODE_WORDS] / 1e9

    def sent(self, node: str, topic_number: int) -> "SentMessages":
        start = NODES.index(node) * NODE_WORDS + 1 + topic_number * RING_WORDS
        return SentMessages(self._words[start : start + RING_WORDS])


class SentMessages:
    """A ring of checksums, after their count. Each publisher and subscriber has its own view."""

    def __init__(self, words: memoryview) -> None:
        self._words = words
        self._heard = max(0, words[0] - 1)

    def add(self, checksum: int) -> None:
        count = self._words[0]
        self._words[1 + count % REMEMBERED] = checksum
        self._words[0] = count + 1

    def expects(self, checksum: int) -> bool:
        """A publisher's messages come in order, so an earlier one is a recording being played."""
        count = self._words[0]
        for number in range(max(self._heard, count - REMEMBERED), count):
            if self._words[1 + number % REMEMBERED] == checksum:
                self._heard = number
                return True
        return False
