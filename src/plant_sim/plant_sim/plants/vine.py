"""A plant with other equations than the bean's, to show that nothing depends on the bean."""

import math
from collections import deque

from plant_core.geometry import Point, Shares
from plant_core.light import LightField
from plant_core.random_streams import Stream
from plant_core.rig import Rig


class Vine:
    """A straight shoot on a springy hinge.

    It answers weak light more than in proportion, may overshoot, slowly takes its lean as the
    new upright, grows faster by day and levels off, and sways with a wandering phase.
    """

    stem_cm = None

    def __init__(self, seed: int, rig: Rig) -> None:
        self._rng = rng = Stream.VINE.rng(seed)
        self._light = LightField(rig)
        self._pending = deque([0.0] * int(rng.integers(5, 30)))
        self._spring_min, self._damping = rng.uniform(40, 90), rng.uniform(0.6, 1.1)
        self._most_lean, self._habit_min = rng.uniform(0.5, 0.8), rng.uniform(2500, 5000)
        self._growth, self._full_cm = rng.uniform(0.8e-3, 1.1e-3), rng.uniform(22, 28)
        self._period_min, self._sway = rng.uniform(130, 170), rng.uniform(0.008, 0.025)
        self._length, self._phase = rng.uniform(2, 3), rng.uniform(0, math.tau)
        self._lean = self._turning = self._habit = self._minutes = 0.0

    @property
    def tip_cm(self) -> Point:
        angle = self._lean + self._sway * math.sin(self._phase)
        return self._length * math.sin(angle), self._length * math.cos(angle)

    def grow(self, lit: Shares, minutes: float) -> None:
        pull = self._light.pull(lit)
        for jolt, slip in self._rng.normal(size=(round(minutes), 2)).tolist():
            self._pending.append(math.tanh(1.2 * pull) / math.tanh(1.2))
            strain = self._habit + self._most_lean * self._pending.popleft() - self._lean
            drag = 2 * self._damping * self._spring_min * self._turning
            self._turning += (strain - drag) / self._spring_min**2 + 4e-5 * jolt
            self._lean += self._turning
            self._habit += (0.6 * self._lean - self._habit) / self._habit_min
            self._phase += math.tau / self._period_min + 0.02 * slip
            self._minutes += 1
            daylight = 1 + 0.25 * math.sin(math.tau * self._minutes / 1440)
            room = 1 - self._length / self._full_cm
            self._length += self._growth * daylight * self._length * room
