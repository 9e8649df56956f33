"""Picamera2 0.3: one buffer, stale frames unless flushed, and automatic exposure by default."""

import time

import cv2
import numpy as np
from wires import call

LINE_US = 19


class Picamera2:
    def __init__(self, camera_num=0):
        self.camera_controls = call("open_camera", np.__file__, cv2.__file__)
        if camera_num or self.camera_controls is None:
            raise RuntimeError(f"No camera number {camera_num} found")
        self._controls = {}
        self._buffer_filled_at = None

    def create_still_configuration(self, main=None):
        return {"main": {"format": "BGR888", **(main or {})}}

    def configure(self, config):
        self._main, self._controls = config["main"], {}

    def set_controls(self, controls):
        for name in controls:
            if name not in self.camera_controls:
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self._controls |= controls

    def start(self):
        self._buffer_filled_at = time.monotonic()

    def autofocus_cycle(self):
        self.set_controls({"AfMode": 1})

    def capture_metadata(self):
        metadata = call("camera_metadata", self._controls)
        metadata["ExposureTime"] -= metadata["ExposureTime"] % LINE_US
        return metadata

    def capture_request(self, wait=None, flush=None):
        # Without a free buffer, or with a loose ribbon, the real call never returns.
        if self._buffer_filled_at is None or call("camera_hangs"):
            time.sleep(3600)
        exposed_at = time.monotonic() if flush else self._buffer_filled_at
        self._buffer_filled_at = None
        return CompletedRequest(self, exposed_at)


class CompletedRequest:
    def __init__(self, camera, exposed_at):
        self._camera, self._metadata = camera, camera.capture_metadata()
        self._buffer = call("expose", exposed_at, self._metadata)

    def make_array(self, name):
        width, height = self._camera._main["size"]
        bgr = np.frombuffer(self._buffer, np.uint8).reshape(height, width, 3)
        return (bgr if self._camera._main["format"] == "RGB888" else bgr[..., ::-1]).copy()

    def get_metadata(self):
        return self._metadata

    def release(self):
        self._buffer, self._camera._buffer_filled_at = None, time.monotonic()
