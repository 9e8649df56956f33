"""The lights node: serves `lights/command` and `lights/flash`, and reports `lights/state`."""

import time
from collections import deque
from typing import Any

from std_srvs.srv import SetBool

from plant_core.errors import GrowboxError
from plant_core.geometry import Shares
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_lights.hardware import NO_HARDWARE, open_hardware
from plant_lights.lighting import Lighting

KNOWN_COMMANDS = 50
UPDATES_PER_STEP = 600
UPDATE_S = (0.01, 0.5)
NO_COMMANDS = "no commands come, so the lamps are in their safe state"
FLASH_LEFT_ON = "the flash was left on, and has been switched off"


class LightsNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("lights", **options)
        driver = self.parameter("driver", "rig", "rig: the rig file's devices; none: no hardware")
        if driver not in ("rig", "none"):
            raise GrowboxError(f"The parameter driver is {driver!r}; give rig or none")
        speed = (self.settings.speed if self.settings else None) or 1.0
        # A simulation waits for each command, so none is late in it.
        self._paced = driver == "rig" or self.settings is None
        hardware = NO_HARDWARE
        if driver == "rig":
            hardware = self.held.enter_context(open_hardware(self.rig))
        self._lighting = Lighting(self.rig, hardware, time.monotonic(), speed)
        self._known: deque[tuple[int, Shares]] = deque(maxlen=KNOWN_COMMANDS)
        self._stamp_ns = 0
        self._reported: Shares = {}
        self._state = self.publisher(topics.STATE)
        self.subscribe(topics.COMMAND, self._hear_command)
        self.create_service(SetBool, topics.FLASH_SERVICE, self._serve_flash)
        if self._paced:
            update_s = self.rig.step_min * 60 / speed / UPDATES_PER_STEP
            self.every(min(max(update_s, UPDATE_S[0]), UPDATE_S[1]), self._update)
            # A plain `ros2 topic pub` is heard only this way: obeyed alone, refused in a run.
            self.subscribe(topics.COMMAND, self._hear_command, latched=False)

    def tick(self) -> None:
        if self._paced:
            self._update(refresh=True)
        self.readings = {"serving": self._lighting.serving, "flash": self._lighting.flashing}

    def _hear_command(self, message: Any) -> None:
        stamp_ns, shares = messages.stamp_of(message), messages.shares_of(message)
        # A repeat is no sign of life. Only a command without a stamp is new each time.
        if not stamp_ns or (stamp_ns, shares) not in self._known:
            try:
                self._lighting.command(shares, time.monotonic())
            except GrowboxError as error:
                self.fault("command", f"a command was refused: {error}")
                return
            self._known.append((stamp_ns, shares))
            self._stamp_ns = stamp_ns or self._stamp_ns
            self.clear("command")
        self._report(always=True)

    def _serve_flash(self, request: Any, response: Any) -> Any:
        was_on = self._lighting.flashing
        self._lighting.flash(request.data, time.monotonic())
        response.success, response.message = True, topics.FLASH_WAS[was_on]
        return response

    def _update(self, *, refresh: bool = False) -> None:
        self._lighting.update(time.monotonic(), refresh=refresh)
        self._report(always=False)

    def _report(self, *, always: bool) -> None:
        lighting = self._lighting
        if always or lighting.serving != self._reported:
            self._reported = lighting.serving
            self._state.publish(messages.shares_message(self._stamp_ns, lighting.serving, self.rig))
        self.fault_if("strips", lighting.strip_fault)
        self.fault_if("watchdog", NO_COMMANDS if lighting.in_safe_state else "")
        self.fault_if("flash", FLASH_LEFT_ON if lighting.flash_overran else "")


def main() -> None:
    run_node(LightsNode)


if __name__ == "__main__":
    main()
