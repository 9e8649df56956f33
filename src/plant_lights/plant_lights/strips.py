"""Drivers for the lamps' LED strips, which are chained on one data line.

A driver shows one lamp or none, in one write to the chain, so two can never be lit together.
"""

import atexit
import itertools
from pathlib import Path
from typing import Protocol

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_core.system.optional import import_optional

SPI_DEVICE = "/dev/spidev0.0"
SPI_BUFFER = Path("/sys/module/spidev/parameters/bufsiz")
SECOND_PWM_PINS = (13, 19)
SPI_ADVICE = "enable SPI, join the groups spi and gpio, and log in again"


class Strips(Protocol):
    def show(self, lamp: str | None) -> None:
        """Light this lamp and blank the others, or raise GrowboxError."""


class NoStrips:
    """For a simulation, or a rig that says that none are wired."""

    def show(self, lamp: str | None) -> None:
        pass


class Ws281xStrips:
    """Up to the Pi 4."""

    def __init__(self, rig: Rig) -> None:
        library = import_optional("rpi_ws281x", "pip install rpi-ws281x, on the Pi")
        pin, self._leds = rig.strips.pin, _leds_by_lamp(rig)
        self._colours = {name: library.Color(*rgb) for name, rgb in _rgb_by_lamp(rig).items()}
        count = sum(lamp.leds for lamp in rig.lamps)
        channel = int(pin in SECOND_PWM_PINS)
        self._chain = library.PixelStrip(count, pin, dma=rig.strips.dma, channel=channel)
        try:
            self._chain.begin()
        except RuntimeError as error:
            # The library's exit hook crashes on a strip that never began.
            atexit.unregister(self._chain._cleanup)
            raise GrowboxError(
                f"The strips did not start: {error}; {SPI_ADVICE}. Only pin 10 works without "
                "root, and a Pi 5 needs `strips.driver: pi5`"
            ) from error

    def show(self, lamp: str | None) -> None:
        for name, leds in self._leds.items():
            self._chain[leds.start : leds.stop] = self._colours[name] if name == lamp else 0
        try:
            self._chain.show()
        except RuntimeError as error:
            raise _write_failed(error) from error


class Pi5Strips:
    """The Pi 5, whose pins rpi_ws281x cannot reach."""

    def __init__(self, rig: Rig) -> None:
        library = import_optional("pi5neo", "pip install pi5neo, on the Pi 5")
        self._leds, self._rgb = _leds_by_lamp(rig), _rgb_by_lamp(rig)
        count = sum(lamp.leds for lamp in rig.lamps)
        try:
            self._chain = library.Pi5Neo(SPI_DEVICE, count, quiet_mode=True)
        except OSError as error:
            raise _write_failed(error) from error
        # The library keeps quiet about a device that it could not open.
        if self._chain.spi.fileno() < 0:
            raise GrowboxError(f"The strips did not start: cannot open {SPI_DEVICE}; {SPI_ADVICE}")
        # It also splits a write that is too long, and the second part lands on the first lamp.
        if int(SPI_BUFFER.read_text()) < len(self._chain.raw_data):
            raise _write_failed("the kernel's SPI buffer is too small")

    def show(self, lamp: str | None) -> None:
        self._chain.clear_strip()
        if lamp is not None:
            for led in self._leds[lamp]:
                self._chain.set_led_color(led, *self._rgb[lamp])
        try:
            self._chain.update_strip(sleep_duration=None)
        except OSError as error:
            raise _write_failed(error) from error


def open_strips(rig: Rig) -> Strips:
    if rig.strips.driver == "none":
        return NoStrips()
    return Pi5Strips(rig) if rig.strips.driver == "pi5" else Ws281xStrips(rig)


def _leds_by_lamp(rig: Rig) -> dict[str, range]:
    ends = itertools.accumulate((lamp.leds for lamp in rig.lamps), initial=0)
    return dict(
        zip(rig.lamp_names, itertools.starmap(range, itertools.pairwise(ends)), strict=True)
    )


def _rgb_by_lamp(rig: Rig) -> dict[str, tuple[int, int, int]]:
    return {lamp.name: rig.strips.rgb(lamp.brightness) for lamp in rig.lamps}


def _write_failed(cause: object) -> GrowboxError:
    advice = "add spidev.bufsiz=32768 to /boot/firmware/cmdline.txt and reboot"
    return GrowboxError(f"The strips took no data: {cause}; {advice}")
