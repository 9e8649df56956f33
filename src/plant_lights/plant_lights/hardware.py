"""Taking hold of the strips and the flash, and leaving both off."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass

from plant_core.errors import GrowboxError
from plant_core.rig import Flash, Rig
from plant_core.system.locks import sole_use
from plant_core.system.optional import import_optional
from plant_lights.strips import NoStrips, Strips, open_strips


@dataclass(frozen=True)
class Hardware:
    strips: Strips
    switch_flash: Callable[[bool], None]


NO_HARDWARE = Hardware(NoStrips(), lambda on: None)


@contextmanager
def open_hardware(rig: Rig) -> Iterator[Hardware]:
    """Strips keep their colour through a crash or a reboot, so they are blanked first too."""
    with ExitStack() as stack:
        stack.enter_context(_sole_use(rig))
        try:
            switch_flash = stack.enter_context(_relay(rig.flash))
        finally:
            # A broken relay is no reason to leave a strip lit.
            strips = open_strips(rig)
            strips.show(None)
        stack.callback(strips.show, None)
        yield Hardware(strips, switch_flash)


@contextmanager
def _relay(flash: Flash) -> Iterator[Callable[[bool], None]]:
    if flash.driver == "none":
        yield NO_HARDWARE.switch_flash
        return
    gpiozero = import_optional("gpiozero", "apt install python3-gpiozero python3-lgpio")
    try:
        # gpiozero warns of every pin library that it tries before the one that works.
        with warnings.catch_warnings(action="ignore"):
            relay = gpiozero.OutputDevice(
                flash.pin, active_high=flash.active_high, initial_value=False
            )
    except Exception as error:  # Each pin library has error classes of its own.
        raise GrowboxError(
            f"The flash relay on pin {flash.pin} did not start: {error}; "
            "install python3-lgpio, join the group gpio, and check flash.pin"
        ) from error
    with relay:
        try:
            yield lambda on: relay.on() if on else relay.off()
        finally:
            relay.off()


def _sole_use(rig: Rig) -> AbstractContextManager[None]:
    """Keep a second run, `doctor` or `calibrate` from switching the lamps of a running box."""
    if rig.strips.driver == "none":
        return nullcontext()
    # As with a lock file, programs with a temporary folder of their own keep to themselves.
    name = f"{os.environ.get('TMPDIR', '/tmp')}/pin-{rig.strips.pin}"
    return sole_use(name, "Another growbox is using the lamps; stop it first")
