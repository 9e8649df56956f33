"""A straight shoot on a hinge: growbox evaluate rule --plant examples/hinged_plant.py:Hinged"""

import math

import numpy as np

from plant_core.light import LightField


class Hinged:
    def __init__(self, seed, rig):
        rng = np.random.default_rng(seed)
        self.light = LightField(rig)
        self.most_lean, self.response_min = rng.uniform(0.6, 0.9), rng.uniform(90, 180)
        self.length_cm, self.lean = 2.0, 0.0

    @property
    def tip_cm(self):
        return self.length_cm * math.sin(self.lean), self.length_cm * math.cos(self.lean)

    @property
    def stem_cm(self):
        return [(0, 0), self.tip_cm]

    def grow(self, lit, minutes):
        wanted = self.most_lean * self.light.pull(lit)
        self.lean += (wanted - self.lean) * (1 - math.exp(-minutes / self.response_min))
        self.length_cm += 0.004 * minutes
