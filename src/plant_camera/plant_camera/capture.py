"""Taking photos through a process that can be killed, under the settled flash."""

import threading
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from plant_core.errors import GrowboxError
from plant_core.rig import Camera, Exposure, Flash
from plant_core.system.helper_process import HelperProcess

START_S = 60
BUFFERS = 8
"""A driver that has stopped may go on handing out any of its last frames."""
MOST_REPEATS = 3
"""A video may repeat a frame or two. A sensor's noise never does."""
RESTART_EVERY = 12


class FootageEndedError(GrowboxError):
    """A video or folder that stands for the camera has no more frames."""


@dataclass(frozen=True)
class Photo:
    jpeg: bytes
    size: tuple[int, int]
    exposure: Exposure | None


class Capture:
    """Every failure is a GrowboxError, after which the camera is started afresh."""

    def __init__(self, settings: Camera, stop: threading.Event | None = None) -> None:
        self.settings = settings
        self.stop = stop or threading.Event()
        """Set it from any thread to cut a wait short."""
        self._ready = False
        self._start()

    def wait_ready(self) -> None:
        if self._worker.has_ended:
            self._restart()
        if not self._ready:
            self._receive(START_S)
            self._ready = True

    def grab(self, index: int = 0) -> Photo:
        self.wait_ready()
        self._worker.send(index)
        try:
            photo: Photo = self._receive(self.settings.timeout_s)
        except GrowboxError:
            if not self.stop.is_set():
                self._restart()
            raise
        return photo

    def close(self) -> None:
        self._worker.close()

    def _start(self) -> None:
        self._worker = HelperProcess("plant_camera.worker")
        self._worker.send(self.settings)

    def _restart(self) -> None:
        self.close()
        self._ready = False
        self._start()

    def _receive(self, timeout_s: float) -> Any:
        try:
            reply = self._worker.receive(timeout_s, self.stop)
        except TimeoutError:
            reply = GrowboxError(f"The camera gave no answer in {timeout_s:g} s; check its cable")
        except EOFError:
            reply = GrowboxError("The camera's driver crashed; check it with growbox doctor")
        if isinstance(reply, GrowboxError):
            self.close()
            raise reply
        return reply


class FreezeCheck:
    """Notices a camera that gives old photos again, and restarts it now and then."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._checksums: deque[int] = deque(maxlen=BUFFERS)
        self._repeats = 0

    def check(self, photo: Photo) -> None:
        checksum = zlib.crc32(photo.jpeg)
        self._repeats = self._repeats + 1 if checksum in self._checksums else 0
        self._checksums.append(checksum)
        if self._repeats > MOST_REPEATS:
            if self._repeats % RESTART_EVERY == MOST_REPEATS + 1:
                self._capture.close()
            raise GrowboxError(
                f"The last {self._repeats} photos are identical to earlier ones, so the camera "
                "is frozen or in the dark; check it and the flash"
            )


def flash_photo(
    capture: Capture, flash: Flash, switch: Callable[[bool], None], index: int = 0
) -> Photo:
    """The camera is started first, so that the flash is on no longer than it must be."""
    capture.wait_ready()
    if flash.driver == "none":
        return capture.grab(index)
    try:
        switch(True)
        capture.stop.wait(flash.settle_s)
        return capture.grab(index)
    finally:
        switch(False)


def check_size(photo: Photo, settings: Camera) -> None:
    """At another size, the calibrated stem base and scale would be wrong."""
    if photo.size != (settings.width, settings.height):
        raise GrowboxError(
            f"The camera gives {photo.size[0]}x{photo.size[1]} pixels, but the rig file says "
            f"{settings.width}x{settings.height}; run growbox calibrate"
        )
