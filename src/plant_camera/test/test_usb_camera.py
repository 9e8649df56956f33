from collections import deque

import cv2
import numpy as np
import pytest

from plant_camera.sources.usb_camera import UsbCamera
from plant_core.errors import GrowboxError
from plant_core.rig import Camera, Exposure

LOCKED = Exposure(time_us=20_000, gain=0, white_balance_k=4600)


class Webcam:
    """OpenCV's V4L2 capture: 640x480 at first, four buffers, and -1 for a missing control."""

    def __init__(self):
        self.light, self.plugged_in, self.ignores = 10, True, None
        self.frames = deque([self.light] * 6)  # Two more are in the camera itself.
        self.controls = {
            cv2.CAP_PROP_FRAME_WIDTH: 640,
            cv2.CAP_PROP_FRAME_HEIGHT: 480,
            cv2.CAP_PROP_AUTO_EXPOSURE: 3,
            cv2.CAP_PROP_EXPOSURE: 156,
            cv2.CAP_PROP_GAIN: 32,
            cv2.CAP_PROP_AUTO_WB: 1,
            cv2.CAP_PROP_WB_TEMPERATURE: 4000,
        }

    def isOpened(self):
        return self.plugged_in

    def get(self, control):
        return float(self.controls.get(control, -1))

    def set(self, control, value):
        automatic = self.controls[cv2.CAP_PROP_AUTO_EXPOSURE] == 3
        if control not in self.controls or (control == cv2.CAP_PROP_EXPOSURE and automatic):
            return False
        if control != self.ignores:
            self.controls[control] = round(value)
        return True

    def grab(self):
        self.frames.append(self.light)
        self.level = self.frames.popleft()
        return self.plugged_in

    def read(self):
        shape = self.controls[cv2.CAP_PROP_FRAME_HEIGHT], self.controls[cv2.CAP_PROP_FRAME_WIDTH], 3
        return (True, np.full(shape, self.level, np.uint8)) if self.grab() else (False, None)


@pytest.fixture
def webcam(monkeypatch):
    webcam = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *asked: {("/dev/video0", 200): webcam}[asked])
    return webcam


def camera(exposure=LOCKED):
    return UsbCamera(Camera(source="usb", width=320, height=240, exposure=exposure))


def test_the_frame_is_fresh_and_has_the_locked_exposure(webcam):
    usb = camera()
    for webcam.light in (200, 90):
        picture, exposure = usb.grab(0)
        assert (picture.size, picture.image().mean()) == ((320, 240), webcam.light)
    assert exposure == LOCKED
    assert webcam.get(cv2.CAP_PROP_AUTO_WB) == 0


def test_calibration_is_told_what_the_camera_chose(webcam):
    assert camera(None).grab(0)[1] == Exposure(time_us=15_600, gain=32, white_balance_k=4000)


@pytest.mark.parametrize(
    ("ignored", "message"),
    [
        (cv2.CAP_PROP_AUTO_EXPOSURE, "keeps its time_us automatic"),
        (cv2.CAP_PROP_GAIN, "gain is 32"),
    ],
)
def test_a_camera_that_ignores_its_settings_is_found_out(webcam, ignored, message):
    webcam.ignores = ignored
    with pytest.raises(GrowboxError, match=message):
        camera().grab(0)


def test_an_unplugged_camera_is_an_error(webcam):
    usb = camera()
    webcam.plugged_in = False
    with pytest.raises(GrowboxError, match="gave no frame"):
        usb.grab(0)
    with pytest.raises(GrowboxError, match="did not open"):
        camera()
