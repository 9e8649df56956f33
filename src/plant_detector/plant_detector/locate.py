"""The one step from pixels to centimetres."""

from plant_core.geometry import View, as_point
from plant_core.tracks import TrackRow
from plant_detector.detection import Detection


def locate(
    detection: Detection,
    view: View | None,
    frame: int = 0,
    time_min: float | None = None,
    lamp: str = "",
) -> TrackRow:
    """Return a detection as a row of a track, with centimetres if there is a view."""
    tip_px, stem_px = detection.tip_px, detection.stem_px
    tip_cm = stem_cm = None
    if view and stem_px is not None:
        # The base as seen now, so that a bumped camera does not move the plant.
        view = View(as_point(stem_px[0]), view.px_per_cm)
        stem_cm = view.to_cm(stem_px)
    if view and tip_px:
        tip_cm = as_point(view.to_cm(tip_px))
    return TrackRow(frame, time_min, lamp, detection.status, tip_px, tip_cm, stem_px, stem_cm)
