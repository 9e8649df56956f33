"""rpi-ws281x 5.0.0: unchecked colours, LEDs that hold their colour, and a crash at exit."""

import atexit
import os
import signal

from wires import call


def Color(red, green, blue, white=0):
    return (white << 24) | (red << 16) | (green << 8) | blue


class PixelStrip:
    def __init__(self, num, pin, freq_hz=800000, dma=10, invert=False, brightness=255, channel=0):
        self._pixels, self._wiring, self._began = [0] * num, (pin, dma, channel), False
        atexit.register(self._cleanup)

    def begin(self):
        pin, _, channel = self._wiring
        if pin not in ((10, 12, 18, 21), (13, 19))[channel]:
            raise RuntimeError("ws2811_init failed with code -11 (Selected GPIO not possible)")
        if not call("open_strips"):
            raise RuntimeError("ws2811_init failed with code -13 (Unable to initialize SPI)")
        self._began = True

    def __setitem__(self, place, colour):
        self._crash_unless_began()
        places = range(len(self._pixels))[place]
        for index in places if isinstance(place, slice) else [places]:
            self._pixels[index] = colour

    def show(self):
        self._crash_unless_began()
        if not call("write_strips", self._pixels):
            raise RuntimeError("ws2811_render failed with code -14 (SPI transfer error)")

    def _cleanup(self):
        self._crash_unless_began()
        self._began = False

    def _crash_unless_began(self):
        if not self._began:
            os.kill(os.getpid(), signal.SIGSEGV)
