"""The detector node: each photo gives a stem message, and a tip if it shows one."""

import math
from contextlib import suppress
from typing import Any

from sensor_msgs.msg import Image

from plant_core.errors import GrowboxError
from plant_core.geometry import Point, as_point
from plant_core.io.images import Picture
from plant_core.observation import JUMPED, Sighting
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.ros.sender import SightingPublisher
from plant_core.tracks import TrackRow
from plant_detector import detector_for
from plant_detector.detection import UNREADABLE
from plant_detector.locate import locate
from plant_detector.overlay import draw_overlay

STALE_TIP_NS = 30 * 60 * 10**9


class DetectorNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("detector", **options)
        self._tip_px: Point | None = self.rig.detector.tip_px
        self._tip_seen_ns = math.inf
        """The last tip that the run believed, and its stamp."""
        self._has_strayed = False
        self._log_offset = 0
        self._frame = self._read_log()
        self._detector = detector_for(self.rig, self._tip_px)
        self._lamp = ""
        self._last: Sighting | None = None
        self._undrawn: tuple[bytes, TrackRow, int] | None = None
        self._sightings = SightingPublisher(self)
        self._overlays = self.publisher(topics.OVERLAY)
        self.subscribe(topics.STATE, self._hear_state)
        self.subscribe(topics.PHOTO, self._hear_photo)

    def tick(self) -> None:
        # Drawn only for a viewer, and at most once a second, however fast a simulation runs.
        if self._undrawn is not None and self._overlays.get_subscription_count():
            (jpeg, row, stamp_ns), self._undrawn = self._undrawn, None
            picture = Picture(jpeg)
            pixels = draw_overlay(picture, row, picture.size)
            height, width, _ = pixels.shape
            message = Image(height=height, width=width, encoding="bgr8", step=3 * width)
            message.header = messages.header(stamp_ns)
            message.data.frombytes(pixels.tobytes())
            self._overlays.publish(message)

    def _read_log(self) -> int:
        """Learn what the run has believed since the last call, and return the number of steps."""
        count = 0
        steps = self.folder.steps_from(self._log_offset, self.rig) if self.folder else ()
        for step, self._log_offset in steps:
            count += 1
            if step.seen.tip_cm is not None:
                self._tip_px, self._tip_seen_ns = step.seen.tip_px, step.stamp_ns
            if step.seen.tip_px is not None:
                self._has_strayed = step.seen.status == JUMPED
        return count

    def _hear_state(self, message: Any) -> None:
        lit = messages.shares_of(message)
        self._lamp = max(lit, key=lit.__getitem__, default="")

    def _hear_photo(self, message: Any) -> None:
        stamp_ns = messages.stamp_of(message)
        if self._last is None or self._last.stamp_ns != stamp_ns:
            self._last = self._look(stamp_ns, message.data.tobytes())
        self._sightings.publish(self._last)

    def _look(self, stamp_ns: int, jpeg: bytes) -> Sighting:
        is_new = self._last is None
        if self._last is not None and self._last.tip_cm is None:
            with suppress(GrowboxError):
                self._read_log()
            # Having lost a cane, it would go on looking for a cane.
            if is_new := self._has_strayed:
                self._detector = detector_for(self.rig, self._tip_px)
        if is_new:
            self._has_strayed = False
            if stamp_ns - self._tip_seen_ns > STALE_TIP_NS:
                self._detector.expect_growth()
        detection = self._detector.detect_jpeg(jpeg, self._lamp)
        row = locate(detection, self.rig.view, self._frame, lamp=self._lamp)
        self._frame += 1
        self.readings["status"] = row.status
        if row.status == UNREADABLE:
            self.events.add("missed_photo", "the photo is empty or cut off")
        else:
            self._undrawn = jpeg, row, stamp_ns
        tip_cm = row.tip_cm and (round(row.tip_cm[0], 4), round(row.tip_cm[1], 4))
        base_px = None if row.stem_px is None else as_point(row.stem_px[0])
        return Sighting(stamp_ns, row.status, tip_cm, row.stem_cm, base_px)


def main() -> None:
    run_node(DetectorNode)


if __name__ == "__main__":
    main()
