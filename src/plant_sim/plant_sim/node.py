"""The sim node: a plant that grows by `lights/state`, in place of the camera or the detector."""

from itertools import pairwise
from typing import Any

from rosgraph_msgs.msg import Clock

from plant_core.errors import GrowboxError
from plant_core.geometry import Shares
from plant_core.observation import Sighting
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.ros.sender import StepSender
from plant_core.system.clock import Pace
from plant_sim.plants.registry import BEAN, plants_named
from plant_sim.simulation import Simulation

FIRST_STAMP_NS = 10**9
"""Not zero, which to ROS means that there is no time yet."""


class SimNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("sim", **options)
        plant = self.parameter("plant", BEAN, "A built-in plant, a model file or FILE.py:Class")
        plug_in = self.parameter("plant_plug_in", "", "In a run: the user's class, if one grows")
        self._seed = self.parameter("seed", 0, "Which plant grows", (0, 2**63 - 1))
        render = self.parameter("render", False, "Publish photos of the plant instead of its tip")
        speed = self.parameter(
            "speed", 0.0, "Simulated seconds per second; 0 is as fast as possible", (0.0, 1e9)
        )
        # A run's settings say which plant it is, but only the user's own words may name code.
        source = None if self.settings is None or plug_in else self.settings.plant_source
        if source == "plug_in":
            raise GrowboxError(f"{plant} is your own code; name it in the parameter plant_plug_in")
        self._plant = plants_named(plug_in or plant, self.rig, source).make(self._seed)
        self._simulation = Simulation([self._plant], self.rig, self._seed)
        self._renderer = None
        if render:
            from plant_sim.render import Renderer

            self._renderer = Renderer(self.rig, self._seed)
        self._next_lit: Shares | None = None
        self._pace = Pace(speed)
        self._begun = False
        self._catch_up()
        self._clock_ticks = self.publisher(topics.CLOCK)
        self._sender = StepSender(self, photos=render)
        self._sender.on_saved = self._advance
        self.subscribe(topics.STATE, self._hear_state)
        self.every(self._pace.poll_s, self._advance)

    @property
    def _stamp_ns(self) -> int:
        return FIRST_STAMP_NS + self._simulation.frame * round(self.rig.step_min * 60e9)

    def _catch_up(self) -> None:
        """Grow the plant again up to the last logged step, which is then sent once more."""
        for before, step in pairwise(self.folder.each_step(self.rig) if self.folder else ()):
            self._simulation.observe()  # Which draws the noise that an unbroken run would.
            self._simulation.grow(before.command if step.lit is None else step.lit)

    def _hear_state(self, message: Any) -> None:
        if messages.stamp_of(message) == self._stamp_ns:
            self._next_lit = messages.shares_of(message)
            self._advance()

    def _advance(self) -> None:
        if self._begun:
            saved = self._sender.saved or self.folder is None
            if self._next_lit is None or not saved or not self._pace.is_due():
                return
            self._simulation.grow(self._next_lit)
        self._begun = True
        self._pace.took(self.rig.step_min)
        self._next_lit = None
        self._send()

    def _send(self) -> None:
        self._clock_ticks.publish(Clock(clock=messages.time_message(self._stamp_ns)))
        if self._renderer is not None:
            photo = self._renderer.jpeg(self._plant, self._simulation.lit or {})
            self._sender.send_photo(self._stamp_ns, photo)
        else:
            (seen,) = self._simulation.observe().plants
            self._sender.send_sighting(
                Sighting(self._stamp_ns, seen.status, seen.tip_cm, seen.stem_cm)
            )


def main() -> None:
    run_node(SimNode)


if __name__ == "__main__":
    main()
