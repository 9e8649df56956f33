"""Plants with other equations than the bean's, to show that nothing depends on the bean."""

import math
from collections import deque

import numpy as np

from plant_core.geometry import Floats, Point, Shares, as_point, resample_line
from plant_core.rig import Rig


class Vine:
    """A straight shoot on a springy hinge.

    It answers weak light more than in proportion, may overshoot, slowly takes its lean as the
    new upright, grows faster by day and levels off, and sways with a wandering phase.
    """

    stem_cm = None

    def __init__(self, seed: int, rig: Rig) -> None:
        self._rng = rng = np.random.default_rng([seed, 21])
        self._sides = rig.sides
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
        left, right = (lit.get(side, 0.0) for side in self._sides)
        for jolt, slip in self._rng.normal(size=(round(minutes), 2)).tolist():
            self._pending.append(math.tanh(1.2 * (right - left)) / math.tanh(1.2))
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


class Reed:
    """A chain of joints, down which a signal from the tip is handed on.

    The tip tires of a steady light, joints age from the base up, and the sway is a
    self-excited oscillation that the signal disturbs.
    """

    JOINTS = 8
    SUBSTEP_MIN = 2.5

    def __init__(self, seed: int, rig: Rig) -> None:
        self._rng = rng = np.random.default_rng([seed, 22])
        self._sides = rig.sides
        self._hand_on_min, self._tiring = rng.uniform(6, 14), rng.uniform(0.1, 0.3)
        self._most_bend, self._bend_min = rng.uniform(0.15, 0.24), rng.uniform(90, 180)
        self._growth, self._length = rng.uniform(0.0035, 0.0048), rng.uniform(2.5, 3.5)
        self._turn, self._sway = math.tau / rng.uniform(70, 95), rng.uniform(0.005, 0.02)
        self._rhythm = complex(*rng.normal(0, 0.7, 2))
        self._signal, self._bends = np.zeros((2, self.JOINTS))
        self._tired = 0.0

    @property
    def tip_cm(self) -> Point:
        return as_point(self._joints()[-1])

    @property
    def stem_cm(self) -> Floats:
        return resample_line(self._joints())

    def grow(self, lit: Shares, minutes: float) -> None:
        left, right = (lit.get(side, 0.0) for side in self._sides)
        step = self.SUBSTEP_MIN
        for jolt in self._rng.normal(size=round(minutes / step)).tolist():
            self._tired += step * (right - left - self._tired) / 200
            sensed = right - left - self._tiring * self._tired + 0.1 * jolt
            self._signal += step * np.diff(self._signal, append=sensed) / self._hand_on_min
            youth = np.exp(np.linspace(-self._length / 8, 0, self.JOINTS))
            wanted = self._most_bend * self._signal
            self._bends += step * youth * (wanted - self._bends) / self._bend_min
            settling = 0.01 * (1 - abs(self._rhythm) ** 2)
            self._rhythm *= np.exp(step * complex(settling, self._turn))
            self._rhythm += 0.01 * step * self._signal[-1]
            self._length += step * self._growth

    def _joints(self) -> Floats:
        angles = self._bends.cumsum() + self._sway * self._rhythm.real
        links = np.column_stack([np.sin(angles), np.cos(angles)]) * self._length / self.JOINTS
        return np.vstack([(0, 0), links.cumsum(axis=0)])
