"""A USB camera, through OpenCV's V4L2 back end."""

import cv2

from plant_camera.sources.source import AUTOMATIC_FRAMES, check_exposure
from plant_core.errors import GrowboxError
from plant_core.io.images import Picture
from plant_core.rig import Camera, Exposure

# V4L2's four buffers hold frames from just after the last photo, and more are on their way.
STALE_FRAMES = 7
EXPOSURE_UNIT_US = 100
# Each setting: its property, and the property and values that make it manual and automatic.
CONTROLS = {
    "time_us": (cv2.CAP_PROP_EXPOSURE, (cv2.CAP_PROP_AUTO_EXPOSURE, 1, 3)),
    "gain": (cv2.CAP_PROP_GAIN, None),
    "white_balance_k": (cv2.CAP_PROP_WB_TEMPERATURE, (cv2.CAP_PROP_AUTO_WB, 0, 1)),
    "focus": (cv2.CAP_PROP_FOCUS, (cv2.CAP_PROP_AUTOFOCUS, 0, 1)),
}


class UsbCamera:
    def __init__(self, settings: Camera) -> None:
        self._name, self._exposure = f"USB camera {settings.device}", settings.exposure
        device = f"/dev/video{settings.device}" if settings.device.isdigit() else settings.device
        self._video = cv2.VideoCapture(device, cv2.CAP_V4L2)
        if not self._video.isOpened():
            raise GrowboxError(
                f"{self._name} did not open; check its cable and camera.device, "
                "and join the group video"
            )
        # Most cameras give their full size only as JPEG. The size is checked on every photo.
        self._video.set(cv2.CAP_PROP_FOURCC, int.from_bytes(b"MJPG", "little"))
        self._video.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        for name in CONTROLS:
            self._set(name, getattr(self._exposure, name, None))

    def grab(self, index: int) -> tuple[Picture, Exposure | None]:
        for _ in range(STALE_FRAMES + (0 if self._exposure else AUTOMATIC_FRAMES)):
            self._video.grab()
        found, image = self._video.read()
        if not found:
            raise GrowboxError(f"{self._name} gave no frame; check its cable")
        # A control that the camera lacks reads as -1.
        values = {name: self._video.get(control) for name, (control, _) in CONTROLS.items()}
        values["time_us"] *= EXPOSURE_UNIT_US
        if values["time_us"] <= 0:
            raise GrowboxError(f"{self._name} has no manual exposure; use a camera that has")
        got = Exposure.model_validate({name: v for name, v in values.items() if v >= 0})
        if self._exposure is not None:
            check_exposure(self._exposure, got)
        return Picture(image), got

    def _set(self, name: str, value: float | None) -> None:
        control, mode = CONTROLS[name]
        if mode is not None:
            switch, manual, automatic = mode
            self._video.set(switch, automatic if value is None else manual)
            if value is not None and self._video.get(switch) == automatic:
                raise GrowboxError(f"{self._name} keeps its {name} automatic; use another camera")
        unit = EXPOSURE_UNIT_US if name == "time_us" else 1
        if value is not None and not self._video.set(control, value / unit):
            raise GrowboxError(f"{self._name} refused its {name}; run growbox calibrate --exposure")
