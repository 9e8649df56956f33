"""What every detector takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from plant_core.geometry import Floats, Point
from plant_core.io.images import Image, Picture, UnreadableError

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
