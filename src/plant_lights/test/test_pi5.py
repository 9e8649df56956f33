import sys
from types import SimpleNamespace

import pytest

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_lights import strips

RIG = Rig.model_validate({"strips": {"driver": "pi5", "colour": [200, 0, 100], "brightness": 0.5}})
OFF = (0, 0, 0)


class Pi5Neo:
    """pi5neo 1.1.0: 24 bytes an LED, and no word about a device that did not open."""

    opens = True
    shown = None

    def __init__(self, spi_device, num_leds, quiet_mode=False):
        self.spi = SimpleNamespace(fileno=lambda: 3 if self.opens else -1)
        self.raw_data = [0] * 24 * num_leds
        self.led_state = [OFF] * num_leds

    def clear_strip(self):
        self.led_state = [OFF] * len(self.led_state)

    def set_led_color(self, index, red, green, blue):
        self.led_state[index] = red, green, blue

    def update_strip(self, sleep_duration=0.1):
        Pi5Neo.shown = list(self.led_state)


@pytest.fixture(autouse=True)
def pi5(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pi5neo", SimpleNamespace(Pi5Neo=Pi5Neo))
    monkeypatch.setattr(strips, "SPI_BUFFER", tmp_path / "bufsiz")
    strips.SPI_BUFFER.write_text("32768\n")


def test_one_write_switches_sides():
    chain = strips.open_strips(RIG)
    chain.show("left")
    chain.show("right")
    assert Pi5Neo.shown == [OFF] * 144 + [(100, 0, 50)] * 144
    chain.show(None)
    assert Pi5Neo.shown == [OFF] * 288


def test_a_device_that_did_not_open_is_an_error(monkeypatch):
    monkeypatch.setattr(Pi5Neo, "opens", False)
    with pytest.raises(GrowboxError, match="enable SPI"):
        strips.open_strips(RIG)


def test_the_default_spi_buffer_is_refused():
    strips.SPI_BUFFER.write_text("4096\n")
    with pytest.raises(GrowboxError, match=r"spidev\.bufsiz=32768"):
        strips.open_strips(RIG)


def test_a_missing_library_never_becomes_a_pretend_strip(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi5neo", None)
    with pytest.raises(GrowboxError, match="pip install pi5neo"):
        strips.open_strips(RIG)
