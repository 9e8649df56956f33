import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_lights.hardware import Hardware
from plant_lights.lighting import Lighting

STEP_S = 300


class Devices:
    lamp, flash, broken = None, False, False

    def show(self, lamp):
        if self.broken:
            raise GrowboxError("no data")
        self.lamp = lamp

    def switch(self, on):
        self.flash = on


def lit_box(**rig):
    devices = Devices()
    return Lighting(Rig.model_validate(rig), Hardware(devices, devices.switch), 0), devices


def seconds_lit(lighting, devices, start, end):
    seconds = Counter()
    for now in range(start, end):
        lighting.update(now + 0.5)
        seconds[devices.lamp] += 1
    return seconds


@given(st.floats(0, 1), st.floats(0, 1))
def test_each_lamp_gets_its_share_of_a_step(left, right):
    lighting, devices = lit_box()
    lighting.command({"left": left, "right": right}, 0)
    seconds = seconds_lit(lighting, devices, 0, STEP_S)
    for lamp, share in (("left", left), ("right", right)):
        assert seconds[lamp] == pytest.approx(STEP_S * share / max(1, left + right), abs=1.01)
        assert lighting.serving.get(lamp, 0) == pytest.approx(seconds[lamp] / STEP_S, abs=0.004)


def test_a_command_sent_every_second_still_reaches_its_second_lamp():
    lighting, devices = lit_box()
    for now in range(200):
        lighting.command({"left": 0.5, "right": 0.5}, now)
    assert devices.lamp == "right"


@pytest.mark.parametrize("shares", [{"top": 1}, {"left": -1}, {"left": math.nan}, {"left": 80}])
def test_a_senseless_command_changes_nothing(shares):
    lighting, devices = lit_box()
    lighting.command({"right": 1.0}, 0)
    with pytest.raises(GrowboxError):
        lighting.command(shares, 1)
    assert (devices.lamp, lighting.serving) == ("right", {"right": 1.0})


@pytest.mark.parametrize(
    ("state", "expected"), [("even", {"left": 3000, "right": 3000}), ("dark", {None: 6000})]
)
def test_without_commands_the_lamps_go_to_the_safe_state(state, expected):
    lighting, devices = lit_box(strips={"safe_state": state})
    lighting.command({"left": 1.0}, 0)
    assert seconds_lit(lighting, devices, 0, 900) == {"left": 900}
    assert seconds_lit(lighting, devices, 900, 6900) == expected
    assert lighting.in_safe_state
    lighting.command({"right": 1.0}, 6900)
    assert (devices.lamp, lighting.in_safe_state) == ("right", False)


@pytest.mark.parametrize(("keep_lamp", "in_photo"), [(False, None), (True, "left")])
def test_after_the_flash_comes_the_lamp_that_is_due(keep_lamp, in_photo):
    lighting, devices = lit_box(flash={"keep_lamp": keep_lamp})
    lighting.command({"left": 0.5, "right": 0.5}, 0)
    lighting.flash(True, 148)
    assert (devices.flash, devices.lamp) == (True, in_photo)
    lighting.flash(False, 151)
    assert (devices.flash, devices.lamp) == (False, "right")


def test_asking_again_does_not_keep_the_flash_on():
    lighting, devices = lit_box()
    lighting.command({"left": 1.0}, 0)
    for now in range(19):
        lighting.flash(True, now)
    lighting.update(19)
    assert (devices.flash, devices.lamp, lighting.flash_overran) == (False, "left", True)


def test_strips_that_fail_are_not_reported_as_lit_and_are_tried_again():
    lighting, devices = lit_box()
    devices.broken = True
    lighting.command({"left": 1.0}, 0)
    assert (lighting.serving, lighting.strip_fault) == ({}, "no data")
    devices.broken = False
    lighting.update(1, refresh=True)
    assert (lighting.serving, devices.lamp) == ({"left": 1.0}, "left")
