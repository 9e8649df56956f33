"""The sim node: a plant that grows by `lights/state`, in place of the camera or the detector."""

from itertools import pairwise
from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock

from plant_core.geometry import Shares, as_point
from plant_core.observation import Sighting
from plant_core.random_streams import Stream
from plant_core.ros import messages, topics
from plant_core.ros.node import GrowboxNode, run_node
from plant_core.ros.sender import StepSender
from plant_core.system.clock import Pace
from plant_core.tracks import OK
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import BEAN, plant_maker
from plant_sim.simulation import DETECTOR_NOISE_CM

FIRST_STAMP_NS = 10**9
"""Not zero, which to ROS means that there is no time yet."""


class SimNode(GrowboxNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("sim", **options)
        plant = self.parameter("plant", BEAN, "bean, or a model file")
        self._seed = self.parameter("seed", 0, "Which plant grows", (0, 2**63 - 1))
        render = self.parameter("render", False, "Publish photos of the bean instead of its tip")
        speed = self.parameter(
            "speed", 0.0, "Simulated seconds per second; 0 is as fast as possible", (0.0, 1e9)
        )
        self._plant = plant_maker(plant, self.rig)(self._seed)
        self._renderer = None
        if render:
            from plant_sim.render import Renderer

            self._renderer = Renderer(self.rig, self._seed)
        self._frame = 0
        self._lit: Shares = {}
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
        return FIRST_STAMP_NS + self._frame * round(self.rig.step_min * 60e9)

    def _catch_up(self) -> None:
        """Grow the plant again up to the last logged step, which is then sent once more."""
        for before, step in pairwise(self.folder.each_step(self.rig) if self.folder else ()):
            self._grow(before.command if step.lit is None else step.lit)

    def _hear_state(self, message: Any) -> None:
        if messages.stamp_of(message) == self._stamp_ns:
            self._next_lit = messages.shares_of(message)
            self._advance()

    def _advance(self) -> None:
        if self._begun:
            saved = self._sender.saved or self.folder is None
            if self._next_lit is None or not saved or not self._pace.is_due():
                return
            self._grow(self._next_lit)
        self._begun = True
        self._pace.took(self.rig.step_min)
        self._next_lit = None
        self._send()

    def _grow(self, lit: Shares) -> None:
        self._plant.grow(lit, self.rig.step_min)
        self._frame, self._lit = self._frame + 1, lit

    def _send(self) -> None:
        self._clock_ticks.publish(Clock(clock=messages.time_message(self._stamp_ns)))
        if self._renderer is not None and isinstance(self._plant, Bean):
            self._sender.send_photo(self._stamp_ns, self._renderer.jpeg(self._plant, self._lit))
            return
        stem = self._plant.stem_cm
        line = np.array([self._plant.tip_cm]) if stem is None else stem
        # Drawn by frame, so that a resumed run sees what an unbroken one would.
        rng = Stream.TIP_NOISE.rng(self._seed, self._frame)
        line = (line + rng.normal(0, DETECTOR_NOISE_CM, line.shape)).round(4)
        seen = Sighting(self._stamp_ns, OK, as_point(line[-1]), None if stem is None else line)
        self._sender.send_sighting(seen)


def main() -> None:
    run_node(SimNode)


if __name__ == "__main__":
    main()
