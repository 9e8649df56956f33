"""A whole time-lapse through a detector."""

from collections.abc import Iterable, Iterator, Mapping

from plant_core.geometry import Point, View
from plant_core.io.images import Frame
from plant_core.io.lamp_logs import LampLog
from plant_core.tracks import TrackRow
from plant_detector.detection import Detector
from plant_detector.locate import locate


def track_frames(
    frames: Iterable[Frame],
    detector: Detector,
    view: View | None = None,
    lamps: LampLog | None = None,
    corrections: Mapping[int, Point] | None = None,
) -> Iterator[tuple[Frame, TrackRow]]:
    """Yield every frame with its row. `corrections` gives the true tip in some frames."""
    for index, frame in enumerate(frames):
        if corrections and index in corrections:
            detector.restart(corrections[index])
        lamp = lamps.lamp_at(index, frame.time_min, frame.taken) if lamps else ""
        detection = detector.detect(frame.picture, lamp)
        yield frame, locate(detection, view, index, frame.time_min, lamp)
