"""The box's lamps, flash and camera driven directly, as `calibrate` and `doctor` need them."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from plant_camera.capture import Capture, Photo, flash_photo
from plant_core.rig import Exposure, Rig
from plant_lights.hardware import Hardware, open_hardware
from plant_lights.lighting import Lighting


class Bench:
    def __init__(self, rig: Rig, hardware: Hardware) -> None:
        self.rig = rig
        self._lighting = Lighting(rig, hardware, time.monotonic())
        self._capture = Capture(rig.camera)

    def photo(self, lamp: str | None = None, *, flash: bool = True) -> Photo:
        """With the flash, it is taken just as a run takes one after a step under this lamp."""
        self._capture.wait_ready()
        self._lighting.command({lamp: 1.0} if lamp else {}, time.monotonic())
        if not flash:
            # A bulb takes as long to fade as to settle.
            time.sleep(self.rig.flash.settle_s)
            return self._capture.grab()
        return flash_photo(self._capture, self.rig.flash, self._switch_flash)

    def expose(self, exposure: Exposure | None) -> None:
        """None lets the camera choose."""
        self._capture.close()
        self._capture = Capture(self.rig.camera.model_copy(update={"exposure": exposure}))

    def close(self) -> None:
        self._capture.close()

    def _switch_flash(self, on: bool) -> None:
        self._lighting.flash(on, time.monotonic())


@contextmanager
def open_bench(rig: Rig) -> Iterator[Bench]:
    # A dropped SSH connection must switch the lamps off, as Ctrl-C does.
    for ending in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    with open_hardware(rig) as hardware, closing(Bench(rig, hardware)) as bench:
        yield bench
