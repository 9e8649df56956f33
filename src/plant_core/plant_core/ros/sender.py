"""The start of a step: its messages are repeated until the recorder has saved it."""

import time
from collections.abc import Callable
from typing import Any

from plant_core.observation import Sighting
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode

REPEAT_S = 1.0


class SightingPublisher:
    def __init__(self, node: GrowboxNode, *, tips: bool = True) -> None:
        # Discovery keeps this order, so whoever hears a tip knows that a stem comes with it.
        self._stem = node.publisher(topics.STEM)
        self._tip = node.publisher(topics.TIP) if tips else None

    def publish(self, seen: Sighting) -> None:
        self._stem.publish(messages.stem_message(seen))
        if self._tip is not None and seen.tip_cm is not None:
            self._tip.publish(messages.tip_message(seen.stamp_ns, seen.tip_cm))


class StepSender:
    """Every node answers a stamp that it knows as it did before, so repeats do no harm.

    They carry a step past a node that was being restarted.
    """

    def __init__(self, node: GrowboxNode, *, photos: bool = True) -> None:
        self._rig = node.rig
        self._sightings = SightingPublisher(node, tips=not photos)
        if photos:
            self._photos = node.publisher(topics.PHOTO)
            self._info = node.publisher(topics.CAMERA_INFO)
        self._unsaved: tuple[int, Any] | None = None
        self._sent_at = 0.0
        self._run_is_over = False
        self.on_saved: Callable[[], None] = lambda: None
        node.subscribe(topics.SAVED, self._hear_saved)
        node.subscribe(topics.RESULT, self._hear_result)
        node.every(REPEAT_S / 4, self._repeat)

    @property
    def saved(self) -> bool:
        return self._unsaved is None

    def send_photo(self, stamp_ns: int, jpeg: bytes) -> None:
        if not self._run_is_over:
            self._info.publish(messages.camera_info_message(stamp_ns, self._rig))
            self._send(stamp_ns, messages.photo_message(stamp_ns, jpeg))

    def send_sighting(self, seen: Sighting) -> None:
        """Go past the detector: with a simulated tip, or the reason why there is no photo."""
        if not self._run_is_over:
            self._send(seen.stamp_ns, seen)

    def _send(self, stamp_ns: int, content: Any) -> None:
        self._unsaved, self._sent_at = (stamp_ns, content), time.monotonic()
        (self._sightings if isinstance(content, Sighting) else self._photos).publish(content)

    def _repeat(self) -> None:
        if self._unsaved is not None and time.monotonic() - self._sent_at >= REPEAT_S:
            self._send(*self._unsaved)

    def _hear_saved(self, message: Any) -> None:
        if self._unsaved is not None and self._unsaved[0] == messages.stamp_of(message):
            self._unsaved = None
            self.on_saved()

    def _hear_result(self, message: Any) -> None:
        self._run_is_over = True
