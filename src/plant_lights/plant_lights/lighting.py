"""What is lit at each moment: a step's shares in turn, the flash, and the watchdog's safe state."""

import math

from plant_core.errors import GrowboxError
from plant_core.geometry import Shares
from plant_core.light import LightField, servable
from plant_core.rig import Rig
from plant_lights.hardware import Hardware

# Steps of a sped-up run can be shorter than a busy machine's delays.
SHORTEST_WATCHDOG_S = 3.0
FLASH_GRACE_S = 2.0


def lamp_at(shares: Shares, phase: float) -> str | None:
    """Return whose turn it is at a fraction of the step. Time that is left over is dark."""
    for lamp, share in shares.items():
        phase -= share
        if phase < 0:
            return lamp
    return None


class Lighting:
    """The shares repeat every step until the next command. Times are seconds on a steady clock."""

    def __init__(self, rig: Rig, hardware: Hardware, now: float, speed: float = 1.0) -> None:
        self._rig, self._hardware = rig, hardware
        self._step_s = rig.step_min * 60 / speed
        self._patience_s = max(rig.strips.watchdog_steps * self._step_s, SHORTEST_WATCHDOG_S)
        self._longest_flash_s = rig.flash.settle_s + rig.camera.timeout_s + FLASH_GRACE_S
        self._flash_replaces_lamp = rig.flash.driver != "none" and not rig.flash.keep_lamp
        self._shares: Shares = {}
        self._began = self._heard = now
        self._flash_ends = math.inf
        self._shown: str | None = None
        self.in_safe_state = False
        self.flash_overran = False
        self.strip_fault = ""

    @property
    def serving(self) -> Shares:
        return {} if self.strip_fault else self._shares

    @property
    def flashing(self) -> bool:
        return self._flash_ends < math.inf

    def command(self, shares: Shares, now: float) -> None:
        """Shares that stay the same keep their rhythm, however often they are sent."""
        shares = servable(shares, self._rig)
        if shares != self._shares:
            self._shares, self._began = shares, now
        self._heard, self.in_safe_state = now, False
        self.update(now)

    def flash(self, on: bool, now: float) -> None:
        """Asking again does not put off the deadline."""
        self._flash_ends = min(self._flash_ends, now + self._longest_flash_s) if on else math.inf
        self.flash_overran &= not on
        self._hardware.switch_flash(on)
        self.update(now)

    def update(self, now: float, *, refresh: bool = False) -> None:
        """Call it often. `refresh` writes even without a change, for strips that lost power."""
        if now >= self._flash_ends:
            self._flash_ends, self.flash_overran = math.inf, True
            self._hardware.switch_flash(False)
        if now - self._heard > self._patience_s and not self.in_safe_state:
            even = self._rig.strips.safe_state == "even"
            self._shares = LightField(self._rig).even if even else {}
            self._began, self.in_safe_state = now, True
        lamp = lamp_at(self._shares, (now - self._began) / self._step_s % 1)
        if self.flashing and self._flash_replaces_lamp:
            lamp = None
        if lamp != self._shown or refresh:
            self._shown = lamp
            try:
                self._hardware.strips.show(lamp)
                self.strip_fault = ""
            except GrowboxError as error:
                self.strip_fault = str(error)
