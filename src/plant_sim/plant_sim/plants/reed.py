"""A plant with other equations than the bean's, on which nothing was developed."""

import math

import numpy as np

from plant_core.geometry import Floats, Point, Shares, as_point, resample_line
from plant_core.light import LightField
from plant_core.random_streams import Stream
from plant_core.rig import Rig


class Reed:
    """A chain of joints, down which a signal from the tip is handed on.

    The tip tires of a steady light, joints age from the base up, and the sway is a
    self-excited oscillation that the signal disturbs.
    """

    JOINTS = 8
    SUBSTEP_MIN = 2.5

    def __init__(self, seed: int, rig: Rig) -> None:
        self._rng = rng = Stream.REED.rng(seed)
        self._light = LightField(rig)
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
        pull = self._light.pull(lit)
        step = self.SUBSTEP_MIN
        for jolt in self._rng.normal(size=round(minutes / step)).tolist():
            self._tired += step * (pull - self._tired) / 200
            sensed = pull - self._tiring * self._tired + 0.1 * jolt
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
