"""From a frame to the plant's tip and stem."""

from plant_core.errors import GrowboxError
from plant_core.geometry import Point
from plant_core.rig import Rig
from plant_detector.apex.detector import ApexDetector
from plant_detector.backgrounds import Backgrounds, read_backgrounds
from plant_detector.detection import Detection, Detector
from plant_detector.paper import PaperDetector

__all__ = ["Detection", "Detector", "detector_for", "make_detector"]


def make_detector(
    anchor_px: Point,
    tip_px: Point | None = None,
    method: str = "apex",
    backgrounds: Backgrounds | None = None,
) -> Detector:
    """Return a detector for the shoot that starts at `anchor_px`.

    `tip_px` is where the tip was last known to be. `restart` gives one that is certain.
    """
    if method == "apex":
        return ApexDetector(anchor_px, tip_px, backgrounds or {})
    if method == "paper":
        return PaperDetector(anchor_px, tip_px, backgrounds or {})
    raise GrowboxError(f"There is no detector {method!r}; use apex or paper")


def detector_for(rig: Rig, tip_px: Point | None) -> Detector:
    """Return the detector that a rig file describes."""
    folder = rig.detector.backgrounds
    backgrounds = read_backgrounds(folder, rig.lamp_names) if folder else None
    return make_detector(rig.camera.anchor_px, tip_px, rig.detector.method, backgrounds)
