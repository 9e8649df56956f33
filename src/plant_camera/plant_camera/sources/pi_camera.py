"""A Raspberry Pi camera module, through Picamera2."""

from typing import Any

from plant_camera.sources.source import AUTOMATIC_FRAMES, check_exposure
from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.rig import Camera, Exposure
from plant_core.system.optional import import_optional

MANUAL_FOCUS = 0
# Picamera2 names formats by the word, not the byte: this one is B, G, R in memory.
OPENCV_FORMAT = "RGB888"
CONTROLS = {
    "time_us": "ExposureTime",
    "gain": "AnalogueGain",
    "colour_gains": "ColourGains",
    "focus": "LensPosition",
}


class PiCamera:
    def __init__(self, settings: Camera) -> None:
        library = import_optional(
            "picamera2", "apt install python3-picamera2; on Ubuntu use `camera.source: ros`"
        )
        self._exposure = settings.exposure
        try:
            self._camera = library.Picamera2(int(settings.device))
            main = {"size": (settings.width, settings.height), "format": OPENCV_FORMAT}
            self._camera.configure(self._camera.create_still_configuration(main))
            # Set before the start, they hold from the first frame.
            self._camera.set_controls(self._controls())
            self._camera.start()
        except (RuntimeError, IndexError, ValueError) as error:
            raise GrowboxError(
                f"Pi camera {settings.device} did not start: {error}; "
                "check its ribbon, camera.device, and that no other program uses it"
            ) from error

    def grab(self, index: int) -> tuple[Picture, Exposure]:
        if self._exposure is None:
            self._let_it_adjust()
        request = self._camera.capture_request(flush=True)
        try:
            image, metadata = request.make_array("main"), request.get_metadata()
        finally:
            request.release()
        got = Exposure(**{name: metadata.get(control) for name, control in CONTROLS.items()})
        if self._exposure is not None:
            check_exposure(self._exposure, got)
        return Picture(image), got

    def _let_it_adjust(self) -> None:
        if "AfMode" in self._camera.camera_controls:
            self._camera.autofocus_cycle()
        for _ in range(AUTOMATIC_FRAMES):
            self._camera.capture_metadata()

    def _controls(self) -> dict[str, Any]:
        if self._exposure is None:
            # Plants hold still, so a long time is better than a noisy gain.
            return {"AnalogueGain": self._camera.camera_controls["AnalogueGain"][0]}
        values = self._exposure.model_dump(include=set(CONTROLS), exclude_none=True)
        manual = {"AfMode": MANUAL_FOCUS} if "focus" in values else {}
        return manual | {CONTROLS[name]: value for name, value in values.items()}
