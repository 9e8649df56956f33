"""A mock pin for the real gpiozero. Its level outlives the process, as a stuck relay would."""

from gpiozero.pins.mock import MockPin
from wires import call


class WiredPin(MockPin):
    def _set_state(self, value):
        super()._set_state(value)
        self.clear_states()  # Its log would pass for a leak in the lights node.
        call("set_pin", self.info.name, bool(value))
