"""What every detector takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from plant_core.geometry import Floats, Point, View, as_point
from plant_core.io.images import Image, Picture, UnreadableError
from plant_core.tracks import TrackRow

NO_PLANT = "no_plant"
DOUBTFUL = "doubtful"
DARK = "dark"
OUT_OF_VIEW = "out_of_view"
UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Detection:
    """`status` is `ok`, or why there is no tip. The stem is 10 points from base to tip."""

    status: str
    tip_px: Point | None = None
    stem_px: Floats | None = None

    def row(self, frame: int, time_min: float | None, lamp: str, view: View | None) -> TrackRow:
        tip_cm = stem_cm = None
        if view and self.stem_px is not None:
            # The base as seen now, so that a bumped camera does not move the plant.
            view = View(as_point(self.stem_px[0]), view.px_per_cm)
            stem_cm = view.to_cm(self.stem_px)
        if view and self.tip_px:
            tip_cm = as_point(view.to_cm(self.tip_px))
        return TrackRow(
            frame, time_min, lamp, self.status, self.tip_px, tip_cm, self.stem_px, stem_cm
        )


class Detector(ABC):
    """Follows one plant through frames given in order. `lamp` names the lamp that is lit."""

    def detect(self, frame: Image | Picture, lamp: str = "") -> Detection:
        try:
            return self._detect(frame if isinstance(frame, Picture) else Picture(frame), lamp)
        except UnreadableError:
            return Detection(UNREADABLE)

    def detect_jpeg(self, data: bytes, lamp: str = "") -> Detection:
        return self.detect(Picture(bytes(data)), lamp)

    def expect_growth(self) -> None:  # noqa: B027
        """Before the first frame: the tip that was given is from hours ago."""

    @abstractmethod
    def restart(self, tip_px: Point) -> None:
        """Take this as the tip in the next frame, and go on from there."""

    @abstractmethod
    def _detect(self, picture: Picture, lamp: str) -> Detection: ...
